apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: move-charts
spec:
  description: Workloads shaped like public charts move into their group, unless that would lose data, a quorum or their only Ready pod.
  nodes:
  - {name: app-a, zone: a}
  - {name: app-b, zone: b}
  - {name: app-c, zone: c}
  steps:
  - apply: {file: manifests/chart-shapes.yaml, keepScheduler: true}
  - expect:
      pods:
      - {running: 25}
  - keepReady: {selector: moves, atLeast: 1}
  - addNodes:
    - {name: infra-a, zone: a, labels: {pool: infra}}
    - {name: infra-b, zone: b, labels: {pool: infra}}
    - {name: infra-c, zone: c, labels: {pool: infra}}
  - apply: {file: manifests/labelled-namespaces.yaml}
  - apply: {file: policies/rebalance-charts.yaml}
  - expect:
      within: 3m
      for: 2s
      pods:
      - {selector: moves!=never, running: 14, group: infra}
      - {selector: moves=never, running: 11, group: app}
