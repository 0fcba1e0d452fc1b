# A local-volume provisioner starts such a pod on the node that is to hold the volume.
apiVersion: v1
kind: Pod
metadata:
  name: helper
  namespace: monitoring
  labels: {app: helper}
spec:
  nodeName: infra-1
  containers:
  - name: main
    image: busybox:1.37
    resources:
      requests: {cpu: 50m, memory: 32Mi}
