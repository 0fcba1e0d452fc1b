apiVersion: v1
kind: Pod
metadata:
  name: proxy
  namespace: shop
  labels: {app: proxy}
spec:
  containers:
  - name: proxy
    image: nginx:1.29-alpine
    resources:
      requests: {cpu: 600m, memory: 64Mi}
