apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: static-pods
spec:
  description: Pods with nodeName and static pods are left alone, and their requests count.
  policyFile: policies/infra-and-app.yaml
  nodes:
  - {name: infra, count: 3, labels: {pool: infra}, allocatable: {cpu: 1}}
  - {name: app-1}
  steps:
  - say: Two application pods reach infra nodes without meeting a scheduler.
    apply: {file: manifests/pinned-pod.yaml}
  - addStaticPod: {node: infra-2, file: manifests/static-pod.yaml}
  - expect:
      pods:
      - {namespace: shop, running: 2, group: infra, maxPerNode: 1}
  - say: They leave room for only one of two Lokis, and stay where they are.
    apply: {file: manifests/loki.yaml}
  - expect:
      for: 2s
      pods:
      - {selector: app=loki, running: 1, onNodes: kubernetes.io/hostname=infra-3, pending: 1, message: 3 Insufficient cpu}
      - {namespace: shop, running: 2, group: infra}
