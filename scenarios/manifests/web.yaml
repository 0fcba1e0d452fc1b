# No placement rule of its own.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
spec:
  replicas: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web, version: v1}
    spec:
      containers:
      - name: web
        image: nginx:1.29-alpine
        ports:
        - {name: http, containerPort: 80}
        resources:
          requests: {cpu: 400m, memory: 64Mi}
