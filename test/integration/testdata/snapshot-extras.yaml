# What a copy of a cluster must keep beyond the shapes of charts. Each "hunter2" and each address in 203.0.113.0/24 must stay out of a snapshot.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels: {pod-security.kubernetes.io/enforce: restricted}
  annotations: {example.com/contact: hunter2}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: high}
value: 1000
description: hunter2
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop, annotations: {example.com/token: hunter2}}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}, annotations: {example.com/token: hunter2}}
    spec:
      priorityClassName: high
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      volumes: [{name: token, secret: {secretName: hunter2}}]
      containers:
      - name: main
        image: hunter2
        args: [hunter2]
        env: [{name: PASSWORD, value: hunter2}]
        resources: {requests: {cpu: 200m}}
        securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: pods, namespace: shop}
spec: {hard: {pods: 20}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: logs, namespace: kube-system}
spec:
  selector: {matchLabels: {app: logs}}
  template:
    metadata: {labels: {app: logs}}
    spec:
      volumes: [{name: logs, hostPath: {path: /var/log/hunter2}}]
      containers: [{name: main, image: hunter2, command: [hunter2], lifecycle: {preStop: {exec: {command: [hunter2]}}}, resources: {requests: {cpu: 50m}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: backup, namespace: default}
spec:
  template:
    metadata: {labels: {app: backup}}
    spec:
      restartPolicy: Never
      containers: [{name: main, image: main, env: [{name: PASSWORD, value: hunter2}]}]
---
apiVersion: v1
kind: Pod
metadata: {name: pinned, namespace: default, labels: {app: pinned}}
spec:
  nodeName: app-a
  containers: [{name: main, image: main, ports: [{name: web, containerPort: 80, hostPort: 8080}]}]
  volumes:
  - {name: iscsi, iscsi: {targetPortal: 203.0.113.1, iqn: "iqn.2001-04.com.example:hunter2", lun: 1, chapAuthSession: true, secretRef: {name: hunter2}}}
  - {name: rbd, rbd: {monitors: [203.0.113.2], pool: hunter2, image: hunter2, user: hunter2}}
  - {name: fc, fc: {targetWWNs: [hunter2], lun: 1}}
  - {name: azure, azureDisk: {kind: Managed, diskName: hunter2, diskURI: /subscriptions/hunter2}}
  - {name: ebs, awsElasticBlockStore: {volumeID: vol-hunter2}}
  - {name: nfs, nfs: {server: 203.0.113.3, path: /hunter2}}
---
apiVersion: v1
kind: Pod
metadata:
  name: operated
  namespace: default
  labels: {app: operated}
  ownerReferences: [{apiVersion: example.com/v1, kind: Database, name: db, uid: db, controller: true}]
spec:
  containers: [{name: main, image: main}]
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: archive}
spec:
  claimRef: {namespace: monitoring, name: data-archive-0}
  capacity: {storage: 1}
  accessModes: [ReadWriteOnce]
  csi: {driver: lab, volumeHandle: hunter2, volumeAttributes: {key: hunter2}}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [b]}]}]}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: archive, namespace: monitoring, annotations: {bulkhead.dev/downtime: WithinBudget}}
spec:
  selector: {matchLabels: {app: archive}}
  template:
    metadata: {labels: {app: archive}}
    spec:
      containers: [{name: main, image: hunter2, resources: {requests: {cpu: 100m}}}]
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {storageClassName: "", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1}}}
