# An application that no taint keeps off any node.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: crawler
  namespace: shop
spec:
  replicas: 4
  selector:
    matchLabels: {app: crawler}
  template:
    metadata:
      labels: {app: crawler}
    spec:
      terminationGracePeriodSeconds: 1
      tolerations:
      - operator: Exists
      containers:
      - name: crawler
        image: busybox:1.37
        command: [sleep, infinity]
        resources:
          requests: {cpu: 1200m, memory: 64Mi}
