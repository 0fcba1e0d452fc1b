before() {
  adopt
  add_node new-a a 'pool: app, nodepool: app-v2'
  add_node new-b b 'pool: app, nodepool: app-v2'
}

after() {
  test "$(count shop app new)" = 5
}
