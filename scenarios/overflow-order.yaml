apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: overflow-order
spec:
  description: Overflow groups fill in the order listed.
  policy:
    groups:
    - name: infra
      nodes:
      - {label: pool, values: [infra]}
      pods:
      - namespaces: [logging]
      spread: {nodes: Preferred}
      overflow: {to: [batch, app]}
    - name: batch
      nodes:
      - {label: pool, values: [batch]}
      pods:
      - namespaces: [batch]
    - name: app
  nodes:
  - {name: infra-1, labels: {pool: infra}, allocatable: {cpu: 1100m}}
  - {name: batch-1, labels: {pool: batch}, allocatable: {cpu: 800m}}
  - {name: app, count: 4}
  steps:
  - say: Three fit at home. The next two go to batch, though the app nodes are emptier.
    apply: {file: manifests/ingester.yaml}
  - expect:
      pods:
      - {selector: app=ingester, perGroup: {infra: 3, batch: 2}}
  - say: Only when batch is full too does app open.
    scale: {kind: deployment, namespace: logging, name: ingester, replicas: 7}
  - expect:
      pods:
      - {selector: app=ingester, perGroup: {infra: 3, batch: 2, app: 2}}
