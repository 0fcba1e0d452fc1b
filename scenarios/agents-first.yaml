apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: agents-first
spec:
  description: A new node takes no other pod until its agent is Ready, or its time is up.
  policy:
    waitForAgents:
      agents: [{namespaces: [mesh]}]
      timeout: 1h
    groups:
    - name: app
  steps:
  - apply: {file: manifests/mesh-agent.yaml}
  - apply: {file: manifests/workers.yaml}
  - expect:
      pods:
      - {selector: app=worker, pending: 30}
  - say: A node joins that has room for four workers. Its agent does not start.
    addNodes:
    - {name: app-1, allocatable: {cpu: 1}}
  - expect:
      for: 2s
      pods:
      - {selector: app=worker, running: 0, pending: 30, message: waited for DaemonSet mesh/mesh-agent}
  - say: The agent starts, and the workers follow.
    patch: {kind: daemonset, namespace: mesh, name: mesh-agent, merge: {spec: {template: {spec: {schedulingGates: null}}}}}
  - expect:
      pods:
      - {selector: app=mesh-agent, running: 1}
      - {selector: app=worker, running: 4}
  - say: The agent breaks, and another node joins. With a timeout of ten seconds, that node opens without it.
    patch: {kind: placementpolicy, name: cluster, merge: {spec: {waitForAgents: {timeout: 10s}}}}
  - patch: {kind: daemonset, namespace: mesh, name: mesh-agent, merge: {spec: {template: {spec: {schedulingGates: [{name: example.com/not-yet}]}}}}}
  - addNodes:
    - {name: app-2, allocatable: {cpu: 1}}
  - expect:
      pods:
      - {selector: app=worker, running: 8}
