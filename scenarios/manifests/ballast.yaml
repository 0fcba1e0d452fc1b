# Each of these pods nearly fills a node of two CPUs.
apiVersion: apps/v1
kind: Deployment
metadata: {name: ballast, namespace: shop}
spec:
  replicas: 4
  selector:
    matchLabels: {app: ballast}
  template:
    metadata:
      labels: {app: ballast}
      annotations: {lab.bulkhead.dev/ready-after: 5s, lab.bulkhead.dev/stop-after: 1s}
    spec:
      containers:
      - {name: main, image: registry.k8s.io/pause:3.10, resources: {requests: {cpu: 1500m}}}
