# Three replicas that take five seconds to start, of which one may be down.
apiVersion: apps/v1
kind: Deployment
metadata: {name: resolver, namespace: dns}
spec:
  replicas: 3
  selector:
    matchLabels: {app: resolver}
  template:
    metadata:
      labels: {app: resolver}
      annotations: {lab.bulkhead.dev/ready-after: 5s}
    spec:
      containers:
      - {name: main, image: registry.k8s.io/pause:3.10, resources: {requests: {cpu: 100m}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: resolver, namespace: dns}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: resolver}
