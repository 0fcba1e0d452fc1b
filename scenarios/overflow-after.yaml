apiVersion: bulkhead.dev/v1alpha1
kind: Scenario
metadata:
  name: overflow-after
spec:
  description: Pods wait before they overflow, which gives an autoscaler its chance.
  policy:
    groups:
    - name: infra
      nodes:
      - {label: pool, values: [infra]}
      pods:
      - namespaces: [logging]
      overflow: {to: [app], after: 1h}
    - name: app
  nodes:
  - {name: infra-1, labels: {pool: infra}, allocatable: {cpu: 1100m}}
  - {name: app, count: 2}
  steps:
  - apply: {file: manifests/ingester.yaml}
  - say: Two do not fit at home, and wait.
    expect:
      for: 3s
      pods:
      - {selector: app=ingester, running: 3, group: infra, pending: 2, message: pod is in group "infra"}
  - say: A small infra node arrives in time for one of them.
    addNodes:
    - {name: infra-2, labels: {pool: infra}, allocatable: {cpu: 500m}}
  - expect:
      pods:
      - {selector: app=ingester, running: 4, group: infra, pending: 1}
  - say: Rather than sit out the hour, cut the wait to ten seconds. It counts from when the pod first did not fit.
    patch:
      kind: placementpolicy
      name: cluster
      merge:
        spec:
          groups:
          - name: infra
            nodes: [{label: pool, values: [infra]}]
            pods: [{namespaces: [logging]}]
            overflow: {to: [app], after: 10s}
          - name: app
  - expect:
      pods:
      - {selector: app=ingester, perGroup: {infra: 4, app: 1}}
