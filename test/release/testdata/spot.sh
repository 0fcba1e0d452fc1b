before() {
  adopt
  add_node spot-a a 'pool: app, karpenter.sh/capacity-type: spot' '{key: spot, value: "true", effect: NoSchedule}'
  add_node spot-b b 'pool: app, karpenter.sh/capacity-type: spot' '{key: spot, value: "true", effect: NoSchedule}'
}

after() {
  test "$(count shop app=storefront spot)" = 6
  test "$(count shop app=storefront app)" = 4
}
