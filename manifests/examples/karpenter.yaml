# Karpenter with two NodePools over the same three zones, whose nodes are labelled pool=infra and pool=app.
# The infra pool has the taint dedicated=infra:NoSchedule.
#
# Set the label on every NodePool: where a pod only excludes a value, Karpenter invents one for a pool that has none.
apiVersion: bulkhead.dev/v1alpha1
kind: PlacementPolicy
metadata:
  name: cluster
spec:
  # Karpenter runs on nodes that it does not manage, so it must not wait for a node of either pool.
  exempt:
  - podSelector:
      matchLabels: {app.kubernetes.io/name: karpenter}
  groups:
  - name: infra
    nodes:
    - {label: pool, values: [infra]}
    pods:
    - namespaces: [kube-system, bulkhead-system, monitoring, logging, argocd]
    tolerations:
    - {key: dedicated, value: infra, effect: NoSchedule}
    spread: {nodes: Required, zones: Required, minZones: 3}
  - name: app
    spread: {nodes: Preferred, zones: Preferred}
