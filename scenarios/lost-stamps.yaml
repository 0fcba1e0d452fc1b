apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: lost-stamps
spec:
  description: A stamp that a later mutation removes is given again, and a pod that is too large for one is still routed.
  policy:
    groups:
    - name: infra
      nodes: [{label: pool, values: [infra]}]
      pods: [{namespaces: [dns, logging]}]
    - name: app
  nodes:
  - {name: infra, labels: {pool: infra}}
  - {name: app, count: 3}
  steps:
  - apply: {file: manifests/labelled-namespaces.yaml}
  - apply: {file: manifests/affinity-replacer.yaml}
  - apply: {file: manifests/many-terms.yaml}
  - expect:
      for: 2s
      pods:
      - {selector: app=picky, running: 2, group: infra}
  - say: DNS is only stamped, so nothing else would keep it in its group.
    apply: {file: manifests/coredns.yaml}
  - scale: {kind: deployment, namespace: dns, name: coredns, replicas: 6}
  - expect:
      pods:
      - {selector: app=coredns, running: 6, group: infra}
