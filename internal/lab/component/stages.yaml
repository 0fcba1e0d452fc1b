# What the lab's kubelets do, besides kwok's own stage that starts a pod.

# A new node becomes Ready, once. Conditions and resources that it was given stay as they are.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: node-start}
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
    - {key: .status.phase, operator: NotIn, values: [Running]}
  next:
    statusTemplate: |
      {{ $now := Now }}
      {{ $given := dict }}
      {{ range .status.conditions }}{{ $_ := set $given .type true }}{{ end }}
      phase: Running
      conditions:
      {{ range NodeConditions }}
      {{ if or (eq .type "Ready") (not (hasKey $given .type)) }}
      - type: {{ .type | Quote }}
        status: {{ .status | Quote }}
        reason: {{ .reason | Quote }}
        message: {{ .message | Quote }}
        lastHeartbeatTime: {{ $now | Quote }}
        lastTransitionTime: {{ $now | Quote }}
      {{ end }}
      {{ end }}
      {{ $resources := or .status.allocatable (dict "cpu" "32" "memory" "128Gi") }}
      allocatable: {{ merge (dict) $resources (dict "pods" "110") | toJson }}
      capacity: {{ merge (dict) (or .status.capacity $resources) (dict "pods" "110") | toJson }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-finish}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
    - {key: .status.phase, operator: In, values: [Running]}
    - {key: '.metadata.annotations["lab.bulkhead.dev/finish-after"]', operator: Exists}
  delay:
    durationFrom: {expressionFrom: '.metadata.annotations["lab.bulkhead.dev/finish-after"]'}
  next:
    statusTemplate: |
      {{ $now := Now }}
      phase: Succeeded
      conditions:
      - {type: Ready, status: "False", reason: PodCompleted, lastTransitionTime: {{ $now | Quote }}}
      - {type: ContainersReady, status: "False", reason: PodCompleted, lastTransitionTime: {{ $now | Quote }}}
      containerStatuses:
      {{ range .spec.containers }}
      - name: {{ .name | Quote }}
        image: {{ .image | Quote }}
        ready: false
        restartCount: 0
        state:
          terminated: {exitCode: 0, reason: Completed, finishedAt: {{ $now | Quote }}}
      {{ end }}
---
# kwok deletes by name. Leaving out pods whose grace period is already 0 keeps the echo of our own
# deletion from hitting a successor of the same name.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-stop}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: '(.metadata.deletionGracePeriodSeconds // 0) > 0 | tostring', operator: In, values: ["true"]}
  delay:
    durationFrom: {expressionFrom: '.metadata.annotations["lab.bulkhead.dev/stop-after"] // "0s"'}
  next:
    delete: true
