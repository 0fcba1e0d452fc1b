apiVersion: bulkhead.dev/v1alpha1
kind: PlacementPolicy
metadata:
  name: cluster
spec:
  groups:
  - name: infra
    nodes:
    - {label: pool, values: [infra]}
    pods:
    - namespaces: [dns, monitoring, logging, argocd]
    spread: {nodes: Required}
  - name: app
    spread: {nodes: Required}
