apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: move-for-agent
spec:
  description: A DaemonSet is installed on full nodes, and room is made for it.
  policy:
    groups:
    - name: all
      rebalance: {}
  nodes:
  - {name: full, count: 2, allocatable: {cpu: 1}}
  steps:
  - apply: {file: manifests/indexer.yaml}
  - expect:
      pods:
      - {running: 4}
  - keepReady: {namespace: logging, maxRestarts: 2}
  - addNodes:
    - {name: spare}
  - apply: {file: manifests/profiler.yaml, keepScheduler: true}
  - expect:
      for: 2s
      pods:
      - {selector: app=profiler, running: 3, pending: 0}
      - {selector: app=indexer, running: 4}
