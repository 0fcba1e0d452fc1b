{{- if include "bulkhead.holdsEvictions" . }}
{{- /* A selector cannot say "or", so each of these sets of namespaces has a webhook. Together they are View.IsProtected. */}}
{{- $notOff := dict "key" "bulkhead.dev/drains" "operator" "NotIn" "values" (list "off") }}
{{- $on := dict "key" "bulkhead.dev/drains" "operator" "In" "values" (list "on") }}
{{- $labelled := dict "key" "bulkhead.dev/admission" "operator" "In" "values" (list "stamp" "route") }}
{{- $unlabelled := dict "key" "bulkhead.dev/admission" "operator" "NotIn" "values" (list "stamp" "route") }}
{{- $system := dict "key" "kubernetes.io/metadata.name" "operator" "In" "values" (list "kube-system") }}
{{- $notSystem := dict "key" "kubernetes.io/metadata.name" "operator" "NotIn" "values" (list "kube-system") }}
{{- $selectors := dict "labelled" (list $labelled $notOff) "workloads" (list $unlabelled $notSystem $notOff) "kube-system" (list $unlabelled $system $on) }}
# The controller holds evictions in namespaces that lack the admission label; bulkhead-webhook covers the others.
# It writes the webhooks' matchConditions, which are false while the policy has no drains.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: bulkhead-drains
  {{- include "bulkhead.webhookAnnotations" . | nindent 2 }}
  labels:
    {{- include "bulkhead.labels" . | nindent 4 }}
webhooks:
{{- range $name, $selector := omit $selectors "labelled" }}
- name: {{ $name }}.evictions.bulkhead.dev
  {{- include "bulkhead.evictionWebhook" $ | nindent 2 }}
  namespaceSelector:
    matchExpressions:
    {{- toYaml $selector | nindent 4 }}
{{- end }}
---
# The controller gives new pods their preStop sleep. It writes the webhooks' matchConditions, which are false while
# the policy asks for no stop delay.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: bulkhead-stop-delay
  {{- include "bulkhead.webhookAnnotations" . | nindent 2 }}
  labels:
    {{- include "bulkhead.labels" . | nindent 4 }}
webhooks:
{{- range $name, $selector := $selectors }}
- name: {{ $name }}.stop-delay.bulkhead.dev
  {{- /* The API server may call a webhook twice for a pod. */}}
  {{- include "bulkhead.webhookClient" (dict "Release" $.Release "Values" $.Values "timeoutSeconds" 1) | nindent 2 }}
  # If the controller is down, pods are created without a delay.
  failurePolicy: Ignore
  sideEffects: None
  # A later mutation may inject a sidecar.
  reinvocationPolicy: IfNeeded
  namespaceSelector:
    matchExpressions:
    {{- toYaml $selector | nindent 4 }}
  rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods], scope: Namespaced}
{{- end }}
{{- end }}
