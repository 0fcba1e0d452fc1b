apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: own-name-label
spec:
  description: Pods that each carry their own name in a label are still peers.
  policy:
    groups:
    - name: all
      spread: {nodes: Required}
  nodes:
  - {name: node, count: 2}
  steps:
  - apply: {file: manifests/labelled-namespaces.yaml}
  - apply: {file: manifests/brokers.yaml}
  - expect:
      pods:
      - {selector: app=broker, running: 2, pending: 1, maxPerNode: 1, message: anti-affinity}
