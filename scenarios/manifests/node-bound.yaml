# Infrastructure that chooses its own node, in each of the usual ways.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cloud-controller
  namespace: monitoring
spec:
  replicas: 1
  selector:
    matchLabels: {app: cloud-controller}
  template:
    metadata:
      labels: {app: cloud-controller}
    spec:
      nodeSelector: {node-role.kubernetes.io/control-plane: ""}
      tolerations:
      - {key: node-role.kubernetes.io/control-plane, operator: Exists}
      containers:
      - name: cloud-controller
        image: registry.k8s.io/provider-aws/cloud-controller-manager:v1.34.0
        resources:
          requests: {cpu: 50m, memory: 32Mi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: scanner
  namespace: monitoring
spec:
  template:
    metadata:
      labels: {app: scanner}
    spec:
      restartPolicy: Never
      nodeSelector: {kubernetes.io/hostname: app-1}
      containers:
      - name: scanner
        image: ghcr.io/aquasecurity/node-collector:0.3.1
        resources:
          requests: {cpu: 50m, memory: 32Mi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mover
  namespace: monitoring
spec:
  replicas: 1
  selector:
    matchLabels: {app: mover}
  template:
    metadata:
      labels: {app: mover}
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchFields:
              - {key: metadata.name, operator: In, values: [app-2]}
      containers:
      - name: mover
        image: velero/velero:v1.17.0
        resources:
          requests: {cpu: 50m, memory: 32Mi}
