apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: karpenter-rebalance
spec:
  description: The controller spreads what Karpenter would pack, and the two come to rest.
  requires: [Karpenter]
  policy:
    groups:
    - name: infra
      nodes: [{label: pool, values: [infra]}]
      pods: [{namespaces: [monitoring]}]
      tolerations: [{key: dedicated, value: infra, effect: NoSchedule}]
      spread: {nodes: Preferred, zones: Preferred}
      rebalance: {after: 0s}
    - name: app
  nodes:
  - {name: app, zone: test-zone-a, labels: {pool: app}}
  steps:
  - apply: {file: manifests/labelled-namespaces.yaml}
  - apply: {file: manifests/idler.yaml}
  - scale: {kind: deployment, namespace: monitoring, name: idler, replicas: 4}
  - apply: {file: manifests/nodepool-infra.yaml}
  - expect:
      within: 2m
      pods:
      - {selector: app=idler, running: 4, pending: 0, group: infra}
      nodes:
      - {group: infra, count: 1}
  - patch: {kind: nodepools.karpenter.sh, name: infra, merge: {spec: {disruption: {budgets: [{nodes: "0"}]}}}}
  - say: A large pod brings a second node, and the controller spreads the replicas over both.
    apply: {file: manifests/compactor.yaml}
  - expect:
      within: 2m
      pods:
      - {selector: app=idler, running: 4, maxPerNode: 2}
  - keepReady: {selector: app=idler, atLeast: 0, maxRestarts: 4}
  - patch: {kind: nodepools.karpenter.sh, name: infra, merge: {spec: {disruption: {budgets: [{nodes: 100%}]}}}}
  - say: Karpenter packs them onto one node again. The controller never asks for a node, so that is the end.
    expect:
      within: 8m # Karpenter may look at a quiet cluster only every five minutes
      for: 90s
      pods:
      - {namespace: monitoring, running: 5, pending: 0, group: infra}
      nodes:
      - {group: infra, count: 1}
