apiVersion: apps/v1
kind: Deployment
metadata:
  name: search
  namespace: shop
spec:
  replicas: 4
  selector:
    matchLabels: {app: search}
  template:
    metadata:
      labels: {app: search}
    spec:
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: DoNotSchedule
        labelSelector:
          matchLabels: {app: search}
      containers:
      - name: search
        image: nginx:1.29-alpine
        ports:
        - {name: http, containerPort: 80}
        resources:
          requests: {cpu: 200m, memory: 64Mi}
