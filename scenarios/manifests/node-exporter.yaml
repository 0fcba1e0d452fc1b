apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: node-exporter
  namespace: monitoring
spec:
  updateStrategy: {type: RollingUpdate}
  selector:
    matchLabels: {app: node-exporter}
  template:
    metadata:
      labels: {app: node-exporter, version: v1}
    spec:
      nodeSelector: {node-role.kubernetes.io/worker: ""}
      containers:
      - name: node-exporter
        image: quay.io/prometheus/node-exporter:v1.9.1
        ports:
        - {name: metrics, containerPort: 9100}
        resources:
          requests: {cpu: 100m, memory: 64Mi}
