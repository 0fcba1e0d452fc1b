apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: karpenter-eks
spec:
  description: Infra on a fixed managed group, applications on Karpenter, and Karpenter itself exempt.
  requires: [Karpenter]
  policy:
    exempt:
    - namespaces: [karpenter]
    groups:
    - name: infra
      nodes:
      - {label: pool, values: [infra]}
      pods:
      - namespaces: [dns, monitoring]
      tolerations:
      - {key: dedicated, value: infra, effect: NoSchedule}
      spread: {nodes: Preferred}
    - name: app
  nodes:
  - name: managed
    count: 2
    zone: test-zone-a
    labels: {pool: infra}
    taints: ["dedicated=infra:NoSchedule"]
  steps:
  - apply: {file: manifests/labelled-namespaces.yaml}
  - say: Karpenter must not need a node of its own making. Were it not exempt, it would be an application.
    apply: {file: manifests/karpenter.yaml}
  - apply: {file: manifests/coredns.yaml}
  - apply: {file: manifests/nodepool-app.yaml}
  - apply: {file: manifests/shop.yaml}
  - expect:
      within: 2m
      pods:
      - {namespace: karpenter, running: 2, group: infra}
      - {namespace: dns, running: 2, group: infra}
      - {namespace: shop, running: 5, group: app, onNodes: karpenter.sh/nodepool=app}
  - say: An infra pod that the managed group cannot hold waits. Karpenter buys it no app node.
    apply: {file: manifests/compactor.yaml}
  - expect:
      for: 20s
      pods:
      - {selector: app=compactor, pending: 1, message: pod is in group "infra"}
      nodes:
      - {selector: karpenter.sh/nodepool=app, count: 1}
