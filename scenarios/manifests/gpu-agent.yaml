apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: device-plugin
  namespace: gpu
spec:
  selector:
    matchLabels: {app: device-plugin}
  template:
    metadata:
      labels: {app: device-plugin}
    spec:
      nodeSelector: {accelerator: nvidia}
      containers:
      - name: device-plugin
        image: nvcr.io/nvidia/k8s-device-plugin:v0.17.1
        env:
        - {name: FAIL_ON_INIT_ERROR, value: "false"}
        resources:
          requests: {cpu: 100m, memory: 64Mi}
