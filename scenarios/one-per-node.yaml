apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: one-per-node
spec:
  description: A third replica waits for a third node, by its own anti-affinity or by its group's spread.
  policyFile: policies/infra-and-app.yaml
  nodes:
  - {name: app, count: 2}
  steps:
  - say: A cache has required anti-affinity on the hostname.
    apply: {file: manifests/cache.yaml}
  - expect:
      pods:
      - {selector: app=cache, running: 2, maxPerNode: 1}
  - scale: {kind: deployment, namespace: shop, name: cache, replicas: 3}
  - expect:
      pods:
      - {selector: app=cache, running: 2, pending: 1, message: 2 node(s) didn't match pod anti-affinity rules}
  - addNodes:
    - {name: app-3}
  - expect:
      pods:
      - {selector: app=cache, running: 3, maxPerNode: 1}

  - say: Back to two nodes, for the same story with no rule in the pod.
    delete: {kind: deployment, namespace: shop, name: cache}
  - removeNodes: [app-3]
  - say: The policy now says nodes=Required for the whole group.
    apply: {file: policies/one-per-node.yaml}
  - apply: {file: manifests/web.yaml}
  - expect:
      pods:
      - {selector: app=web, running: 2, maxPerNode: 1}
  - scale: {kind: deployment, namespace: shop, name: web, replicas: 3}
  - expect:
      pods:
      - {selector: app=web, running: 2, pending: 1, message: 2 node(s) didn't match pod anti-affinity rules}
  - addNodes:
    - {name: app-4}
  - expect:
      pods:
      - {selector: app=web, running: 3, maxPerNode: 1}
