apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: bulkhead
spec:
  homepage: https://github.com/bulkhead-scheduler/bulkhead
  shortDescription: Plan and explain pod placement on node groups
  description: |
    The read-only companion of the Bulkhead scheduler. It writes a first
    PlacementPolicy, plans the nodes and moves that the policy needs, and explains
    why a pod is Pending. It also works before Bulkhead is installed.
