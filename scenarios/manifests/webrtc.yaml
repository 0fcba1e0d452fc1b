apiVersion: apps/v1
kind: Deployment
metadata:
  name: webrtc
  namespace: media
spec:
  replicas: 2
  selector:
    matchLabels: {app: webrtc}
  template:
    metadata:
      labels: {app: webrtc}
    spec:
      tolerations:
      - {key: node, value: webrtc, effect: NoSchedule}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - {key: node, operator: In, values: [webrtc]}
      containers:
      - name: webrtc
        image: coturn/coturn:4.7
        ports:
        - {name: turn, containerPort: 3478, protocol: UDP}
        resources:
          requests: {cpu: 500m, memory: 128Mi}
