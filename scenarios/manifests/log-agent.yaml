# It has no priority class, so it cannot evict a pod that takes its room.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: log-agent
  namespace: logging
spec:
  selector:
    matchLabels: {app: log-agent}
  template:
    metadata:
      labels: {app: log-agent, version: v1}
    spec:
      containers:
      - name: log-agent
        image: fluent/fluent-bit:4.0
        resources:
          requests: {cpu: 300m, memory: 64Mi}
