# Each way of saying "leave me alone", and one workload that has data on disk and waives it.
apiVersion: apps/v1
kind: Deployment
metadata: {name: autoscaler, namespace: logging}
spec:
  replicas: 1
  selector:
    matchLabels: {app: autoscaler}
  template:
    metadata:
      labels: {app: autoscaler}
      annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}
    spec:
      containers:
      - {name: main, image: registry.k8s.io/pause:3.10, resources: {requests: {cpu: 10m}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: karpenter, namespace: logging}
spec:
  replicas: 1
  selector:
    matchLabels: {app: karpenter}
  template:
    metadata:
      labels: {app: karpenter}
      annotations: {karpenter.sh/do-not-disrupt: "true"}
    spec:
      containers:
      - {name: main, image: registry.k8s.io/pause:3.10, resources: {requests: {cpu: 10m}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: descheduler, namespace: logging}
spec:
  replicas: 1
  selector:
    matchLabels: {app: descheduler}
  template:
    metadata:
      labels: {app: descheduler}
      annotations: {descheduler.alpha.kubernetes.io/prefer-no-eviction: "true"}
    spec:
      containers:
      - {name: main, image: registry.k8s.io/pause:3.10, resources: {requests: {cpu: 10m}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: budget, namespace: logging}
spec:
  replicas: 1
  selector:
    matchLabels: {app: budget}
  template:
    metadata:
      labels: {app: budget}
    spec:
      containers:
      - {name: main, image: registry.k8s.io/pause:3.10, resources: {requests: {cpu: 10m}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: budget, namespace: logging}
spec:
  maxUnavailable: 0
  selector:
    matchLabels: {app: budget}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: scratch, namespace: logging}
spec:
  replicas: 1
  selector:
    matchLabels: {app: scratch}
  template:
    metadata:
      labels: {app: scratch}
    spec:
      volumes: [{name: data, emptyDir: {}}]
      containers:
      - {name: main, image: registry.k8s.io/pause:3.10, resources: {requests: {cpu: 10m}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: host, namespace: logging}
spec:
  replicas: 1
  selector:
    matchLabels: {app: host}
  template:
    metadata:
      labels: {app: host}
    spec:
      volumes: [{name: data, hostPath: {path: /tmp}}]
      containers:
      - {name: main, image: registry.k8s.io/pause:3.10, resources: {requests: {cpu: 10m}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: recreate, namespace: logging}
spec:
  replicas: 1
  selector:
    matchLabels: {app: recreate}
  template:
    metadata:
      labels: {app: recreate}
    spec:
      containers:
      - {name: main, image: registry.k8s.io/pause:3.10, resources: {requests: {cpu: 10m}}}
  strategy: {type: Recreate}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: willing, namespace: logging}
spec:
  replicas: 1
  selector:
    matchLabels: {app: willing}
  template:
    metadata:
      labels: {app: willing}
      annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "true"}
    spec:
      volumes: [{name: data, emptyDir: {}}]
      containers:
      - {name: main, image: registry.k8s.io/pause:3.10, resources: {requests: {cpu: 10m}}}
