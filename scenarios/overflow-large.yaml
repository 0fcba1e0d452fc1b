apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: overflow-large
spec:
  description: Home fills first, also among 300 emptier nodes.
  policy:
    groups:
    - name: infra
      nodes:
      - {label: pool, values: [infra]}
      pods:
      - namespaces: [logging]
      overflow: {to: [app]}
    - name: app
  nodes:
  - {name: infra-1, labels: {pool: infra}, allocatable: {cpu: 1100m}}
  - {name: app, count: 300, allocatable: {cpu: 16, memory: 64Gi}}
  steps:
  - say: A scheduler scores only a sample of this many nodes, so a mere preference would often miss home.
    apply: {file: manifests/ingester.yaml}
  - expect:
      pods:
      - {selector: app=ingester, perGroup: {infra: 3, app: 2}}
