apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: before-consolidation
spec:
  description: Eight single replicas on four of Karpenter's nodes, which their PodDisruptionBudgets keep.
  requires: [Karpenter]
  steps:
  - apply: {file: ../../../scenarios/manifests/nodepool-small.yaml}
  - apply: {file: ../../../scenarios/manifests/ballast.yaml, keepScheduler: true}
  - expect:
      pods:
      - {running: 4, pending: 0}
  - apply: {file: ../../../scenarios/manifests/single-replicas.yaml, keepScheduler: true}
  - apply: {file: ../../../scenarios/manifests/single-replica-budgets.yaml}
  - expect:
      pods:
      - {selector: tier=single, running: 8, maxPerNode: 2}
  - delete: {kind: deployment, namespace: shop, name: ballast}
  - expect:
      pods:
      - {running: 8}
