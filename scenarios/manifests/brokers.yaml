# Pods as an operator makes them, each with its own name in a label. A ConfigMap stands in for the custom resource.
apiVersion: v1
kind: ConfigMap
metadata:
  name: broker
  namespace: logging
---
apiVersion: v1
kind: Pod
metadata:
  name: broker-0
  namespace: logging
  labels: {app: broker, example.com/pod-name: broker-0}
  ownerReferences:
  - {apiVersion: v1, kind: ConfigMap, name: broker, controller: true}
spec:
  containers:
  - name: main
    image: apache/kafka:4.1.0
    resources:
      requests: {cpu: 50m, memory: 32Mi}
---
apiVersion: v1
kind: Pod
metadata:
  name: broker-1
  namespace: logging
  labels: {app: broker, example.com/pod-name: broker-1}
  ownerReferences:
  - {apiVersion: v1, kind: ConfigMap, name: broker, controller: true}
spec:
  containers:
  - name: main
    image: apache/kafka:4.1.0
    resources:
      requests: {cpu: 50m, memory: 32Mi}
---
apiVersion: v1
kind: Pod
metadata:
  name: broker-2
  namespace: logging
  labels: {app: broker, example.com/pod-name: broker-2}
  ownerReferences:
  - {apiVersion: v1, kind: ConfigMap, name: broker, controller: true}
spec:
  containers:
  - name: main
    image: apache/kafka:4.1.0
    resources:
      requests: {cpu: 50m, memory: 32Mi}
