apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop}
spec:
  replicas: 3
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
      annotations: {lab.bulkhead.dev/ready-after: 5s, lab.bulkhead.dev/stop-after: 1s}
    spec:
      containers:
      - {name: main, image: registry.k8s.io/pause:3.10, resources: {requests: {cpu: 100m}}}
