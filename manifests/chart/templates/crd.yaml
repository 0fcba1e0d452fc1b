{{- /*
A template, not a file under crds/, so that it upgrades with the chart. Its annotations keep Helm and Argo CD from
deleting it, and it has none of our labels, for `kubectl delete --selector`. Deleting it would delete the user's policy.
*/ -}}
{{ .Files.Get "files/bulkhead.dev_placementpolicies.yaml" | trimPrefix "---\n" }}
---
{{- /* PodMoves are only records, so their CRD goes with the chart. */}}
{{ .Files.Get "files/bulkhead.dev_podmoves.yaml" | trimPrefix "---\n" }}
