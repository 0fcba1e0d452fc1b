apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: room-for-agents-taint
spec:
  description: A DaemonSet keeps its room when it and other pods wait on the same start-up taint.
  policy:
    groups:
    - name: app
  nodes:
  - {name: app-1, allocatable: {cpu: 1}}
  steps:
  - apply: {file: manifests/log-agent.yaml}
  - expect:
      pods:
      - {selector: app=log-agent, running: 1}
  - say: Two workers fit beside each agent. The others wait for room.
    apply: {file: manifests/workers.yaml}
  - expect:
      pods:
      - {selector: app=worker, running: 2, pending: 28}
  - say: A node joins with a taint that neither tolerates.
    addNodes:
    - {name: app-2, allocatable: {cpu: 1}, taints: ["example.com/starting:NoSchedule"]}
  - expect:
      for: 2s
      pods:
      - {selector: app=log-agent, running: 1, pending: 0}
      - {selector: app=worker, running: 2, pending: 28}
  - say: The node has finished starting.
    patch: {kind: node, name: app-2, merge: {spec: {taints: []}}}
  - expect:
      pods:
      - {selector: app=log-agent, running: 2}
      - {selector: app=worker, running: 4, pending: 26, maxPerNode: 2}
