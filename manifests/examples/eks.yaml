# EKS with a managed node group named infra, tainted dedicated=infra:NoSchedule. Every other node takes applications.
apiVersion: bulkhead.dev/v1alpha1
kind: PlacementPolicy
metadata:
  name: cluster
spec:
  groups:
  - name: infra
    nodes:
    - {label: eks.amazonaws.com/nodegroup, values: [infra]}
    pods:
    - namespaces: [kube-system, bulkhead-system, monitoring, logging, argocd]
    tolerations:
    - {key: dedicated, value: infra, effect: NoSchedule}
    spread: {nodes: Preferred, zones: Preferred}
  - name: app
    spread: {nodes: Preferred, zones: Preferred}
