# It asks for a spot node, and claims a share. No split matches it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: intruder
  namespace: shop
spec:
  selector:
    matchLabels: {app: intruder}
  template:
    metadata:
      labels: {app: intruder}
      annotations: {bulkhead.dev/share: example.com/capacity=spot}
    spec:
      nodeSelector: {example.com/capacity: spot}
      schedulingGates: [{name: bulkhead.dev/split}]
      containers:
      - name: intruder
        image: busybox:1.37
