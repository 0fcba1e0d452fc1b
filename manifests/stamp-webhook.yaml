---
# Source: bulkhead/templates/webhook-stamp.yaml
# The controller stamps new pods, in place of the MutatingAdmissionPolicy that Kubernetes serves from 1.36.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: bulkhead-stamp
  annotations:
    # AKS's admissions enforcer would rewrite the namespaceSelector, which takes kube-system out and makes helm upgrade fail.
    admissions.enforcer/disabled: "true"
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
webhooks:
- name: stamp.bulkhead.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service: {name: bulkhead-webhook, namespace: "bulkhead-system"}
  timeoutSeconds: 3
  failurePolicy: Ignore
  sideEffects: None
  # A later mutation may replace the stamp, or change the labels that it was given for.
  reinvocationPolicy: IfNeeded
  namespaceSelector:
    matchExpressions:
    - {key: bulkhead.dev/admission, operator: In, values: [stamp, route]}
  rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods], scope: Namespaced}
  # Under failurePolicy: Fail, a controller that is down must not keep its own pods or a node's agents from starting.
  matchConditions:
  - name: not-bulkhead
    expression: >-
      request.namespace != 'bulkhead-system' ||
      !(object.metadata.?labels[?'app.kubernetes.io/name'].orValue('') in ['bulkhead', 'bulkhead-controller'])
  - name: not-an-agent
    expression: "!object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'DaemonSet' && owner.?controller.orValue(false))"
  - name: not-a-static-pod
    expression: "!('kubernetes.io/config.mirror' in object.metadata.?annotations.orValue({}))"


