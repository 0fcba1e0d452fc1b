apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: overflow
spec:
  description: Pods leave their group only when it is full.
  policy:
    groups:
    - name: infra
      nodes:
      - {label: pool, values: [infra]}
      pods:
      - namespaces: [logging]
      spread: {nodes: Preferred}
      overflow: {to: [app]}
    - name: app
  nodes:
  - {name: infra-1, labels: {pool: infra}, allocatable: {cpu: 1100m}}
  - {name: app, count: 3}
  steps:
  - say: Home has room for three of these five. That they would rather be apart is no reason to leave it.
    apply: {file: manifests/ingester.yaml}
  - expect:
      pods:
      - {selector: app=ingester, perGroup: {infra: 3, app: 2}}
  - say: Overflow is one-way. Applications that outgrow their nodes get no place on a new infra node.
    addNodes:
    - {name: infra-2, labels: {pool: infra}}
  - apply: {file: manifests/crawler.yaml}
  - expect:
      for: 2s
      pods:
      - {selector: app=crawler, running: 3, group: app, pending: 1}
