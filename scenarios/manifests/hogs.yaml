# Each asks for a tenth of a core, and uses far more.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hog
  namespace: monitoring
spec:
  replicas: 2
  selector:
    matchLabels: {app: hog}
  template:
    metadata:
      labels: {app: hog}
      annotations: {lab.bulkhead.dev/usage: "cpu=900m,memory=100Mi"}
    spec:
      containers:
      - name: hog
        image: busybox:1.37
        resources:
          requests: {cpu: 100m, memory: 100Mi}
