apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: split-scale
spec:
  description: From 0 to 20 replicas and back, the split is right at every size, and the way down needs no move.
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
  - apply: {file: manifests/frontend.yaml, namespace: shop}
  - say: The first replica is the base.
    scale: {kind: deployment, namespace: shop, name: frontend, replicas: 1}
  - expect:
      pods:
      - {selector: app=frontend, perLabel: {example.com/capacity: {on-demand: 1}}}
  - scale: {kind: deployment, namespace: shop, name: frontend, replicas: 3}
  - expect:
      pods:
      - {selector: app=frontend, perLabel: {example.com/capacity: {on-demand: 1, spot: 2}}, maxZoneSkew: 1}
  - scale: {kind: deployment, namespace: shop, name: frontend, replicas: 7}
  - expect:
      pods:
      - {selector: app=frontend, perLabel: {example.com/capacity: {on-demand: 3, spot: 4}}, maxZoneSkew: 1}
  - scale: {kind: deployment, namespace: shop, name: frontend, replicas: 12}
  - expect:
      pods:
      - {selector: app=frontend, perLabel: {example.com/capacity: {on-demand: 4, spot: 8}}, maxZoneSkew: 1}
  - scale: {kind: deployment, namespace: shop, name: frontend, replicas: 20}
  - expect:
      for: 3s
      pods:
      - {selector: app=frontend, perLabel: {example.com/capacity: {on-demand: 7, spot: 13}}, maxZoneSkew: 1}
  - keepReady: {atLeast: 0, maxRestarts: 0}
  - say: Deletion costs have the ReplicaSet remove the right pods.
    scale: {kind: deployment, namespace: shop, name: frontend, replicas: 14}
  - expect:
      pods:
      - {selector: app=frontend, perLabel: {example.com/capacity: {on-demand: 5, spot: 9}}, maxZoneSkew: 1}
  - scale: {kind: deployment, namespace: shop, name: frontend, replicas: 9}
  - expect:
      pods:
      - {selector: app=frontend, perLabel: {example.com/capacity: {on-demand: 3, spot: 6}}, maxZoneSkew: 1}
  - scale: {kind: deployment, namespace: shop, name: frontend, replicas: 4}
  - expect:
      pods:
      - {selector: app=frontend, perLabel: {example.com/capacity: {on-demand: 2, spot: 2}}, maxZoneSkew: 1}
  - scale: {kind: deployment, namespace: shop, name: frontend, replicas: 1}
  - expect:
      pods:
      - {selector: app=frontend, perLabel: {example.com/capacity: {on-demand: 1}}}
  - keepReady: {atLeast: 0, maxRestarts: 20}
  - scale: {kind: deployment, namespace: shop, name: frontend, replicas: 0}
  - say: The same in one burst.
    scale: {kind: deployment, namespace: shop, name: frontend, replicas: 20}
  - expect:
      for: 3s
      pods:
      - {selector: app=frontend, perLabel: {example.com/capacity: {on-demand: 7, spot: 13}}, maxZoneSkew: 1}
  - scale: {kind: deployment, namespace: shop, name: frontend, replicas: 2}
  - expect:
      pods:
      - {selector: app=frontend, perLabel: {example.com/capacity: {on-demand: 1, spot: 1}}, maxZoneSkew: 1}
