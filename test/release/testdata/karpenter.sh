before() {
  test "$(kubectl get nodes -o name | wc -l)" = 4
}

after() {
  timeout 15m bash -c 'until test "$(kubectl get nodes -o name | wc -l)" = 1; do sleep 5; done'
  kubectl get podmoves --namespace shop | grep Eviction
}
