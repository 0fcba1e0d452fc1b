# Monitoring and a shop, with no placement rules of their own.
apiVersion: apps/v1
kind: Deployment
metadata: {name: grafana, namespace: monitoring}
spec:
  replicas: 1
  selector:
    matchLabels: {app: grafana}
  template:
    metadata:
      labels: {app: grafana}
      annotations: {lab.bulkhead.dev/ready-after: 2s}
    spec:
      containers:
      - {name: main, image: registry.k8s.io/pause:3.10, resources: {requests: {cpu: 200m, memory: 128Mi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: alert-router, namespace: monitoring}
spec:
  replicas: 2
  selector:
    matchLabels: {app: alert-router}
  template:
    metadata:
      labels: {app: alert-router}
      annotations: {lab.bulkhead.dev/ready-after: 2s}
    spec:
      containers:
      - {name: main, image: registry.k8s.io/pause:3.10, resources: {requests: {cpu: 100m, memory: 128Mi}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: prometheus, namespace: monitoring}
spec:
  replicas: 1
  selector:
    matchLabels: {app: prometheus}
  template:
    metadata:
      labels: {app: prometheus}
      annotations: {lab.bulkhead.dev/ready-after: 2s}
    spec:
      containers:
      - {name: main, image: registry.k8s.io/pause:3.10, resources: {requests: {cpu: 500m, memory: 128Mi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cart, namespace: shop}
spec:
  replicas: 1
  selector:
    matchLabels: {app: cart}
  template:
    metadata:
      labels: {app: cart}
      annotations: {lab.bulkhead.dev/ready-after: 2s}
    spec:
      containers:
      - {name: main, image: registry.k8s.io/pause:3.10, resources: {requests: {cpu: 200m, memory: 128Mi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: storefront, namespace: shop}
spec:
  replicas: 4
  selector:
    matchLabels: {app: storefront}
  template:
    metadata:
      labels: {app: storefront}
      annotations: {lab.bulkhead.dev/ready-after: 2s}
    spec:
      containers:
      - {name: main, image: registry.k8s.io/pause:3.10, resources: {requests: {cpu: 100m, memory: 128Mi}}}
