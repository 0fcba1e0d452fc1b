apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: dedicated-pool
spec:
  description: A pod's own toleration and node affinity still work within its group.
  policyFile: policies/infra-and-app.yaml
  nodes:
  - {name: infra-1, labels: {pool: infra}}
  - {name: app, count: 2, labels: {pool: app}}
  steps:
  - say: Two media relays ask for a node labelled node=webrtc. There is none.
    apply: {file: manifests/webrtc.yaml}
  - expect:
      pods:
      - {selector: app=webrtc, running: 0, pending: 2, message: didn't match Pod's node affinity/selector}
  - say: A node with that label and taint joins.
    addNodes:
    - {name: webrtc-1, labels: {pool: app, node: webrtc}, taints: ["node=webrtc:NoSchedule"]}
  - expect:
      pods:
      - {selector: app=webrtc, running: 2, onNodes: node=webrtc}
