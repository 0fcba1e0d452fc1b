apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: karpenter-unstamped
spec:
  description: The control for karpenter-launch. Without the stamp, no node comes.
  requires: [Karpenter]
  policyFile: policies/tainted-infra.yaml
  nodes:
  - {name: app, count: 2, zone: test-zone-a, labels: {pool: app}, allocatable: {cpu: 16, memory: 32Gi}}
  steps:
  - apply: {file: manifests/nodepool-app.yaml}
  - apply: {file: manifests/nodepool-infra.yaml}
  - say: The namespace has no admission label, so only Bulkhead knows the pod's group.
    apply: {file: manifests/prometheus.yaml}
  - say: Karpenter sees room for it on the app nodes, and launches nothing.
    expect:
      for: 30s
      pods:
      - {selector: app=prometheus, pending: 1, message: pod is in group "infra"}
      nodes:
      - {count: 2}
  - say: The same Karpenter acts once the pod is stamped.
    apply: {file: manifests/labelled-namespaces.yaml}
  - delete: {kind: pods, namespace: monitoring, selector: app=prometheus}
  - expect:
      within: 2m
      pods:
      - {selector: app=prometheus, running: 1, onNodes: karpenter.sh/nodepool=infra}
