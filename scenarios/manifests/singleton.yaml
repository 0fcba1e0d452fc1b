# One replica that must never be down, and so blocks every eviction.
apiVersion: apps/v1
kind: Deployment
metadata: {name: singleton, namespace: monitoring}
spec:
  replicas: 1
  selector:
    matchLabels: {app: singleton}
  template:
    metadata:
      labels: {app: singleton}
      annotations: {lab.bulkhead.dev/ready-after: 5s}
    spec:
      containers:
      - {name: main, image: registry.k8s.io/pause:3.10, resources: {requests: {cpu: 100m}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: singleton, namespace: monitoring}
spec:
  minAvailable: 1
  selector:
    matchLabels: {app: singleton}
