apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: spread-overrides
spec:
  description: DNS must be one to a node, while the rest of its group only prefers that.
  policy:
    groups:
    - name: all
      spread:
        nodes: Preferred
        overrides:
        - pods: {namespaces: [dns], podSelector: {matchLabels: {app: coredns}}}
          nodes: Required
  nodes:
  - {name: node}
  steps:
  - apply: {file: manifests/labelled-namespaces.yaml}
  - apply: {file: manifests/coredns.yaml}
  - apply: {file: manifests/loki.yaml}
  - expect:
      pods:
      - {selector: app=coredns, running: 1, pending: 1, message: anti-affinity}
      - {selector: app=loki, running: 2}
