#!/usr/bin/env bash
# Usage: render.sh CHART DIRECTORY. Writes install.yaml and stamp-webhook.yaml, for installing without Helm.
# The Makefile sets HELM and KUBERNETES.
set -euo pipefail

chart=$1 dir=$2
render() {
  local file=$dir/$1
  shift
  "$HELM" template bulkhead "$chart" --namespace bulkhead-system --kube-version "$KUBERNETES" "$@" >"$file.new"
  mv "$file.new" "$file"
}
render install.yaml --set renderNamespace=true --no-hooks --api-versions admissionregistration.k8s.io/v1/MutatingAdmissionPolicy
render stamp-webhook.yaml --set admission.stampWith=Webhook --show-only templates/webhook-stamp.yaml
