apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: split-spot-lost
spec:
  description: Every spot node vanishes at once, and the on-demand replicas go on serving.
  policyFile: policies/spot.yaml
  nodes:
  - {name: od-a, zone: a, labels: {example.com/capacity: on-demand}}
  - {name: spot-a, zone: a, labels: {example.com/capacity: spot}, taints: ["spot:NoSchedule"]}
  - {name: spot-b, zone: b, labels: {example.com/capacity: spot}, taints: ["spot:NoSchedule"]}
  steps:
  - apply: {file: manifests/labelled-namespaces.yaml}
  - apply: {file: manifests/frontend.yaml, namespace: shop}
  - scale: {kind: deployment, namespace: shop, name: frontend, replicas: 5}
  - expect:
      pods:
      - {selector: app=frontend, perLabel: {example.com/capacity: {on-demand: 2, spot: 3}}}
  - keepReady: {atLeast: 2}
  - removeNodes: [spot-a, spot-b]
  - expect:
      pods:
      - {selector: app=frontend, perLabel: {example.com/capacity: {on-demand: 5}}, pending: 0}
