apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: zones
spec:
  description: Required zone spread gives 2/2/2, and holds pods back while one zone is full.
  policy:
    groups:
    - name: app
      spread: {nodes: Preferred, zones: Required}
  nodes:
  - {name: app-1, zone: zone-a}
  - {name: app-2, zone: zone-b}
  - {name: app-3, zone: zone-c, allocatable: {cpu: 1}}
  steps:
  - apply: {file: manifests/web.yaml}
  - scale: {kind: deployment, namespace: shop, name: web, replicas: 6}
  - expect:
      pods:
      - {selector: app=web, running: 6, perZone: {zone-a: 2, zone-b: 2, zone-c: 2}}
  - say: Zone c is now full, and no zone may get more than one ahead of it.
    scale: {kind: deployment, namespace: shop, name: web, replicas: 12}
  - expect:
      for: 2s
      pods:
      - {selector: app=web, running: 8, maxZoneSkew: 1, pending: 4, message: didn't match pod topology spread constraints}
  - say: Zone c gains a node, which frees the other zones too.
    addNodes:
    - {name: app-4, zone: zone-c}
  - expect:
      pods:
      - {selector: app=web, running: 12, perZone: {zone-a: 4, zone-b: 4, zone-c: 4}}
