# A custom resource, and the pod that its operator would create: there is no pod template to edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: probers.monitoring.example.com
spec:
  group: monitoring.example.com
  names: {kind: Prober, plural: probers}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema: {type: object}
---
apiVersion: monitoring.example.com/v1
kind: Prober
metadata:
  name: prober
  namespace: monitoring
---
apiVersion: v1
kind: Pod
metadata:
  name: prober
  namespace: monitoring
  labels: {app: prober}
  ownerReferences:
  - {apiVersion: monitoring.example.com/v1, kind: Prober, name: prober, controller: true}
spec:
  containers:
  - name: prober
    image: quay.io/prometheus/blackbox-exporter:v0.27.0
    resources:
      requests: {cpu: 100m, memory: 64Mi}
