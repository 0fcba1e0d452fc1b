apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: karpenter-strict-budgets
spec:
  description: Without held evictions, the budgets that keep single replicas up also keep every node.
  requires: [Karpenter]
  policy:
    groups:
    - name: app
  steps:
  - apply: {file: manifests/labelled-namespaces.yaml}
  - apply: {file: manifests/nodepool-small.yaml}
  - apply: {file: manifests/ballast.yaml}
  - expect:
      within: 2m
      pods:
      - {running: 4, pending: 0}
  - apply: {file: manifests/single-replicas.yaml}
  - apply: {file: manifests/single-replica-budgets.yaml}
  - expect:
      pods:
      - {selector: tier=single, running: 8, maxPerNode: 2}
      nodes:
      - {count: 4}
  - keepReady: {selector: tier=single}
  - say: Without the ballast, one node could hold everything.
    delete: {kind: deployment, namespace: shop, name: ballast}
  - patch: {kind: nodepools.karpenter.sh, name: app, merge: {spec: {disruption: {budgets: [{nodes: 100%}]}}}}
  - expect:
      for: 2m
      pods:
      - {running: 8, pending: 0}
      nodes:
      - {count: 4}
