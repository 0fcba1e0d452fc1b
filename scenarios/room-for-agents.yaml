apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: room-for-agents
spec:
  description: Waiting pods do not take the room of a DaemonSet on a node that joins.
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
  - say: Five nodes join. The workers are ready to go before the agent's pods even exist.
    addNodes:
    - {name: new, count: 5, allocatable: {cpu: 1}}
  - expect:
      pods:
      - {selector: app=log-agent, running: 6}
      - {selector: app=worker, running: 12, pending: 18, maxPerNode: 2}
