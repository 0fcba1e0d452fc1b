# It asks for much, and uses little.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: idler
  namespace: monitoring
spec:
  replicas: 1
  selector:
    matchLabels: {app: idler}
  template:
    metadata:
      labels: {app: idler}
      annotations: {lab.bulkhead.dev/usage: "cpu=10m,memory=50Mi"}
    spec:
      containers:
      - name: idler
        image: busybox:1.37
        resources:
          requests: {cpu: 300m, memory: 500Mi}
