apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: karpenter-held-consolidation
spec:
  description: Karpenter packs single replicas onto one node, and none of them goes down.
  requires: [Karpenter]
  policyFile: policies/hold-evictions.yaml
  steps:
  - apply: {file: manifests/labelled-namespaces.yaml}
  - apply: {file: manifests/nodepool-small.yaml}
  - apply: {file: manifests/ballast.yaml}
  - expect:
      within: 2m
      pods:
      - {running: 4, pending: 0}
  - apply: {file: manifests/single-replicas.yaml}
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
      within: 6m
      for: 30s
      pods:
      - {running: 8, pending: 0}
      nodes:
      - {count: 1}
