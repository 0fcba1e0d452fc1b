apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: split-changed
spec:
  description: A split is added to a running workload, then changed, and then removed.
  policy:
    groups:
    - name: app
  nodes:
  - {name: od-a, zone: a, labels: {example.com/capacity: on-demand}}
  - {name: spot-a, zone: a, labels: {example.com/capacity: spot}, taints: ["spot:NoSchedule"]}
  steps:
  - apply: {file: manifests/labelled-namespaces.yaml}
  - apply: {file: manifests/frontend.yaml, namespace: shop}
  - scale: {kind: deployment, namespace: shop, name: frontend, replicas: 5}
  - expect:
      pods:
      - {selector: app=frontend, perLabel: {example.com/capacity: {on-demand: 5}}}
  - keepReady: {maxRestarts: 3}
  - apply: {file: policies/spot.yaml}
  - expect:
      pods:
      - {selector: app=frontend, perLabel: {example.com/capacity: {on-demand: 2, spot: 3}}}
  - keepReady: {maxRestarts: 2}
  - say: The floor rises to four replicas.
    patch:
      kind: placementpolicy
      name: cluster
      merge:
        spec:
          groups:
          - name: app
            rebalance: {after: 0s}
            splits:
            - label: example.com/capacity
              shares:
              - {value: on-demand, base: 4}
              - {value: spot, weight: 1, tolerations: [{key: spot, operator: Exists}]}
  - expect:
      pods:
      - {selector: app=frontend, perLabel: {example.com/capacity: {on-demand: 4, spot: 1}}}
  - keepReady: {maxRestarts: 2}
  - say: Without the split nothing moves, and new pods no longer tolerate spot.
    patch:
      kind: placementpolicy
      name: cluster
      merge:
        spec:
          groups:
          - name: app
            rebalance: {after: 0s}
  - scale: {kind: deployment, namespace: shop, name: frontend, replicas: 7}
  - expect:
      for: 2s
      pods:
      - {selector: app=frontend, perLabel: {example.com/capacity: {on-demand: 6, spot: 1}}}
