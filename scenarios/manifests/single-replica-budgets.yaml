# What a team adds to single-replicas.yaml so that an autoscaler never takes a service down.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: cart, namespace: shop}
spec:
  minAvailable: 1
  selector:
    matchLabels: {app: cart}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: catalog, namespace: shop}
spec:
  minAvailable: 1
  selector:
    matchLabels: {app: catalog}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: checkout, namespace: shop}
spec:
  minAvailable: 1
  selector:
    matchLabels: {app: checkout}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: email, namespace: shop}
spec:
  minAvailable: 1
  selector:
    matchLabels: {app: email}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: invoices, namespace: shop}
spec:
  minAvailable: 1
  selector:
    matchLabels: {app: invoices}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: payments, namespace: shop}
spec:
  minAvailable: 1
  selector:
    matchLabels: {app: payments}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: reviews, namespace: shop}
spec:
  minAvailable: 1
  selector:
    matchLabels: {app: reviews}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: shipping, namespace: shop}
spec:
  minAvailable: 1
  selector:
    matchLabels: {app: shipping}
