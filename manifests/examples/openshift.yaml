# OpenShift with infrastructure nodes, labelled and tainted node-role.kubernetes.io/infra.
# They are labelled worker too, which does no harm: a node belongs to the first group that matches it.
#
# A default node selector, the cluster's or a project's, is added to every pod and would contradict the stamp. Clear it
# for the infra namespaces: oc annotate --overwrite namespace NAME openshift.io/node-selector=
apiVersion: bulkhead.dev/v1alpha1
kind: PlacementPolicy
metadata:
  name: cluster
spec:
  # On a compact cluster, whose control-plane nodes are also its workers, leave these out.
  exemptNodes:
  - {label: node-role.kubernetes.io/control-plane}
  - {label: node-role.kubernetes.io/master}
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
    pinnedPods: Anywhere
    spread: {nodes: Preferred, zones: Preferred}
  - name: app
    spread: {nodes: Preferred, zones: Preferred}
