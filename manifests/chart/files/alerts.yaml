groups:
- name: bulkhead
  rules:
  - alert: BulkheadNoLeader
    expr: absent(leader_election_master_status{name="bulkhead-scheduler"} == 1)
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: No Bulkhead replica is leading.
      description: Pods that name the scheduler bulkhead stay Pending. Check the pods of the bulkhead-scheduler Deployment, and their logs.
  - alert: BulkheadGroupPodsPending
    expr: max by (group) (bulkhead_group_pending_pods) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Group {{ $labels.group }} has had Pending pods for 15 minutes.
      description: Run `kubectl bulkhead status` for the group's room, and `kubectl bulkhead why POD` for one pod.
  - alert: BulkheadNoPolicy
    expr: max(bulkhead_policy_generation) == 0 unless min(bulkhead_policy_usable) == 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: Bulkhead has no PlacementPolicy in force.
      description: Nothing keeps the groups apart. Apply the PlacementPolicy named cluster.
  - alert: BulkheadPolicyUnusable
    expr: min(bulkhead_policy_usable) == 0
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: Bulkhead cannot use the stored PlacementPolicy.
      description: The scheduler's log names the field. Correct the policy, or upgrade Bulkhead to a release that knows the field.
