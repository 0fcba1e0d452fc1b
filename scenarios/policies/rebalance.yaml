apiVersion: bulkhead.dev/v1alpha1
kind: PlacementPolicy
metadata:
  name: cluster
spec:
  groups:
  - name: infra
    nodes: [{label: pool, values: [infra]}]
    pods: [{namespaces: [dns, monitoring, logging]}]
    rebalance: {after: 0s}
  - name: app
    spread: {nodes: Preferred, zones: Preferred}
    rebalance: {after: 0s}
