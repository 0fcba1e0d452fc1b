apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: split-rollout
spec:
  description: A rollout ends in the right split, with no move.
  policyFile: policies/spot.yaml
  nodes:
  - {name: od-a, zone: a, labels: {example.com/capacity: on-demand}}
  - {name: od-b, zone: b, labels: {example.com/capacity: on-demand}}
  - {name: od-c, zone: c, labels: {example.com/capacity: on-demand}}
  - {name: spot-a, zone: a, labels: {example.com/capacity: spot}, taints: ["spot:NoSchedule"]}
  - {name: spot-b, zone: b, labels: {example.com/capacity: spot}, taints: ["spot:NoSchedule"]}
  - {name: spot-c, zone: c, labels: {example.com/capacity: spot}, taints: ["spot:NoSchedule"]}
  steps:
  - apply: {file: manifests/labelled-namespaces.yaml}
  - apply: {file: manifests/frontend.yaml, namespace: dns}
  - say: This namespace is only stamped, so default-scheduler places the pods.
    scale: {kind: deployment, namespace: dns, name: frontend, replicas: 10}
  - expect:
      pods:
      - {selector: app=frontend, perLabel: {example.com/capacity: {on-demand: 4, spot: 6}}}
  - keepReady: {atLeast: 8, maxRestarts: 10}
  - patch: {kind: deployment, namespace: dns, name: frontend, merge: {spec: {template: {metadata: {labels: {version: v2}}}}}}
  - expect:
      for: 2s
      pods:
      - {selector: version=v2, perLabel: {example.com/capacity: {on-demand: 4, spot: 6}}}
      - {selector: app=frontend, perLabel: {example.com/capacity: {on-demand: 4, spot: 6}}}
