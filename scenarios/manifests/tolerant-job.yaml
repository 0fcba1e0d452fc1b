# Its toleration is wider than that of the group infra.
apiVersion: batch/v1
kind: Job
metadata:
  name: report
  namespace: monitoring
spec:
  ttlSecondsAfterFinished: 0
  template:
    metadata:
      labels: {app: report}
    spec:
      restartPolicy: Never
      tolerations: [{key: dedicated, operator: Exists}]
      containers:
      - name: report
        image: busybox:1.37
        resources:
          requests: {cpu: 100m}
