apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: move-opt-outs
spec:
  description: Pods that ask to be left alone stay, and so does every pod while moves are paused.
  nodes:
  - {name: app}
  steps:
  - apply: {file: manifests/left-alone.yaml}
  - apply: {file: manifests/singleton.yaml}
  - expect:
      pods:
      - {running: 9}
  - keepReady: {}
  - apply: {file: policies/rebalance.yaml}
  - patch: {kind: placementpolicy, name: cluster, merge: {spec: {rebalance: {paused: true}}}}
  - addNodes:
    - {name: infra, labels: {pool: infra}}
  - expect:
      for: 3s
      pods:
      - {running: 9, group: app}
  - patch: {kind: placementpolicy, name: cluster, merge: {spec: {rebalance: {paused: false}}}}
  - expect:
      for: 3s
      pods:
      - {selector: "app in (willing, singleton)", running: 2, group: infra}
      - {selector: "app notin (willing, singleton)", running: 7, group: app}
