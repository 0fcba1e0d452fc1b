apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: drain-no-room
spec:
  description: A drained pod has nowhere to go. It serves until a node joins and its successor is Ready there.
  policyFile: policies/hold-evictions.yaml
  nodes:
  - {name: old}
  steps:
  - apply: {file: manifests/labelled-namespaces.yaml}
  - apply: {file: manifests/single-replicas.yaml}
  - expect:
      pods:
      - {running: 8}
  - keepReady: {maxRestarts: 8}
  - startDrain: [old]
  - say: Pending successors are what makes an autoscaler add a node.
    expect:
      for: 3s
      pods:
      - {running: 8, pending: 8}
  - addNodes:
    - {name: new}
  - drain: old
  - expect:
      pods:
      - {running: 8, pending: 0, onNodes: kubernetes.io/hostname=new}
