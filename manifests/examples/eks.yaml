# EKS with a managed node group that is labelled pool=infra and tainted dedicated=infra:NoSchedule.
# Every other node takes applications.
#
# Use a label of your own. Every stamp repeats it, and EKS Auto Mode and older Karpenter releases add no node
# for a pod that mentions a label of eks.amazonaws.com that they do not know.
apiVersion: bulkhead.dev/v1alpha1
kind: PlacementPolicy
metadata:
  name: cluster
spec:
  # List the namespaces of your Fargate profiles. Fargate makes a node for each of their pods.
  # exempt:
  # - namespaces: [fargate]
  groups:
  - name: infra
    nodes:
    - {label: pool, values: [infra]}
    pods:
    - namespaces: [kube-system, bulkhead-system, monitoring, logging, argocd]
    tolerations:
    - {key: dedicated, value: infra, effect: NoSchedule}
    pinnedPods: Anywhere
    spread: {nodes: Preferred, zones: Preferred}
  - name: app
    spread: {nodes: Preferred, zones: Preferred}
