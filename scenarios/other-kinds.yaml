apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: other-kinds
spec:
  description: StatefulSets and Jobs follow their group and its spread; a nodeSelector narrows within the group.
  policyFile: policies/one-per-node.yaml
  nodes:
  - {name: infra, count: 2, labels: {pool: infra, disk: ssd}}
  - {name: app-1, labels: {disk: ssd}}
  - {name: app-2}
  steps:
  - say: A StatefulSet's pods differ in their labels, and are peers all the same.
    apply: {file: manifests/database.yaml}
  - scale: {kind: statefulset, namespace: shop, name: redis, replicas: 3}
  - expect:
      pods:
      - {selector: app=redis, running: 2, group: app, maxPerNode: 1, pending: 1, message: didn't match pod anti-affinity rules}
  - say: So are those of an indexed Job. Its third pod has to wait for a turn.
    apply: {file: manifests/compaction.yaml}
  - expect:
      pods:
      - {selector: app=compaction, running: 2, group: infra, maxPerNode: 1, pending: 1}
  - finish: {selector: app=compaction}
  - expect:
      pods:
      - {selector: app=compaction, succeeded: 2, running: 1, group: infra}
  - say: Three nodes match this nodeSelector, but only one of them is in the app group.
    apply: {file: manifests/thumbnails.yaml}
  - expect:
      pods:
      - {selector: app=thumbnails, running: 1, group: app, onNodes: disk=ssd, pending: 1}
