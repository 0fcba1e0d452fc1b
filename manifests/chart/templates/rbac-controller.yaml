{{- if (.Values.controller).enabled }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: bulkhead-controller
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "bulkhead.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bulkhead-controller
  labels:
    {{- include "bulkhead.labels" . | nindent 4 }}
rules:
- apiGroups: [bulkhead.dev]
  resources: [placementpolicies]
  verbs: [list, watch]
- apiGroups: [bulkhead.dev]
  resources: [placementpolicies/status]
  verbs: [update]
# What the planner reads.
- apiGroups: [""]
  resources: [namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods]
  verbs: [list, watch]
- apiGroups: [apps]
  resources: [daemonsets, deployments, replicasets, statefulsets]
  verbs: [list, watch]
- apiGroups: [node.k8s.io]
  resources: [runtimeclasses]
  verbs: [list, watch]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list, watch]
- apiGroups: [scheduling.k8s.io]
  resources: [priorityclasses]
  verbs: [list, watch]
- apiGroups: [storage.k8s.io]
  resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
  verbs: [list, watch]
{{- if .Values.controller.moves }}
# Moves. The admission policy below limits the patches.
- apiGroups: [""]
  resources: [pods]
  verbs: [patch{{ if .Values.controller.ownerReferencesNeedDelete }}, delete{{ end }}]
- apiGroups: [""]
  resources: [pods/eviction]
  verbs: [create]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create, patch]
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: bulkhead-controller
  labels:
    {{- include "bulkhead.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: bulkhead-controller}
subjects:
- {kind: ServiceAccount, name: bulkhead-controller, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: bulkhead-controller
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "bulkhead.labels" . | nindent 4 }}
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [bulkhead-controller]
  verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: bulkhead-controller
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "bulkhead.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: bulkhead-controller}
subjects:
- {kind: ServiceAccount, name: bulkhead-controller, namespace: {{ .Release.Namespace | quote }}}
{{- if .Values.controller.moves }}
---
# RBAC cannot say which fields a patch may change. This can: an image, say, is out of the controller's reach.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: bulkhead-controller
  labels:
    {{- include "bulkhead.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    objectSelector: {}
    namespaceSelector: {}
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE{{ if .Values.controller.ownerReferencesNeedDelete }}, DELETE{{ end }}], resources: [pods], scope: Namespaced}
  matchConditions:
  - name: controller
    expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:bulkhead-controller'
  variables:
  - name: both
    expression: "[object.metadata, oldObject.metadata]"
  - name: otherLabels
    expression: |-
      variables.both.map(m, m.?labels.orValue({}).transformMap(key, value, !(key in ['pod-template-hash', 'bulkhead.dev/moving']), value))
  - name: otherAnnotations
    expression: |-
      variables.both.map(m, m.?annotations.orValue({}).transformMap(key, value,
        !(key in ['bulkhead.dev/move', 'bulkhead.dev/move-backoff', 'bulkhead.dev/deletion-cost', 'controller.kubernetes.io/pod-deletion-cost']), value))
  - name: otherOwners
    expression: |-
      variables.both.map(m, m.?ownerReferences.orValue([]).filter(owner, owner.kind != 'Deployment' || owner.?controller.orValue(false)))
  validations:
  - expression: >-
      request.operation == 'UPDATE' && object.spec == oldObject.spec &&
      object.metadata.?finalizers.orValue([]) == oldObject.metadata.?finalizers.orValue([]) &&
      variables.otherLabels[0] == variables.otherLabels[1] && variables.otherAnnotations[0] == variables.otherAnnotations[1] &&
      variables.otherOwners[0] == variables.otherOwners[1]
    reason: Forbidden
    message: bulkhead-controller may change only the labels, annotations and owner reference of a move
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: bulkhead-controller
  labels:
    {{- include "bulkhead.labels" . | nindent 4 }}
spec:
  policyName: bulkhead-controller
  validationActions: [Deny]
{{- end }}
{{- end }}
