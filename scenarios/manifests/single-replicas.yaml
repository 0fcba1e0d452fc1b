# Eight services of one replica each. They have scratch space, and no PodDisruptionBudget.
apiVersion: apps/v1
kind: Deployment
metadata: {name: cart, namespace: shop}
spec:
  replicas: 1
  selector:
    matchLabels: {app: cart}
  template:
    metadata:
      labels: {app: cart, tier: single}
      annotations: {lab.bulkhead.dev/ready-after: 5s, lab.bulkhead.dev/stop-after: 1s}
    spec:
      volumes: [{name: scratch, emptyDir: {}}]
      containers:
      - {name: main, image: registry.k8s.io/pause:3.10, resources: {requests: {cpu: 150m}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: catalog, namespace: shop}
spec:
  replicas: 1
  selector:
    matchLabels: {app: catalog}
  template:
    metadata:
      labels: {app: catalog, tier: single}
      annotations: {lab.bulkhead.dev/ready-after: 5s, lab.bulkhead.dev/stop-after: 1s}
    spec:
      volumes: [{name: scratch, emptyDir: {}}]
      containers:
      - {name: main, image: registry.k8s.io/pause:3.10, resources: {requests: {cpu: 150m}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: checkout, namespace: shop}
spec:
  replicas: 1
  selector:
    matchLabels: {app: checkout}
  template:
    metadata:
      labels: {app: checkout, tier: single}
      annotations: {lab.bulkhead.dev/ready-after: 5s, lab.bulkhead.dev/stop-after: 1s}
    spec:
      volumes: [{name: scratch, emptyDir: {}}]
      containers:
      - {name: main, image: registry.k8s.io/pause:3.10, resources: {requests: {cpu: 150m}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: email, namespace: shop}
spec:
  replicas: 1
  selector:
    matchLabels: {app: email}
  template:
    metadata:
      labels: {app: email, tier: single}
      annotations: {lab.bulkhead.dev/ready-after: 5s, lab.bulkhead.dev/stop-after: 1s}
    spec:
      volumes: [{name: scratch, emptyDir: {}}]
      containers:
      - {name: main, image: registry.k8s.io/pause:3.10, resources: {requests: {cpu: 150m}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: invoices, namespace: shop}
spec:
  replicas: 1
  selector:
    matchLabels: {app: invoices}
  template:
    metadata:
      labels: {app: invoices, tier: single}
      annotations: {lab.bulkhead.dev/ready-after: 5s, lab.bulkhead.dev/stop-after: 1s}
    spec:
      volumes: [{name: scratch, emptyDir: {}}]
      containers:
      - {name: main, image: registry.k8s.io/pause:3.10, resources: {requests: {cpu: 150m}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: payments, namespace: shop}
spec:
  replicas: 1
  selector:
    matchLabels: {app: payments}
  template:
    metadata:
      labels: {app: payments, tier: single}
      annotations: {lab.bulkhead.dev/ready-after: 5s, lab.bulkhead.dev/stop-after: 1s}
    spec:
      volumes: [{name: scratch, emptyDir: {}}]
      containers:
      - {name: main, image: registry.k8s.io/pause:3.10, resources: {requests: {cpu: 150m}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: reviews, namespace: shop}
spec:
  replicas: 1
  selector:
    matchLabels: {app: reviews}
  template:
    metadata:
      labels: {app: reviews, tier: single}
      annotations: {lab.bulkhead.dev/ready-after: 5s, lab.bulkhead.dev/stop-after: 1s}
    spec:
      volumes: [{name: scratch, emptyDir: {}}]
      containers:
      - {name: main, image: registry.k8s.io/pause:3.10, resources: {requests: {cpu: 150m}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shipping, namespace: shop}
spec:
  replicas: 1
  selector:
    matchLabels: {app: shipping}
  template:
    metadata:
      labels: {app: shipping, tier: single}
      annotations: {lab.bulkhead.dev/ready-after: 5s, lab.bulkhead.dev/stop-after: 1s}
    spec:
      volumes: [{name: scratch, emptyDir: {}}]
      containers:
      - {name: main, image: registry.k8s.io/pause:3.10, resources: {requests: {cpu: 150m}}}
