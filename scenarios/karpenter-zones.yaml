apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: karpenter-zones
spec:
  description: Under Required zone spread with minZones, three replicas end in three zones.
  requires: [Karpenter]
  policy:
    groups:
    - name: infra
      nodes:
      - {label: pool, values: [infra]}
      pods:
      - namespaces: [monitoring]
      spread: {zones: Required, minZones: 3}
    - name: app
  nodes:
  - name: infra-1
    zone: test-zone-a
    labels: {pool: infra}
    taints: ["dedicated=infra:NoSchedule"]
    allocatable: {cpu: 16, memory: 32Gi}
  steps:
  - apply: {file: manifests/labelled-namespaces.yaml}
  - apply: {file: manifests/prometheus.yaml}
  - scale: {kind: deployment, namespace: monitoring, name: prometheus, replicas: 3}
  - say: The one infra node has room for all three. minZones lets it take one.
    expect:
      pods:
      - {selector: app=prometheus, running: 1, pending: 2}
  - apply: {file: manifests/nodepool-app.yaml}
  - apply: {file: manifests/nodepool-infra.yaml}
  - expect:
      within: 2m
      pods:
      - {selector: app=prometheus, group: infra, perZone: {test-zone-a: 1, test-zone-b: 1, test-zone-c: 1}}
      nodes:
      - {count: 3}
