apiVersion: v1
kind: Service
metadata:
  name: repo-server
  namespace: argocd
spec:
  selector: {app: repo-server}
  ports:
  - {name: server, port: 8081}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: repo-server
  namespace: argocd
spec:
  replicas: 1
  selector:
    matchLabels: {app: repo-server}
  template:
    metadata:
      labels: {app: repo-server}
    spec:
      containers:
      - name: repo-server
        image: quay.io/argoproj/argocd:v3.1.0
        args: [/usr/local/bin/argocd-repo-server]
        env:
        - {name: ARGOCD_GPG_ENABLED, value: "false"}
        ports:
        - {name: server, containerPort: 8081}
        resources:
          requests: {cpu: 100m, memory: 128Mi}
