apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: split-statefulset
spec:
  description: A StatefulSet's pods keep their share across restarts, and a disk outranks a share.
  policyFile: policies/spot.yaml
  nodes:
  - {name: od-a, zone: a, labels: {example.com/capacity: on-demand}}
  - {name: od-b, zone: b, labels: {example.com/capacity: on-demand}}
  - {name: od-c, zone: c, labels: {example.com/capacity: on-demand}}
  - {name: spot-a, zone: a, labels: {example.com/capacity: spot}, taints: ["spot:NoSchedule"]}
  steps:
  - apply: {file: manifests/labelled-namespaces.yaml}
  - say: store-1 and store-2 belong on spot, but no spot node reaches the disk of store-2 in zone b.
    apply: {file: manifests/zonal-disks.yaml}
  - expect:
      for: 2s
      pods:
      - {selector: "statefulset.kubernetes.io/pod-name=store-0", perLabel: {example.com/capacity: {on-demand: 1}}, perZone: {a: 1}}
      - {selector: "statefulset.kubernetes.io/pod-name=store-1", perLabel: {example.com/capacity: {spot: 1}}, perZone: {a: 1}}
      - {selector: "statefulset.kubernetes.io/pod-name=store-2", perLabel: {example.com/capacity: {on-demand: 1}}, perZone: {b: 1}}
  - delete: {kind: pods, namespace: logging, selector: app=store}
  - expect:
      for: 2s
      pods:
      - {selector: "statefulset.kubernetes.io/pod-name=store-0", perLabel: {example.com/capacity: {on-demand: 1}}, perZone: {a: 1}}
      - {selector: "statefulset.kubernetes.io/pod-name=store-1", perLabel: {example.com/capacity: {spot: 1}}, perZone: {a: 1}}
      - {selector: "statefulset.kubernetes.io/pod-name=store-2", perLabel: {example.com/capacity: {on-demand: 1}}, perZone: {b: 1}}
