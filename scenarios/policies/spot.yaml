# One replica on on-demand nodes, and 70% of the others on spot.
apiVersion: bulkhead.dev/v1alpha1
kind: PlacementPolicy
metadata:
  name: cluster
spec:
  groups:
  - name: app
    spread: {zones: Preferred}
    rebalance: {after: 0s}
    splits:
    - pods: {podSelector: {matchExpressions: [{key: app, operator: In, values: [frontend, store]}]}}
      label: example.com/capacity
      shares:
      - {value: on-demand, base: 1, weight: 30}
      - {value: spot, weight: 70, tolerations: [{key: spot, operator: Exists}]}
      fallbackAfter: 3s
