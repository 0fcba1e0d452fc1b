before() {
  adopt
  add_node gpu-a a 'pool: gpu' '{key: nvidia.com/gpu, value: present, effect: NoSchedule}'
}

after() {
  test "$(count ml app=trainer gpu)" = 1
  kubectl --namespace shop run intruder --image=main --overrides='{"spec": {"nodeName": "gpu-a"}}' 2>refusal || true
  grep 'spec.nodeName takes it past every scheduler' refusal
}
