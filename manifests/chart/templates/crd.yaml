{{- /*
A template, not a file under crds/, so that it upgrades with the chart. It carries helm.sh/resource-policy: keep and
none of our labels, so that neither `helm uninstall` nor `kubectl delete --selector` takes the user's policy with it.
*/ -}}
{{ .Files.Get "files/bulkhead.dev_placementpolicies.yaml" | trimPrefix "---\n" }}
---
{{- /* PodMoves are only records, so their CRD goes with the chart. */}}
{{ .Files.Get "files/bulkhead.dev_podmoves.yaml" | trimPrefix "---\n" }}
