apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: admission-aks
spec:
  description: Under PodTolerationRestriction, as on AKS, a stamped pod can still be updated, so a Job ends.
  requires: [PodTolerationRestriction]
  policyFile: policies/tainted-infra.yaml
  nodes:
  - {name: infra, labels: {pool: infra}, taints: ["dedicated=infra:NoSchedule"]}
  steps:
  - apply: {file: manifests/labelled-namespaces.yaml}
  - apply: {file: manifests/prometheus.yaml}
  - apply: {file: manifests/tolerant-job.yaml}
  - expect:
      pods:
      - {selector: app=report, running: 1, group: infra}
  - say: The Job controller takes its finalizer off the pod, and the finished Job is deleted. Only Prometheus is left.
    finish: {selector: app=report}
  - expect:
      pods:
      - {namespace: monitoring, running: 1, succeeded: 0}
