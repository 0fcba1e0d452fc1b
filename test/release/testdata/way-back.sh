before() { adopt; }

after() {
  kubectl --namespace monitoring rollout restart deployment/grafana
  kubectl --namespace monitoring rollout status deployment/grafana --timeout=2m
  test "$(count monitoring app=grafana app)" = 1
  test -z "$(kubectl get crds,mutatingadmissionpolicies,validatingadmissionpolicies,mutatingwebhookconfigurations,validatingwebhookconfigurations -o name)"
}
