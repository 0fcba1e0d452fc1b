before() { :; }

after() {
  test "$(count monitoring app=grafana infra)" = 1
  grep -q '<html' report.html
}
