apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: move-in
spec:
  description: A policy and a label arrive, and running pods move into their group with no gap.
  nodes:
  - {name: app, count: 2}
  steps:
  - apply: {file: manifests/resolver.yaml, keepScheduler: true}
  - apply: {file: manifests/singleton.yaml, keepScheduler: true}
  - expect:
      pods:
      - {running: 4}
  - keepReady: {maxRestarts: 4}
  - addNodes:
    - {name: infra, count: 2, labels: {pool: infra}}
  - say: DNS is stamped, and monitoring routed.
    apply: {file: manifests/labelled-namespaces.yaml}
  - apply: {file: policies/rebalance.yaml}
  - expect:
      for: 2s
      pods:
      - {selector: app=resolver, running: 3, group: infra}
      - {selector: app=singleton, running: 1, group: infra}
