apiVersion: v2
name: bulkhead
description: A scheduler that keeps infrastructure and application pods on separate groups of nodes
type: application
version: 0.4.0
appVersion: 0.4.0
# "-0" admits vendors' versions, such as v1.34.1-eks-113cf36.
kubeVersion: ">=1.34.0-0"
sources:
- https://github.com/bulkhead-scheduler/bulkhead
keywords: [scheduler, node-groups, topology-spread]
