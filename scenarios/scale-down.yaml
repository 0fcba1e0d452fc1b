apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: scale-down
spec:
  description: Six replicas become three, one in each zone, with no move.
  policyFile: policies/rebalance.yaml
  nodes:
  - {name: a, count: 2, zone: a}
  - {name: b, count: 2, zone: b}
  - {name: c, count: 2, zone: c}
  steps:
  - apply: {file: manifests/storefront.yaml}
  - expect:
      for: 2s
      pods:
      - {running: 6, perZone: {a: 2, b: 2, c: 2}}
  - keepReady: {atLeast: 3, maxRestarts: 0}
  - scale: {kind: deployment, namespace: shop, name: storefront, replicas: 3}
  - expect:
      for: 2s
      pods:
      - {running: 3, perZone: {a: 1, b: 1, c: 1}}
