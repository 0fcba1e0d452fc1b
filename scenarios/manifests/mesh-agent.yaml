# Its pods cannot start while they have the scheduling gate. A scenario takes that off the template.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: mesh-agent
  namespace: mesh
spec:
  selector:
    matchLabels: {app: mesh-agent}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 100%}
  template:
    metadata:
      labels: {app: mesh-agent}
    spec:
      schedulingGates: [{name: example.com/not-yet}]
      tolerations: [{operator: Exists}]
      containers:
      - name: mesh-agent
        image: istio/install-cni:1.27.0
