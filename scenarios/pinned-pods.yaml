apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: pinned-pods
spec:
  description: Infra pods that name a node or the control plane run there, once their group allows it.
  policy:
    exemptNodes:
    - {label: node-role.kubernetes.io/control-plane}
    groups:
    - name: infra
      nodes: [{label: pool, values: [infra]}]
      pods: [{namespaces: [monitoring]}]
      tolerations: [{key: dedicated, value: infra}]
    - name: app
  nodes:
  - {name: master, labels: {node-role.kubernetes.io/control-plane: ""}, taints: ["node-role.kubernetes.io/control-plane:NoSchedule"]}
  - {name: infra, count: 1, labels: {pool: infra}, taints: ["dedicated=infra:NoExecute"]}
  - {name: app, count: 2}
  steps:
  - apply: {file: manifests/labelled-namespaces.yaml}
  - say: By default their group holds them, and they are told what would change that.
    apply: {file: manifests/node-bound.yaml}
  - expect:
      pods:
      - {namespace: monitoring, running: 0, pending: 3, message: "pinnedPods: Anywhere"}
  - say: Let them go anywhere, and recreate them, since a stamp is for life.
    patch:
      kind: placementpolicy
      name: cluster
      merge:
        spec:
          groups:
          - name: infra
            nodes: [{label: pool, values: [infra]}]
            pods: [{namespaces: [monitoring]}]
            tolerations: [{key: dedicated, value: infra}]
            pinnedPods: Anywhere
          - name: app
  - delete: {kind: pods, namespace: monitoring, selector: app}
  - say: A helper with nodeName gets the group's toleration, or the taint would evict it.
    apply: {file: manifests/volume-helper.yaml}
  - expect:
      for: 3s
      pods:
      - {selector: app=cloud-controller, running: 1, onNodes: node-role.kubernetes.io/control-plane}
      - {selector: app=scanner, running: 1, onNodes: kubernetes.io/hostname=app-1}
      - {selector: app=mover, running: 1, onNodes: kubernetes.io/hostname=app-2}
      - {selector: app=helper, running: 1, group: infra}
