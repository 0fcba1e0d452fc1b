# The nodes of `make kind-up`: an infra and an app worker in each of three zones.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes:
- role: control-plane
- {role: worker, labels: {pool: infra, topology.kubernetes.io/zone: a}}
- {role: worker, labels: {pool: infra, topology.kubernetes.io/zone: b}}
- {role: worker, labels: {pool: infra, topology.kubernetes.io/zone: c}}
- {role: worker, labels: {pool: app, topology.kubernetes.io/zone: a}}
- {role: worker, labels: {pool: app, topology.kubernetes.io/zone: b}}
- {role: worker, labels: {pool: app, topology.kubernetes.io/zone: c}}
