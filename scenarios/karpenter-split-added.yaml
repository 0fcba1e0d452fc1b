apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: karpenter-split-added
spec:
  description: When a split is added to pods that all run on spot, a successor has Karpenter buy the first on-demand node.
  requires: [Karpenter]
  policy:
    groups:
    - name: app
  steps:
  - apply: {file: manifests/labelled-namespaces.yaml}
  - apply: {file: manifests/nodepool-mixed.yaml}
  - apply: {file: manifests/frontend.yaml, namespace: shop}
  - scale: {kind: deployment, namespace: shop, name: frontend, replicas: 4}
  - expect:
      within: 2m
      pods:
      - {namespace: shop, perLabel: {karpenter.sh/capacity-type: {spot: 4}}}
      nodes:
      - {selector: karpenter.sh/capacity-type=on-demand, count: 0}
      - {selector: karpenter.sh/capacity-type=spot, count: 1}
  - keepReady: {maxRestarts: 2}
  - patch:
      kind: placementpolicy
      name: cluster
      merge:
        spec:
          groups:
          - name: app
            rebalance: {after: 0s}
            splits:
            - label: karpenter.sh/capacity-type
              shares: [{value: on-demand, base: 1, weight: 30}, {value: spot, weight: 70}]
  - expect:
      within: 2m
      for: 20s
      pods:
      - {namespace: shop, perLabel: {karpenter.sh/capacity-type: {on-demand: 2, spot: 2}}}
      nodes:
      - {selector: karpenter.sh/capacity-type=on-demand, count: 1}
      - {selector: karpenter.sh/capacity-type=spot, count: 1}
