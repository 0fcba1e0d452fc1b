# It brings its own toleration, so that a stamp adds only the placement rules.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: prometheus
  namespace: monitoring
spec:
  replicas: 1
  selector:
    matchLabels: {app: prometheus}
  template:
    metadata:
      labels: {app: prometheus}
    spec:
      tolerations:
      - {key: dedicated, value: infra, effect: NoSchedule}
      containers:
      - name: prometheus
        image: quay.io/prometheus/prometheus:v3.5.0
        ports:
        - {name: web, containerPort: 9090}
        resources:
          requests: {cpu: 1500m, memory: 1Gi}
