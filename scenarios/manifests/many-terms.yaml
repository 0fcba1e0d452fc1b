# A pod with 70 node-affinity terms, more than a stamp may leave.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: picky
  namespace: logging
spec:
  replicas: 2
  selector:
    matchLabels: {app: picky}
  template:
    metadata:
      labels: {app: picky}
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [
              &a {matchExpressions: [{key: kubernetes.io/os, operator: Exists}]},
              *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a,
              *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a,
              *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a,
            ]
      containers:
      - name: picky
        image: nginx:1.29
        resources:
          requests: {cpu: 50m, memory: 32Mi}
