# Four replicas that take five seconds to start. Two fill a node of one CPU.
apiVersion: apps/v1
kind: Deployment
metadata: {name: indexer, namespace: logging}
spec:
  replicas: 4
  selector:
    matchLabels: {app: indexer}
  template:
    metadata:
      labels: {app: indexer}
      annotations: {lab.bulkhead.dev/ready-after: 5s}
    spec:
      containers:
      - {name: main, image: registry.k8s.io/pause:3.10, resources: {requests: {cpu: 500m}}}
