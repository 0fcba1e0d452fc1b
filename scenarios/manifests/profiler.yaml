# An agent that needs a fifth of a node of one CPU.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: profiler, namespace: monitoring}
spec:
  selector:
    matchLabels: {app: profiler}
  template:
    metadata:
      labels: {app: profiler}
    spec:
      containers:
      - {name: main, image: registry.k8s.io/pause:3.10, resources: {requests: {cpu: 200m}}}
