apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: move-for-drain
spec:
  description: A drain ends, though a budget guards the only replica on the node.
  policy:
    groups:
    - name: all
      rebalance: {}
  nodes:
  - {name: old}
  steps:
  - apply: {file: manifests/singleton.yaml}
  - expect:
      pods:
      - {running: 1}
  - keepReady: {maxRestarts: 1}
  - addNodes:
    - {name: new}
  - drain: old
  - expect:
      pods:
      - {running: 1, onNodes: kubernetes.io/hostname=new}
