apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: karpenter-consolidation
spec:
  description: Consolidation shrinks the infra group, then rests, and strands no pod.
  requires: [Karpenter]
  policyFile: policies/tainted-infra.yaml
  nodes:
  - {name: app, count: 2, zone: test-zone-a, labels: {pool: app}, allocatable: {cpu: 16, memory: 32Gi}}
  steps:
  - apply: {file: manifests/labelled-namespaces.yaml}
  - apply: {file: manifests/prometheus.yaml}
  - scale: {kind: deployment, namespace: monitoring, name: prometheus, replicas: 2}
  - say: A large pod makes one of the infra nodes large.
    apply: {file: manifests/compactor.yaml}
  - apply: {file: manifests/nodepool-app.yaml}
  - apply: {file: manifests/nodepool-infra.yaml}
  # Karpenter leaves a new node alone for 20s. If it finds nothing to do then, it next looks after five minutes.
  - expect:
      within: 2m
      for: 30s
      pods:
      - {namespace: monitoring, running: 3, group: infra}
      nodes:
      - {group: infra, count: 2}
      - {selector: node.kubernetes.io/instance-type=c-8x-amd64-linux, count: 1}
  - say: When it goes, Karpenter swaps that node for a small one, and a Prometheus has to move.
    delete: {kind: deployment, namespace: monitoring, name: compactor}
  - say: Then nothing moves, though the idle app nodes could hold everything for free.
    expect:
      within: 8m # Karpenter may look at a quiet cluster only every five minutes
      for: 1m
      pods:
      - {selector: app=prometheus, running: 2, pending: 0, group: infra, maxPerNode: 1}
      nodes:
      - {group: infra, count: 2}
      - {selector: node.kubernetes.io/instance-type=c-2x-amd64-linux, count: 2}
