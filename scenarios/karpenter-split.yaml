apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: karpenter-split
spec:
  description: Karpenter buys each capacity type as the split needs, and its consolidation keeps the split.
  requires: [Karpenter]
  policy:
    groups:
    - name: app
      rebalance: {after: 0s, holdEvictions: 5m}
      splits:
      - pods: {podSelector: {matchLabels: {app: frontend}}}
        label: karpenter.sh/capacity-type
        shares:
        - {value: on-demand, base: 1, weight: 30}
        - {value: spot, weight: 70}
        fallbackAfter: 2m
  steps:
  - apply: {file: manifests/labelled-namespaces.yaml}
  - apply: {file: manifests/nodepool-mixed.yaml}
  - apply: {file: manifests/frontend.yaml, namespace: shop}
  - patch: {kind: deployment, namespace: shop, name: frontend, merge: {spec: {template: {spec: {containers: [{name: frontend, resources: {requests: {cpu: 400m}}}]}}}}}
  - apply: {file: manifests/frontend.yaml, namespace: dns}
  - patch: {kind: deployment, namespace: dns, name: frontend, merge: {spec: {template: {spec: {containers: [{name: frontend, resources: {requests: {cpu: 400m}}}]}}}}}
  - say: A node holds four pods. This namespace is routed.
    scale: {kind: deployment, namespace: shop, name: frontend, replicas: 10}
  - expect:
      within: 2m
      for: 20s
      pods:
      - {namespace: shop, perLabel: {karpenter.sh/capacity-type: {on-demand: 4, spot: 6}}}
      nodes:
      - {selector: karpenter.sh/capacity-type=on-demand, count: 1}
      - {selector: karpenter.sh/capacity-type=spot, count: 2}
  - say: This namespace is only stamped.
    scale: {kind: deployment, namespace: dns, name: frontend, replicas: 10}
  - expect:
      within: 2m
      for: 20s
      pods:
      - {namespace: shop, perLabel: {karpenter.sh/capacity-type: {on-demand: 4, spot: 6}}}
      - {namespace: dns, perLabel: {karpenter.sh/capacity-type: {on-demand: 4, spot: 6}}}
      nodes:
      - {selector: karpenter.sh/capacity-type=on-demand, count: 2}
      - {selector: karpenter.sh/capacity-type=spot, count: 3}
  - scale: {kind: deployment, namespace: shop, name: frontend, replicas: 5}
  - scale: {kind: deployment, namespace: dns, name: frontend, replicas: 5}
  - expect:
      pods:
      - {namespace: shop, perLabel: {karpenter.sh/capacity-type: {on-demand: 2, spot: 3}}}
      - {namespace: dns, perLabel: {karpenter.sh/capacity-type: {on-demand: 2, spot: 3}}}
  - keepReady: {selector: app=frontend}
  - patch: {kind: nodepools.karpenter.sh, name: app, merge: {spec: {disruption: {budgets: [{nodes: 100%}]}}}}
  - expect:
      within: 6m
      for: 40s
      pods:
      - {namespace: shop, perLabel: {karpenter.sh/capacity-type: {on-demand: 2, spot: 3}}}
      - {namespace: dns, perLabel: {karpenter.sh/capacity-type: {on-demand: 2, spot: 3}}}
      nodes:
      - {selector: karpenter.sh/capacity-type=on-demand, count: 1}
      - {selector: karpenter.sh/capacity-type=spot, count: 2}
