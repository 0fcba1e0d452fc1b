# An application that tolerates everything, and names an infra node.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: intruder
  namespace: shop
spec:
  replicas: 1
  selector:
    matchLabels: {app: intruder}
  template:
    metadata:
      labels: {app: intruder}
    spec:
      nodeName: infra-1
      tolerations:
      - {operator: Exists}
      containers:
      - name: intruder
        image: busybox:1.37
        resources:
          requests: {cpu: 50m, memory: 32Mi}
