apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: move-zone
spec:
  description: A zone comes back, and the spread returns in the fewest moves.
  policyFile: policies/rebalance.yaml
  nodes:
  - {name: a, zone: a}
  - {name: b, zone: b}
  steps:
  - apply: {file: manifests/storefront.yaml}
  - expect:
      pods:
      - {running: 6, perZone: {a: 3, b: 3}}
  - keepReady: {maxRestarts: 2}
  - addNodes:
    - {name: c, zone: c}
  - expect:
      for: 3s
      pods:
      - {running: 6, perZone: {a: 2, b: 2, c: 2}}
