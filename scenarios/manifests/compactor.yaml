apiVersion: apps/v1
kind: Deployment
metadata:
  name: compactor
  namespace: monitoring
spec:
  replicas: 1
  selector:
    matchLabels: {app: compactor}
  template:
    metadata:
      labels: {app: compactor}
    spec:
      containers:
      - name: compactor
        image: busybox:1.37
        command: [sleep, infinity]
        resources:
          requests: {cpu: 6, memory: 1Gi}
