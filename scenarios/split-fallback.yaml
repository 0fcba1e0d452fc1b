apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: split-fallback
spec:
  description: Pods for which spot has no room fall back to on-demand, and move back with no gap once spot returns.
  policyFile: policies/spot.yaml
  nodes:
  - {name: od-a, zone: a, labels: {example.com/capacity: on-demand}}
  steps:
  - apply: {file: manifests/labelled-namespaces.yaml}
  - apply: {file: manifests/frontend.yaml, namespace: shop}
  - say: There is no spot node. After fallbackAfter, the three pods of that share run on on-demand.
    scale: {kind: deployment, namespace: shop, name: frontend, replicas: 5}
  - expect:
      pods:
      - {selector: app=frontend, perLabel: {example.com/capacity: {on-demand: 5}}, pending: 0}
  - say: One successor asks an autoscaler for a spot node. None comes, and no running pod is restarted.
    keepReady: {maxRestarts: 1}
  - expect:
      for: 12s
      nodes:
      - {selector: example.com/capacity=spot, count: 0}
  - expect:
      pods:
      - {selector: app=frontend, perLabel: {example.com/capacity: {on-demand: 5}}, pending: 0}
  - keepReady: {maxRestarts: 4}
  - say: Spot returns.
    addNodes:
    - {name: spot-a, zone: a, labels: {example.com/capacity: spot}, taints: ["spot:NoSchedule"]}
  - expect:
      for: 2s
      pods:
      - {selector: app=frontend, perLabel: {example.com/capacity: {on-demand: 2, spot: 3}}}
