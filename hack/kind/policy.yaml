# The policy of `make kind-up`.
apiVersion: bulkhead.dev/v1alpha1
kind: PlacementPolicy
metadata:
  name: cluster
spec:
  exemptNodes:
  - {label: node-role.kubernetes.io/control-plane}
  groups:
  - name: infra
    nodes:
    - {label: pool, values: [infra]}
    pods:
    - namespaces: [kube-system, bulkhead-system, monitoring, logging, argocd]
    pinnedPods: Anywhere
    spread: {nodes: Required, zones: Required}
  - name: app
    spread: {nodes: Preferred, zones: Required}
