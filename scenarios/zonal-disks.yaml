apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: zonal-disks
spec:
  description: A disk has chosen its pod's zone, so the group's zone spread does not strand the pod.
  policy:
    groups:
    - name: all
      spread: {zones: Required}
  nodes:
  - {name: a, zone: a}
  - {name: b, zone: b}
  - {name: c, zone: c}
  steps:
  - apply: {file: manifests/labelled-namespaces.yaml}
  - apply: {file: manifests/zonal-disks.yaml}
  - expect:
      pods:
      - {selector: app=store, running: 3, perZone: {a: 2, b: 1}}
      - {selector: app=queue, running: 4, perZone: {a: 2, b: 1, c: 1}}
  - say: queue-0 needs zone a, which has queue-3, and queue-1 will not start before it.
    delete: {kind: pods, namespace: logging, selector: "apps.kubernetes.io/pod-index in (0, 1)"}
  - expect:
      pods:
      - {selector: app=store, running: 3, perZone: {a: 2, b: 1}}
      - {selector: app=queue, running: 4, perZone: {a: 2, b: 1, c: 1}}
