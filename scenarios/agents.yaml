apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: agents
spec:
  description: DaemonSet pods belong to no group, and behave as they do under default-scheduler.
  policyFile: policies/infra-and-app.yaml
  nodes:
  - name: control-plane
    labels: {node-role.kubernetes.io/control-plane: ""}
    taints: ["node-role.kubernetes.io/control-plane:NoSchedule"]
  - {name: infra-1, labels: {node-role.kubernetes.io/worker: "", pool: infra}}
  - {name: app, count: 2, labels: {node-role.kubernetes.io/worker: ""}}
  - {name: full-disk, labels: {node-role.kubernetes.io/worker: ""}, conditions: [DiskPressure]}
  steps:
  - say: One agent selects workers, has no toleration, and goes to default-scheduler.
    apply: {file: manifests/node-exporter.yaml, keepScheduler: true}
  - say: Another tolerates disk pressure, and goes to Bulkhead.
    apply: {file: manifests/fluent-bit.yaml}
  - say: Both run on 4 of 5 nodes and in both groups. The DaemonSet controller adds that toleration itself.
    expect:
      pods:
      - {selector: app=node-exporter, pending: 0, perGroup: {infra: 1, app: 3}, onNodes: node-role.kubernetes.io/worker}
      - {selector: app=fluent-bit, pending: 0, perGroup: {infra: 1, app: 3}, onNodes: node-role.kubernetes.io/worker}

  - say: A node with a custom taint takes the place of the one under disk pressure.
    removeNodes: [full-disk]
  - addNodes:
    - {name: tainted, labels: {node-role.kubernetes.io/worker: ""}, taints: ["maintenance=true:NoSchedule"]}
  - say: Now 3 of 5, and nothing is Pending, because no pod is created for that node.
    expect:
      for: 2s
      pods:
      - {selector: app=node-exporter, running: 3, pending: 0}
      - {selector: app=fluent-bit, running: 3, pending: 0}

  - say: A new node gets its agents, and a GPU agent goes only there.
    addNodes:
    - name: gpu-1
      labels: {node-role.kubernetes.io/worker: "", accelerator: nvidia}
      allocatable: {nvidia.com/gpu: 1}
  - apply: {file: manifests/gpu-agent.yaml}
  - expect:
      pods:
      - {selector: app=node-exporter, running: 4, maxPerNode: 1}
      - {selector: app=fluent-bit, running: 4, maxPerNode: 1}
      - {selector: app=device-plugin, running: 1, pending: 0, onNodes: accelerator=nvidia}
  - say: A removed node's agents go.
    removeNodes: [app-2]
  - expect:
      pods:
      - {selector: app=node-exporter, running: 3, pending: 0}
      - {selector: app=fluent-bit, running: 3, pending: 0}

  - say: Update both agents. One has RollingUpdate, the other OnDelete.
    patch:
      kind: daemonset
      namespace: monitoring
      name: node-exporter
      merge: {spec: {template: {metadata: {labels: {version: v2}}}}}
  - patch:
      kind: daemonset
      namespace: logging
      name: fluent-bit
      merge: {spec: {template: {metadata: {labels: {version: v2}}}}}
  - expect:
      for: 2s
      pods:
      - {selector: "app=node-exporter,version=v2", running: 3}
      - {selector: "app=fluent-bit,version=v1", running: 3}
  - delete: {kind: pods, namespace: logging, selector: app=fluent-bit}
  - expect:
      pods:
      - {selector: "app=fluent-bit,version=v2", running: 3}
