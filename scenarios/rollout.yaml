apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: rollout
spec:
  description: With one replica per node and no spare node, a rolling update still finishes.
  # The version label only lets us tell the revisions apart. Ignoring it leaves what any rollout has: a new pod-template-hash.
  policy:
    groups:
    - name: infra
      nodes:
      - {label: pool, values: [infra]}
      pods:
      - namespaces: [monitoring]
    - name: app
      spread: {nodes: Required, ignoreLabels: [version]}
  nodes:
  - {name: infra-1, labels: {pool: infra}}
  - {name: app, count: 3}
  steps:
  - apply: {file: manifests/web.yaml}
  - scale: {kind: deployment, namespace: shop, name: web, replicas: 3}
  - expect:
      pods:
      - {selector: app=web, running: 3, group: app, maxPerNode: 1}
  - say: Each revision spreads by itself, so a new pod may share a node with an old one.
    patch:
      kind: deployment
      namespace: shop
      name: web
      merge: {spec: {template: {metadata: {labels: {version: v2}}}}}
  - expect:
      pods:
      - {selector: version=v2, running: 3, group: app, maxPerNode: 1}
      - {selector: app=web, running: 3, pending: 0}
