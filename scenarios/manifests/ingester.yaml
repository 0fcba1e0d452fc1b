apiVersion: apps/v1
kind: Deployment
metadata:
  name: ingester
  namespace: logging
spec:
  replicas: 5
  selector:
    matchLabels: {app: ingester}
  template:
    metadata:
      labels: {app: ingester}
    spec:
      containers:
      - name: ingester
        image: fluent/fluent-bit:4.0
        resources:
          requests: {cpu: 300m, memory: 64Mi}
