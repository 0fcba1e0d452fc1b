# It has no namespace and no pods, so that a scenario can choose both.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: frontend
spec:
  replicas: 0
  selector:
    matchLabels: {app: frontend}
  template:
    metadata:
      labels: {app: frontend}
    spec:
      containers:
      - name: frontend
        image: nginx:1.29-alpine
        resources:
          requests: {cpu: 50m, memory: 16Mi}
