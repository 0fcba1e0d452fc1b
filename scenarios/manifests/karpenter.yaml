# The place of Karpenter's own pods. The Karpenter that acts in the lab runs beside the cluster.
apiVersion: v1
kind: Namespace
metadata:
  name: karpenter
  labels: {bulkhead.dev/admission: route}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: karpenter
  namespace: karpenter
spec:
  replicas: 2
  selector:
    matchLabels: {app: karpenter}
  template:
    metadata:
      labels: {app: karpenter}
    spec:
      tolerations:
      - {key: dedicated, value: infra, effect: NoSchedule}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - {key: karpenter.sh/nodepool, operator: DoesNotExist}
      containers:
      - name: karpenter
        image: public.ecr.aws/karpenter/controller:1.14.1
        resources:
          requests: {cpu: 200m, memory: 256Mi}
