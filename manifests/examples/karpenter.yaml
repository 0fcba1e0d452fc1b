# Karpenter with two NodePools over the same three zones, whose nodes are labelled pool=infra and pool=app.
# The infra pool has the taint dedicated=infra:NoSchedule.
#
# Set the label on every NodePool: where a pod only excludes a value, Karpenter invents one for a pool that has none.
apiVersion: bulkhead.dev/v1alpha1
kind: PlacementPolicy
metadata:
  name: cluster
spec:
  # Karpenter runs on nodes that it does not manage, and needs DNS to start. Neither may wait for a node of its pools.
  exempt:
  - podSelector:
      matchLabels: {app.kubernetes.io/name: karpenter}
  - namespaces: [kube-system]
    podSelector:
      matchLabels: {k8s-app: kube-dns}
  groups:
  - name: infra
    nodes:
    - {label: pool, values: [infra]}
    pods:
    - namespaces: [kube-system, bulkhead-system, monitoring, logging, argocd]
    tolerations:
    - {key: dedicated, value: infra, effect: NoSchedule}
    pinnedPods: Anywhere
    spread: {nodes: Required, zones: Required, minZones: 3}
  - name: app
    spread: {nodes: Preferred, zones: Preferred}
