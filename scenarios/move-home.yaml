apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: move-home
spec:
  description: Overflowed pods come home as far as there is room, and then nothing more happens.
  policy:
    groups:
    - name: infra
      nodes: [{label: pool, values: [infra]}]
      pods: [{namespaces: [logging]}]
      overflow: {to: [app]}
      rebalance: {after: 0s}
    - name: app
  nodes:
  - {name: infra-1, labels: {pool: infra}, allocatable: {cpu: 500m}}
  - {name: app}
  steps:
  - apply: {file: manifests/indexer.yaml}
  - expect:
      pods:
      - {running: 4, perGroup: {infra: 1, app: 3}}
  - keepReady: {maxRestarts: 2}
  - say: Home gains room for two of the three.
    addNodes:
    - {name: infra-2, labels: {pool: infra}, allocatable: {cpu: 1}}
  - expect:
      for: 4s
      pods:
      - {running: 4, perGroup: {infra: 3, app: 1}}
