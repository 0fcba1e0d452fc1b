install() {
  helm install bulkhead oci://ghcr.io/bulkhead-scheduler/charts/bulkhead --version "$VERSION" --namespace bulkhead-system --create-namespace --wait
}

# This is the guide to adoption, without its wait of five minutes.
adopt() {
  kubectl bulkhead init --rebalance >policy.yaml
  install
  kubectl label namespace monitoring shop bulkhead.dev/admission=route
  sed 's/^    rebalance:$/&\n      after: 0s/' policy.yaml | kubectl apply -f -
  kubectl wait placementpolicy/cluster --for=condition=Settled --timeout=5m
}

# add_node NAME ZONE LABELS [TAINT]
add_node() {
  kubectl apply -f - <<<"
apiVersion: v1
kind: Node
metadata:
  name: $1
  labels: {$3, kubernetes.io/hostname: $1, topology.kubernetes.io/zone: $2, kubernetes.io/os: linux, kubernetes.io/arch: amd64}
spec: {taints: [${4:-}]}
status: {capacity: {cpu: 4, memory: 16Gi, pods: 110}}"
  kubectl wait "node/$1" --for=condition=Ready
}

# count NAMESPACE SELECTOR PREFIX prints how many of those pods are on nodes whose names have the prefix.
count() {
  kubectl get pods --namespace "$1" --selector "$2" -o jsonpath='{range .items[*]}{.spec.nodeName}{"\n"}{end}' | grep -c "^$3" || true
}
