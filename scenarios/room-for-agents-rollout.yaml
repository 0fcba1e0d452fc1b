apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: room-for-agents-rollout
spec:
  description: Waiting pods do not take the gap that a DaemonSet's rolling update opens.
  policy:
    groups:
    - name: app
  nodes:
  - {name: app, count: 4, allocatable: {cpu: 1}}
  steps:
  - apply: {file: manifests/log-agent.yaml}
  - expect:
      pods:
      - {selector: app=log-agent, running: 4}
  - say: Two workers fit beside each agent. The others wait for room.
    apply: {file: manifests/workers.yaml}
  - expect:
      pods:
      - {selector: app=worker, running: 8, pending: 22}
  - say: On each node in turn, the old agent goes before the new one is created.
    patch:
      kind: daemonset
      namespace: logging
      name: log-agent
      merge: {spec: {template: {metadata: {labels: {version: v2}}}}}
  - expect:
      pods:
      - {selector: "app=log-agent,version=v2", running: 4}
      - {selector: app=worker, running: 8, pending: 22}
