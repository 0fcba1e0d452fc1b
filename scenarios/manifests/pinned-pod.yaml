# An application pod that names an infra node, and so never meets a scheduler.
apiVersion: v1
kind: Pod
metadata:
  name: debug
  namespace: shop
  labels: {app: debug}
spec:
  nodeName: infra-1
  terminationGracePeriodSeconds: 1
  containers:
  - name: debug
    image: busybox:1.37
    command: [sleep, infinity]
    resources:
      requests: {cpu: 600m, memory: 64Mi}
