# OpenShift with infrastructure nodes, labelled and tainted node-role.kubernetes.io/infra.
# They are labelled worker too, which does no harm: a node belongs to the first group that matches it.
apiVersion: bulkhead.dev/v1alpha1
kind: PlacementPolicy
metadata:
  name: cluster
spec:
  groups:
  - name: infra
    nodes:
    - {label: node-role.kubernetes.io/infra}
    pods:
    - namespaces:
      - bulkhead-system
      - openshift-gitops
      - openshift-ingress
      - openshift-logging
      - openshift-user-workload-monitoring
    tolerations:
    - {key: node-role.kubernetes.io/infra, operator: Exists}
    spread: {nodes: Preferred, zones: Preferred}
  - name: app
    spread: {nodes: Preferred, zones: Preferred}
