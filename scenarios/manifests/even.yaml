# The same workload in a routed namespace and in a stamped one. Its own spread counts tainted nodes too.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: even
  namespace: shop
spec:
  replicas: 6
  selector:
    matchLabels: {app: even}
  template:
    metadata:
      labels: {app: even}
    spec:
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: DoNotSchedule
        labelSelector:
          matchLabels: {app: even}
      containers:
      - name: even
        image: nginx:1.29
        resources:
          requests: {cpu: 50m, memory: 32Mi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: even
  namespace: dns
spec:
  replicas: 6
  selector:
    matchLabels: {app: even}
  template:
    metadata:
      labels: {app: even}
    spec:
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: DoNotSchedule
        labelSelector:
          matchLabels: {app: even}
      containers:
      - name: even
        image: nginx:1.29
        resources:
          requests: {cpu: 50m, memory: 32Mi}
