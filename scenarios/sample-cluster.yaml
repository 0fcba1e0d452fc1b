apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: sample-cluster
spec:
  description: A cluster before adoption, on which to follow the guides. Run it with --keep.
  nodes:
  - {name: infra-a, zone: a, labels: {pool: infra}, taints: ["dedicated=infra:NoSchedule"]}
  - {name: infra-b, zone: b, labels: {pool: infra}, taints: ["dedicated=infra:NoSchedule"]}
  - {name: app-a, zone: a, labels: {pool: app, nodepool: app-v1, karpenter.sh/capacity-type: on-demand}}
  - {name: app-b, zone: b, labels: {pool: app, nodepool: app-v1, karpenter.sh/capacity-type: on-demand}}
  steps:
  - say: Monitoring does not tolerate the infra nodes, so it runs among the applications.
    apply: {file: manifests/sample-workloads.yaml, keepScheduler: true}
  - expect:
      pods:
      - {running: 9, onNodes: pool=app}
