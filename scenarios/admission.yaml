apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: admission
spec:
  description: A label on the namespace is all that unedited workloads need to reach a tainted group.
  policyFile: policies/tainted-infra.yaml
  nodes:
  - {name: infra, count: 3, labels: {pool: infra}, taints: ["dedicated=infra:NoSchedule"]}
  - {name: app, count: 2, labels: {pool: app}}
  steps:
  - say: Label the namespaces. From here on, the lab does not even set schedulerName.
    apply: {file: manifests/labelled-namespaces.yaml}
  - say: A Deployment, a StatefulSet, a Job and an operator's pod, none with a toleration.
    apply: {file: manifests/coredns.yaml}
  - apply: {file: manifests/loki.yaml}
  - apply: {file: manifests/compaction.yaml}
  - apply: {file: manifests/operator.yaml}
  - apply: {file: manifests/shop.yaml}
  - expect:
      pods:
      - {selector: app=coredns, running: 2, group: infra, maxPerNode: 1}
      - {selector: app=loki, running: 2, group: infra, maxPerNode: 1}
      - {selector: app=compaction, running: 3, group: infra, maxPerNode: 1}
      - {selector: app=prober, running: 1, group: infra}
      - {namespace: shop, running: 5, group: app}
