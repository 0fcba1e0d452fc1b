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

- name: a fresh install with a standby and no policy is quiet
  interval: 1m
  input_series:
  - &always {series: 'leader_election_master_status{name="bulkhead-scheduler"}', values: 1x120}
  - {series: bulkhead_policy_generation, values: 0x120}
  - {series: bulkhead_policy_usable, values: 1x120}
  - &controller {series: 'bulkhead_controller_leader{pod="a"}', values: 1x120}
  - &standby {series: 'bulkhead_controller_leader{pod="b"}', values: 0x120}
  promql_expr_test:
  - {eval_time: 110m, expr: *firing, exp_samples: []}

- name: so is a healthy cluster, with an empty group and faults that are soon mended
  interval: 1m
  input_series:
  - *always
  - *controller
  - *standby
  - {series: 'bulkhead_controller_nodes{group="infra"}', values: 3x120}
  - {series: 'bulkhead_controller_running_pods{group="infra"}', values: 9x120}
  - {series: 'bulkhead_controller_pending_pods{group="infra"}', values: 0x50 1x5 0x65}
  - {series: 'bulkhead_controller_misplaced_pods{group="infra"}', values: 4x50 0x70}
  - {series: 'bulkhead_controller_overflowed_pods{group="infra"}', values: 0x20 2x40 0x60}
  - {series: 'bulkhead_controller_skewed_workloads{group="infra"}', values: 1x55 0x65}
  - {series: 'bulkhead_controller_moves_total{group="infra", outcome="Completed"}', values: 0+1x120}
  - {series: 'bulkhead_controller_moves_total{group="infra", outcome="Failed"}', values: 0x30 1x90}
  - {series: 'bulkhead_controller_nodes{group="gpu"}', values: 0x120}
  - {series: 'bulkhead_controller_running_pods{group="gpu"}', values: 0x120}
  - {series: 'bulkhead_controller_pending_pods{group="gpu"}', values: 0x120}
  promql_expr_test:
  - {eval_time: 55m, expr: *firing, exp_samples: []}
  - {eval_time: 110m, expr: *firing, exp_samples: []}

- name: each fault that lasts fires, whichever scheduler's pods have it
  interval: 1m
  input_series:
  - *always
  - *controller
  - {series: 'bulkhead_controller_nodes{group="infra"}', values: 0x120}
  - {series: 'bulkhead_controller_running_pods{group="infra"}', values: 2x120}
  - {series: 'bulkhead_controller_pending_pods{group="infra"}', values: 1x120}
  - {series: 'bulkhead_controller_misplaced_pods{group="infra"}', values: 1x120}
  - {series: 'bulkhead_controller_overflowed_pods{group="infra"}', values: 1x120}
  - {series: 'bulkhead_controller_off_split_pods{group="infra"}', values: 1x120}
  - {series: 'bulkhead_controller_skewed_workloads{group="infra"}', values: 1x120}
  - {series: 'bulkhead_controller_moves_total{group="infra", outcome="Failed"}', values: 0x60 0+1x60}
  promql_expr_test:
  - eval_time: 20m
    expr: *firing
    exp_samples: [{labels: '{alertname="BulkheadGroupHasNoNodes", group="infra"}', value: 1}, {labels: '{alertname="BulkheadGroupPodsPending", group="infra"}', value: 1}]
  - eval_time: 80m
    expr: *firing
    exp_samples:
    - {labels: '{alertname="BulkheadGroupHasNoNodes", group="infra"}', value: 1}
    - {labels: '{alertname="BulkheadGroupPodsPending", group="infra"}', value: 1}
    - {labels: '{alertname="BulkheadPodsMisplaced", group="infra"}', value: 1}
    - {labels: '{alertname="BulkheadPodsOverflowed", group="infra"}', value: 1}
    - {labels: '{alertname="BulkheadPodsOffSplit", group="infra"}', value: 1}
    - {labels: '{alertname="BulkheadWorkloadsSkewed", group="infra"}', value: 1}
    - {labels: '{alertname="BulkheadMovesFailing", group="infra"}', value: 1}

- name: the controller stops
  interval: 1m
  input_series:
  - *always
  - {series: bulkhead_controller_leader, values: 1x10 stale}
  promql_expr_test:
  - {eval_time: 15m, expr: *firing, exp_samples: []}
  - {eval_time: 25m, expr: *firing, exp_samples: [{labels: '{alertname="BulkheadControllerDown"}', value: 1}]}

- name: metrics.k8s.io falters, and later stops
  interval: 1m
  input_series:
  - *always
  - {series: bulkhead_usage_available, values: 1x5 0x5 1x10 0x30}
  promql_expr_test:
  - {eval_time: 20m, expr: *firing, exp_samples: []}
  - {eval_time: 45m, expr: *firing, exp_samples: [{labels: '{alertname="BulkheadUsageUnavailable"}', value: 1}]}

- name: the webhook is out of reach for a moment, and later for good
  interval: 1m
  input_series:
  - *always
  - {series: bulkhead_controller_webhook_reachable, values: 1x5 0x1 1x10 0x20}
  promql_expr_test:
  - {eval_time: 15m, expr: *firing, exp_samples: []}
  - {eval_time: 30m, expr: *firing, exp_samples: [{labels: '{alertname="BulkheadWebhookUnreachable"}', value: 1}]}
- name: nothing stamps pods for a moment, and later for good
  interval: 1m
  input_series:
  - *always
  - {series: bulkhead_controller_stamping, values: 1x5 0x1 1x10 0x20}
  promql_expr_test:
  - {eval_time: 15m, expr: *firing, exp_samples: []}
  - {eval_time: 30m, expr: *firing, exp_samples: [{labels: '{alertname="BulkheadNotStamping"}', value: 1}]}
