apiVersion: v1
kind: Service
metadata:
  name: loki
  namespace: logging
spec:
  clusterIP: None
  selector: {app: loki}
  ports:
  - {name: http, port: 3100}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: loki
  namespace: logging
spec:
  replicas: 2
  serviceName: loki
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: loki}
  template:
    metadata:
      labels: {app: loki}
    spec:
      containers:
      - name: loki
        image: grafana/loki:3.5.0
        ports:
        - {name: http, containerPort: 3100}
        resources:
          requests: {cpu: 600m, memory: 256Mi}
