apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: fluent-bit
  namespace: logging
spec:
  updateStrategy: {type: OnDelete}
  selector:
    matchLabels: {app: fluent-bit}
  template:
    metadata:
      labels: {app: fluent-bit, version: v1}
    spec:
      nodeSelector: {node-role.kubernetes.io/worker: ""}
      tolerations:
      - {key: node.kubernetes.io/disk-pressure, operator: Exists, effect: NoSchedule}
      containers:
      - name: fluent-bit
        image: fluent/fluent-bit:4.0
        resources:
          requests: {cpu: 100m, memory: 64Mi}
