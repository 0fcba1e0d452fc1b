apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: karpenter-launch
spec:
  description: Karpenter launches an infra node for an infra pod, though app nodes are idle.
  requires: [Karpenter]
  policyFile: policies/tainted-infra.yaml
  nodes:
  - {name: app, count: 2, zone: test-zone-a, labels: {pool: app}, allocatable: {cpu: 16, memory: 32Gi}}
  steps:
  - apply: {file: manifests/labelled-namespaces.yaml}
  - apply: {file: manifests/prometheus.yaml}
  - expect:
      pods:
      - {selector: app=prometheus, pending: 1, message: pod is in group "infra"}
  - say: Give Karpenter a NodePool for each group.
    apply: {file: manifests/nodepool-app.yaml}
  - apply: {file: manifests/nodepool-infra.yaml}
  - expect:
      within: 2m
      pods:
      - {selector: app=prometheus, running: 1, group: infra, onNodes: karpenter.sh/nodepool=infra}
      nodes:
      - {selector: karpenter.sh/nodepool, count: 1}
