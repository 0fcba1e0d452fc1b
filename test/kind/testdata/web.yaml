# One replica and three, each behind a Service and under a budget. Plain eviction can never move the single one under its budget.
apiVersion: v1
kind: List
items:
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: single}
  spec:
    replicas: 1
    selector: {matchLabels: {app: single}}
    template:
      metadata: {labels: {app: single}}
      spec: &server
        containers:
        - name: web
          image: bulkhead-web:test
          readinessProbe: {httpGet: {port: 8080}, periodSeconds: 1, timeoutSeconds: 5}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: triple}
  spec:
    replicas: 3
    selector: {matchLabels: {app: triple}}
    template:
      metadata: {labels: {app: triple}}
      spec: *server
- {apiVersion: v1, kind: Service, metadata: {name: single}, spec: {selector: {app: single}, ports: [{port: 8080}]}}
- {apiVersion: v1, kind: Service, metadata: {name: triple}, spec: {selector: {app: triple}, ports: [{port: 8080}]}}
- {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: single}, spec: {minAvailable: 1, selector: {matchLabels: {app: single}}}}
- {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: triple}, spec: {minAvailable: 2, selector: {matchLabels: {app: triple}}}}
