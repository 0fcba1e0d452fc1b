apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: karpenter-held-drift
spec:
  description: Karpenter replaces a drifted node, and no single replica goes down.
  requires: [Karpenter]
  policyFile: policies/hold-evictions.yaml
  steps:
  - apply: {file: manifests/labelled-namespaces.yaml}
  - apply: {file: manifests/nodepool-small.yaml}
  - apply: {file: manifests/single-replicas.yaml}
  - expect:
      within: 2m
      pods:
      - {running: 8, pending: 0}
      nodes:
      - {count: 1}
  - keepReady: {}
  - patch: {kind: nodepools.karpenter.sh, name: app, merge: {spec: {template: {metadata: {labels: {generation: new}}}}}}
  - patch: {kind: nodepools.karpenter.sh, name: app, merge: {spec: {disruption: {budgets: [{nodes: 100%}]}}}}
  - expect:
      within: 6m
      for: 30s
      pods:
      - {running: 8, pending: 0, onNodes: generation=new}
      nodes:
      - {count: 1}
