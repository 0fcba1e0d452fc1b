apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: admission-webhook
spec:
  description: Before Kubernetes 1.36 a webhook stamps pods. Without that webhook, the controller tries no move.
  requires: [StampWebhook]
  policyFile: policies/rebalance.yaml
  nodes:
  - {name: app, count: 2, labels: {pool: app}}
  steps:
  - apply: {file: manifests/coredns.yaml, keepScheduler: true}
  - expect:
      pods:
      - {selector: app=coredns, running: 2, group: app}
  - keepReady: {selector: app=coredns}
  - addNodes:
    - {name: infra, count: 2, labels: {pool: infra}}
  - say: Label the namespaces. The successors are stamped, and so come to their group.
    apply: {file: manifests/labelled-namespaces.yaml}
  - expect:
      pods:
      - {selector: app=coredns, running: 2, group: infra}
  - say: The webhook is deleted, and the infra nodes are no longer infra's.
    delete: {kind: mutatingwebhookconfiguration, name: bulkhead-stamp}
  - keepReady: {selector: app=coredns, maxRestarts: 0}
  - addNodes:
    - {name: infra-new, labels: {pool: infra}}
  - patch: {kind: node, name: infra-1, merge: {metadata: {labels: {pool: app}}}}
  - patch: {kind: node, name: infra-2, merge: {metadata: {labels: {pool: app}}}}
  - expect:
      for: 5s
      pods:
      - {selector: app=coredns, running: 2, group: app}
