apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: hot-node
spec:
  description: A node that looks empty and is hot is avoided, and then relieved.
  requires: [Metrics]
  policy:
    groups:
    - name: app
  nodes:
  - {name: hot}
  steps:
  - say: Two pods ask for a tenth of the node, and use nine tenths.
    apply: {file: manifests/hogs.yaml}
  - expect:
      pods:
      - {selector: app=hog, running: 2}
  - addNodes: [{name: cool}]
  - patch: {kind: placementpolicy, name: cluster, merge: {spec: {groups: [{name: app, usage: {cpu: 70, memory: 80}}]}}}
  - apply: {file: manifests/idler.yaml}
  - scale: {kind: deployment, namespace: monitoring, name: idler, replicas: 2}
  - say: New pods keep off it, though by requests the second would go there.
    expect:
      pods:
      - {selector: app=idler, running: 2, onNodes: kubernetes.io/hostname=cool}
  - keepReady: {maxRestarts: 1}
  - say: The group asks for moves. Once the heat has lasted, one move is enough.
    patch:
      kind: placementpolicy
      name: cluster
      merge: {spec: {groups: [{name: app, usage: {cpu: 70, memory: 80}, rebalance: {reasons: [Load], after: 0s}}]}}
  - expect:
      within: 3m
      for: 3s
      pods:
      - {selector: app=hog, running: 2, maxPerNode: 1}
