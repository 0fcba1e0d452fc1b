apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: separation
spec:
  description: Infrastructure and applications stay on their own nodes, also when one side is full.
  policyFile: policies/infra-and-app.yaml
  nodes:
  - {name: infra-1, zone: zone-a, labels: {pool: infra}, allocatable: {cpu: 1}}
  - {name: infra-2, zone: zone-b, labels: {pool: infra}, allocatable: {cpu: 1}}
  - {name: app-1, zone: zone-a, labels: {pool: app}}
  - {name: app-2, zone: zone-b, labels: {pool: app}}
  - {name: app-3, zone: zone-c, labels: {pool: app}}
  steps:
  - say: Install logging, DNS, metrics, GitOps and a shop. None has a placement rule of its own.
    apply: {file: manifests/loki.yaml}
  - apply: {file: manifests/coredns.yaml}
  - apply: {file: manifests/metrics-server.yaml}
  - apply: {file: manifests/argocd.yaml}
  - apply: {file: manifests/shop.yaml}
  - say: The policy alone has put each pod in its group.
    expect:
      pods:
      - {namespace: logging, running: 2, group: infra}
      - {namespace: dns, running: 2, group: infra}
      - {namespace: monitoring, running: 1, group: infra}
      - {namespace: argocd, running: 1, group: infra}
      - {namespace: shop, running: 5, group: app}
  - say: Ask for a third Loki. The infra nodes are full.
    scale: {kind: statefulset, namespace: logging, name: loki, replicas: 3}
  - say: It waits, though the app nodes have room.
    expect:
      for: 2s
      pods:
      - {namespace: logging, running: 2, pending: 1, message: pod is in group "infra"}
  - say: An infra node joins.
    addNodes:
    - {name: infra-3, zone: zone-c, labels: {pool: infra}}
  - expect:
      pods:
      - {namespace: logging, running: 3, group: infra}
  - say: An application that tolerates every taint asks for more than the app nodes have.
    apply: {file: manifests/crawler.yaml}
  - say: Its last replica would fit on infra-3, and still stays off it.
    expect:
      for: 2s
      pods:
      - {selector: app=crawler, running: 3, group: app, pending: 1, message: pod is in group "app"}
