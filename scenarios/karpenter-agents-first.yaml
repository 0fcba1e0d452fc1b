apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: karpenter-agents-first
spec:
  description: While a pod waits for the agent of Karpenter's new node, Karpenter buys no second node.
  requires: [Karpenter]
  policyFile: policies/tainted-infra.yaml
  steps:
  - patch: {kind: placementpolicy, name: cluster, merge: {spec: {waitForAgents: {agents: [{namespaces: [mesh]}]}}}}
  - apply: {file: manifests/labelled-namespaces.yaml}
  - apply: {file: manifests/mesh-agent.yaml}
  - apply: {file: manifests/nodepool-infra.yaml}
  - apply: {file: manifests/prometheus.yaml}
  - expect:
      within: 2m
      for: 90s
      pods:
      - {selector: app=prometheus, pending: 1, message: waited for DaemonSet mesh/mesh-agent}
      nodes:
      - {selector: karpenter.sh/nodepool, count: 1}
  - patch: {kind: daemonset, namespace: mesh, name: mesh-agent, merge: {spec: {template: {spec: {schedulingGates: null}}}}}
  - expect:
      pods:
      - {selector: app=prometheus, running: 1}
      nodes:
      - {selector: karpenter.sh/nodepool, count: 1}
