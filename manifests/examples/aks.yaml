# AKS with its system node pools, tainted CriticalAddonsOnly=true:NoSchedule, as the infra group.
apiVersion: bulkhead.dev/v1alpha1
kind: PlacementPolicy
metadata:
  name: cluster
spec:
  # Virtual nodes.
  exemptNodes:
  - {label: type, values: [virtual-kubelet]}
  groups:
  - name: infra
    nodes:
    - {label: kubernetes.azure.com/mode, values: [system]}
    pods:
    - namespaces: [kube-system, bulkhead-system, monitoring, logging, argocd]
    tolerations:
    - {key: CriticalAddonsOnly, operator: Exists}
    pinnedPods: Anywhere
    spread: {nodes: Preferred, zones: Preferred}
  - name: app
    spread: {nodes: Preferred, zones: Preferred}
