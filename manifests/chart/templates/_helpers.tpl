{{/* Objects have fixed names: a cluster has one scheduler named bulkhead, so it has one release. */}}

{{- define "bulkhead.selector" -}}
app.kubernetes.io/name: bulkhead
{{- end }}

{{- define "bulkhead.labels" -}}
{{ include "bulkhead.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{- define "bulkhead.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end }}
{{- end }}

{{- define "bulkhead.config" -}}
{{- $lease := dict "leaderElect" true "resourceName" "bulkhead-scheduler" "resourceNamespace" .Release.Namespace }}
{{- $fixed := dict "apiVersion" "kubescheduler.config.k8s.io/v1" "kind" "KubeSchedulerConfiguration" "leaderElection" $lease }}
{{- mergeOverwrite (deepCopy .Values.config) $fixed | toYaml }}
{{- end }}

{{/* Not empty if the admission policy is to be installed. */}}
{{- define "bulkhead.admits" -}}
{{- if and .Values.admission.enabled (.Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy") }}true{{ end }}
{{- end }}

{{/* Not empty if the controller is to serve the eviction webhook. */}}
{{- define "bulkhead.holdsEvictions" -}}
{{- if and (.Values.controller).enabled (.Values.controller).moves ((.Values.controller).webhook).enabled }}true{{ end }}
{{- end }}

{{/* What the controller's webhooks share. */}}
{{- define "bulkhead.webhook" -}}
admissionReviewVersions: [v1]
clientConfig:
  service: {name: bulkhead-webhook, namespace: {{ .Release.Namespace | quote }}}
  {{- with .Values.controller.webhook.caBundle }}
  caBundle: {{ . | quote }}
  {{- end }}
# If the controller is down or slow, requests go ahead as they would without it.
failurePolicy: Ignore
timeoutSeconds: 3
sideEffects: NoneOnDryRun
{{- end }}

{{/* Spreads the replicas that have a name label. Soft, so that they also run where there is one node to take them. */}}
{{- define "bulkhead.spread" -}}
topologySpreadConstraints:
{{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
- topologyKey: {{ . }}
  maxSkew: 1
  whenUnsatisfiable: ScheduleAnyway
  matchLabelKeys: [pod-template-hash]
  labelSelector:
    matchLabels: {app.kubernetes.io/name: {{ $ }}}
{{- end }}
{{- end }}

{{/* What the pod specs of the scheduler and the controller share. */}}
{{- define "bulkhead.podSpec" -}}
# Bulkhead cannot place the pods that would start it.
schedulerName: default-scheduler
{{- $nodeSelector := dict "kubernetes.io/os" "linux" }}
{{- with .Values.image.architecture }}
{{- $_ := set $nodeSelector "kubernetes.io/arch" . }}
{{- end }}
nodeSelector:
  {{- mergeOverwrite $nodeSelector (.Values.nodeSelector | default dict) | toYaml | nindent 2 }}
{{- range $field, $value := pick .Values "affinity" "imagePullSecrets" "priorityClassName" "tolerations" }}
{{- if $value }}
{{- dict $field $value | toYaml | nindent 0 }}
{{- end }}
{{- end }}
# The image names its user by number, so a platform that assigns user IDs is free to.
securityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "bulkhead.container" -}}
image: {{ include "bulkhead.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
terminationMessagePolicy: FallbackToLogsOnError
{{- end }}

{{/* A container's resources. Under a memory limit, Go collects more often as the heap nears it. */}}
{{- define "bulkhead.resources" -}}
resources:
  {{- toYaml . | nindent 2 }}
{{- if dig "limits" "memory" "" (. | default dict) }}
env:
- name: GOMEMLIMIT
  valueFrom: {resourceFieldRef: {resource: limits.memory}}
{{- end }}
{{- end }}
