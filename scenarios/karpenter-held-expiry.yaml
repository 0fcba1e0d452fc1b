apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: karpenter-held-expiry
spec:
  description: A node expires, and no single replica goes down.
  requires: [Karpenter]
  policyFile: policies/hold-evictions.yaml
  steps:
  - apply: {file: manifests/labelled-namespaces.yaml}
  - apply: {file: manifests/nodepool-small.yaml}
  - patch: {kind: nodepools.karpenter.sh, name: app, merge: {spec: {template: {spec: {expireAfter: 45s}}}}}
  - apply: {file: manifests/single-replicas.yaml}
  - expect:
      within: 2m
      pods:
      - {running: 8, pending: 0}
      nodes:
      - {count: 1}
  - keepReady: {}
  - say: The budget of 0 keeps Karpenter from acting on this drift. Expiry ignores budgets.
    patch: {kind: nodepools.karpenter.sh, name: app, merge: {spec: {template: {metadata: {labels: {generation: new}}, spec: {expireAfter: Never}}}}}
  - expect:
      within: 3m
      pods:
      - {running: 8, pending: 0, onNodes: generation=new}
  - say: Karpenter can buy a node for the old pods as well as for their successors. The budget of 0 would keep an empty node too.
    patch: {kind: nodepools.karpenter.sh, name: app, merge: {spec: {disruption: {budgets: [{nodes: 100%}]}}}}
  - expect:
      within: 3m
      for: 30s
      pods:
      - {running: 8, pending: 0}
      nodes:
      - {count: 1}
