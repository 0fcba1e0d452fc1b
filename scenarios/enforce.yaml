apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: enforce
spec:
  description: Under bulkhead.dev/enforce=deny, nodeName is no way onto another group's node.
  policyFile: policies/tainted-infra.yaml
  nodes:
  - {name: infra, count: 1, labels: {pool: infra}, taints: ["dedicated=infra:NoSchedule"]}
  - {name: app, count: 2, labels: {node-role.kubernetes.io/worker: ""}}
  steps:
  - apply: {file: manifests/labelled-namespaces.yaml}
  - patch: {kind: namespace, name: shop, merge: {metadata: {labels: {bulkhead.dev/enforce: deny}}}}
  - apply: {file: manifests/shop.yaml}
  - expect:
      pods:
      - {namespace: shop, running: 5, group: app}
  - say: The API server refuses this one's pod, and tells its ReplicaSet why.
    apply: {file: manifests/intruder.yaml}
  - say: A DaemonSet's pods pass, since its controller makes them.
    patch: {kind: namespace, name: monitoring, merge: {metadata: {labels: {bulkhead.dev/enforce: deny}}}}
  - apply: {file: manifests/node-exporter.yaml}
  - expect:
      for: 3s
      pods:
      - {namespace: shop, running: 5, group: app}
      - {selector: app=node-exporter, running: 2}
