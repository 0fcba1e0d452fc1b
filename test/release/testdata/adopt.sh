before() { :; }

after() {
  test "$(count monitoring 'app in (grafana, alert-router)' infra)" = 3
  test "$(count monitoring app=prometheus app)" = 1
}
