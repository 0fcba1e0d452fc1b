apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: split-tolerations
spec:
  description: Only the pods of the spot share tolerate the spot nodes.
  policyFile: policies/spot.yaml
  nodes:
  - {name: od-a, zone: a, labels: {example.com/capacity: on-demand}}
  - {name: spot-a, zone: a, labels: {example.com/capacity: spot}, taints: ["spot:NoSchedule"]}
  steps:
  - apply: {file: manifests/labelled-namespaces.yaml}
  - apply: {file: manifests/frontend.yaml, namespace: shop}
  - scale: {kind: deployment, namespace: shop, name: frontend, replicas: 3}
  - apply: {file: manifests/web.yaml}
  - say: A pod that claims a share by itself loses its gate, and gains nothing.
    apply: {file: manifests/spot-intruder.yaml}
  - expect:
      for: 2s
      pods:
      - {selector: app=frontend, perLabel: {example.com/capacity: {on-demand: 1, spot: 2}}}
      - {selector: app=web, perLabel: {example.com/capacity: {on-demand: 2}}}
      - {selector: app=intruder, pending: 1, message: untolerated taint}
