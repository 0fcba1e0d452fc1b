apiVersion: batch/v1
kind: Job
metadata:
  name: compaction
  namespace: logging
spec:
  completions: 3
  parallelism: 3
  completionMode: Indexed
  template:
    metadata:
      labels: {app: compaction}
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 1
      containers:
      - name: compaction
        image: busybox:1.37
        command: [sleep, infinity]
        resources:
          requests: {cpu: 100m, memory: 32Mi}
