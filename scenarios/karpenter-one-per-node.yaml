apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: karpenter-one-per-node
spec:
  description: Under Required node spread, a third replica gets a third node of the cheapest type that fits.
  requires: [Karpenter]
  policyFile: policies/tainted-infra.yaml
  nodes:
  - name: infra
    count: 2
    labels: {pool: infra}
    taints: ["dedicated=infra:NoSchedule"]
    allocatable: {cpu: 16, memory: 32Gi}
  steps:
  - apply: {file: manifests/labelled-namespaces.yaml}
  - apply: {file: manifests/nodepool-app.yaml}
  - apply: {file: manifests/nodepool-infra.yaml}
  - apply: {file: manifests/prometheus.yaml}
  - scale: {kind: deployment, namespace: monitoring, name: prometheus, replicas: 2}
  - expect:
      pods:
      - {selector: app=prometheus, running: 2, maxPerNode: 1}
      nodes:
      - {count: 2}
  - say: Both nodes have room for a third. It needs 1.5 CPUs, so the cheapest type that fits has 2.
    scale: {kind: deployment, namespace: monitoring, name: prometheus, replicas: 3}
  - expect:
      within: 2m
      pods:
      - {selector: app=prometheus, running: 3, group: infra, maxPerNode: 1}
      nodes:
      - {count: 3}
      - {selector: "karpenter.sh/nodepool=infra,node.kubernetes.io/instance-type=c-2x-amd64-linux", count: 1}
