apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: exempt-nodes
spec:
  description: An exempt control-plane node is no empty domain for a pod's own spread.
  policy:
    exemptNodes:
    - {label: node-role.kubernetes.io/control-plane}
    groups:
    - name: app
  nodes:
  - {name: master, labels: {node-role.kubernetes.io/control-plane: ""}, taints: ["node-role.kubernetes.io/control-plane:NoSchedule"]}
  - {name: app, count: 2}
  steps:
  - apply: {file: manifests/labelled-namespaces.yaml}
  - apply: {file: manifests/even.yaml}
  - expect:
      pods:
      - {namespace: shop, running: 6, group: app, maxPerNode: 3}
      - {namespace: dns, running: 6, group: app, maxPerNode: 3}
