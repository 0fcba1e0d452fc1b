apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: spread-within-group
spec:
  description: A pod's own zone constraint counts only the zones of its group.
  policyFile: policies/infra-and-app.yaml
  nodes:
  - {name: app-1, zone: zone-a}
  - {name: app-2, zone: zone-b}
  - {name: infra-1, zone: zone-c, labels: {pool: infra}}
  steps:
  - say: Four replicas have a hard zone constraint. Zone c has only an infra node, with no taint.
    apply: {file: manifests/search.yaml}
  - say: Counted as an empty zone, it would leave two of them Pending.
    expect:
      pods:
      - {selector: app=search, running: 4, group: app, perZone: {zone-a: 2, zone-b: 2}}
