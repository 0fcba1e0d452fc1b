apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: drain-surge
spec:
  description: Three replicas leave a node one at a time, as their maxSurge allows.
  policyFile: policies/hold-evictions.yaml
  nodes:
  - {name: old}
  steps:
  - apply: {file: manifests/labelled-namespaces.yaml}
  - apply: {file: manifests/surge-one.yaml}
  - expect:
      pods:
      - {running: 3}
  - keepReady: {maxRestarts: 3}
  - startDrain: [old]
  - say: All three evictions are held, and one successor is created.
    expect:
      for: 3s
      pods:
      - {running: 3, pending: 1}
  - addNodes:
    - {name: new}
  - drain: old
  - expect:
      pods:
      - {running: 3, pending: 0, onNodes: kubernetes.io/hostname=new}
