# Unit tests of the chart's alert rules, for `promtool test rules`. Samples are a minute apart.
rule_files: [../../manifests/chart/files/alerts.yaml]
tests:
- name: a takeover is quiet, and no leader or no replica is not
  interval: 1m
  input_series:
  - {series: 'leader_election_master_status{name="bulkhead-scheduler", pod="a"}', values: 1x4 0x20 stale}
  - {series: 'leader_election_master_status{name="bulkhead-scheduler", pod="b"}', values: 0x5 1x9 0x9 stale}
  - {series: 'leader_election_master_status{name="kube-scheduler"}', values: 1x40}
  promql_expr_test:
  - {eval_time: 5m, expr: &firing 'count by (alertname, group) (ALERTS{alertstate="firing"})', exp_samples: []}
  - {eval_time: 15m, expr: *firing, exp_samples: []}
  - {eval_time: 19m, expr: *firing, exp_samples: [{labels: '{alertname="BulkheadNoLeader"}', value: 1}]}
  - {eval_time: 35m, expr: *firing, exp_samples: [{labels: '{alertname="BulkheadNoLeader"}', value: 1}]}

- name: only a group whose pods stay Pending fires, once for both replicas
  interval: 1m
  input_series:
  - &leader {series: 'leader_election_master_status{name="bulkhead-scheduler"}', values: 1x40}
  - {series: 'bulkhead_group_pending_pods{group="infra", pod="a"}', values: 2x40}
  - {series: 'bulkhead_group_pending_pods{group="infra", pod="b"}', values: 2x40}
  - {series: 'bulkhead_group_pending_pods{group="app", pod="a"}', values: 9x10 0x30}
  promql_expr_test:
  - {eval_time: 14m, expr: *firing, exp_samples: []}
  - {eval_time: 16m, expr: *firing, exp_samples: [{labels: '{alertname="BulkheadGroupPodsPending", group="infra"}', value: 1}]}

- name: the policy is deleted, and later replaced by one that cannot be used
  interval: 1m
  input_series:
  - *leader
  - {series: bulkhead_policy_generation, values: 3x9 0x29}
  - {series: bulkhead_policy_usable, values: 1x19 0x19}
  promql_expr_test:
  - {eval_time: 9m, expr: *firing, exp_samples: []}
  - {eval_time: 16m, expr: *firing, exp_samples: [{labels: '{alertname="BulkheadNoPolicy"}', value: 1}]}
  - {eval_time: 26m, expr: *firing, exp_samples: [{labels: '{alertname="BulkheadPolicyUnusable"}', value: 1}]}
