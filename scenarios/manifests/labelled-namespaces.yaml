# DNS is only stamped, so that it does not depend on Bulkhead. The others' pods also go to Bulkhead.
apiVersion: v1
kind: Namespace
metadata:
  name: dns
  labels: {bulkhead.dev/admission: stamp}
---
apiVersion: v1
kind: Namespace
metadata:
  name: logging
  labels: {bulkhead.dev/admission: route}
---
apiVersion: v1
kind: Namespace
metadata:
  name: monitoring
  labels: {bulkhead.dev/admission: route}
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels: {bulkhead.dev/admission: route}
