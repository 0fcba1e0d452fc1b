apiVersion: v1
kind: ServiceAccount
metadata:
  name: metrics-server
  namespace: monitoring
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: monitoring:metrics-server
rules:
- {apiGroups: [""], resources: [nodes, pods], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [extension-apiserver-authentication], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [nodes/metrics], verbs: [get]}
- {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
- {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: monitoring:metrics-server
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "monitoring:metrics-server"}
subjects:
- {kind: ServiceAccount, name: metrics-server, namespace: monitoring}
---
apiVersion: v1
kind: Service
metadata:
  name: metrics-server
  namespace: monitoring
spec:
  selector: {app: metrics-server}
  ports:
  - {name: https, port: 443, targetPort: https}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: metrics-server
  namespace: monitoring
spec:
  replicas: 1
  selector:
    matchLabels: {app: metrics-server}
  template:
    metadata:
      labels: {app: metrics-server}
    spec:
      serviceAccountName: metrics-server
      volumes:
      - name: tmp
        emptyDir: {}
      containers:
      - name: metrics-server
        image: registry.k8s.io/metrics-server/metrics-server:v0.8.0
        args: [--cert-dir=/tmp, --secure-port=10250, --kubelet-preferred-address-types=InternalIP, --kubelet-insecure-tls]
        ports:
        - {name: https, containerPort: 10250}
        volumeMounts:
        - {name: tmp, mountPath: /tmp}
        resources:
          requests: {cpu: 100m, memory: 200Mi}
