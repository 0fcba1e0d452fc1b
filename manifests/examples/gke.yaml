# GKE Standard with a node pool named infra, tainted dedicated=infra:NoSchedule.
apiVersion: bulkhead.dev/v1alpha1
kind: PlacementPolicy
metadata:
  name: cluster
spec:
  # GKE manages these pods, and where they run.
  exempt:
  - namespaces: [kube-system]
  groups:
  - name: infra
    nodes:
    - {label: cloud.google.com/gke-nodepool, values: [infra]}
    pods:
    - namespaces: [bulkhead-system, monitoring, logging, argocd]
    tolerations:
    - {key: dedicated, value: infra, effect: NoSchedule}
    pinnedPods: Anywhere
    spread: {nodes: Preferred, zones: Preferred}
  - name: app
    spread: {nodes: Preferred, zones: Preferred}
