---
# Source: bulkhead/templates/namespace.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: "bulkhead-system"
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
    pod-security.kubernetes.io/enforce: restricted

---
# Source: bulkhead/templates/quota.yaml
apiVersion: v1
kind: ResourceQuota
metadata:
  name: bulkhead-scheduler
  namespace: "bulkhead-system"
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
spec:
  hard: {pods: "100"}
  scopeSelector:
    matchExpressions:
    - {scopeName: PriorityClass, operator: In, values: ["system-cluster-critical"]}

---
# Source: bulkhead/templates/scheduler.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: bulkhead-scheduler
  namespace: "bulkhead-system"
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: bulkhead

---
# Source: bulkhead/templates/workload-controller.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: bulkhead-controller
  namespace: "bulkhead-system"
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: bulkhead-controller}

---
# Source: bulkhead/templates/rbac-controller.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: bulkhead-controller
  namespace: "bulkhead-system"
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"

---
# Source: bulkhead/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: bulkhead-scheduler
  namespace: "bulkhead-system"
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"

---
# Source: bulkhead/templates/webhook.yaml
# The controller fills this Secret in, and writes caBundle and path into the webhooks. The chart sets none of those
# fields, so a GitOps tool sees no difference.
apiVersion: v1
kind: Secret
metadata:
  name: bulkhead-webhook
  namespace: "bulkhead-system"
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"

---
# Source: bulkhead/templates/scheduler.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: bulkhead-scheduler
  namespace: "bulkhead-system"
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
data:
  config.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    leaderElection:
      leaderElect: true
      resourceName: bulkhead-scheduler
      resourceNamespace: bulkhead-system
    profiles:
    - schedulerName: bulkhead

---
# Source: bulkhead/templates/crd.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  name: placementpolicies.bulkhead.dev
spec:
  group: bulkhead.dev
  names:
    kind: PlacementPolicy
    listKind: PlacementPolicyList
    plural: placementpolicies
    singular: placementpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Placed")].status
      name: Placed
      type: string
    - jsonPath: .status.conditions[?(@.type=="Spread")].status
      name: Spread
      type: string
    - jsonPath: .status.conditions[?(@.type=="Settled")].status
      name: Settled
      type: string
    - jsonPath: .status.conditions[?(@.status=="False")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: PlacementPolicy divides a cluster's nodes and pods into groups,
          and makes drains safe. A pod runs only on the nodes of its group.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: spec has groups, drains, or both.
            properties:
              drains:
                description: |-
                  drains keeps workloads serving while their nodes are emptied. It applies in every namespace but those labelled
                  bulkhead.dev/drains=off. kube-system needs bulkhead.dev/drains=on, or the label bulkhead.dev/admission.
                properties:
                  hold:
                    description: |-
                      hold is how long an eviction from a node that is being emptied is held at most. In that time the pod's successor
                      starts, or the pod waits for its turn. A group's rebalance.holdEvictions overrides it. Defaults to 5m; 0s holds nothing.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: hold is a duration that is not negative, such as 90s
                        or 5m
                      rule: self.matches('^(0|([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$')
                        && duration(self) >= duration('0s')
                  stopDelay:
                    description: |-
                      stopDelay is how long a pod goes on serving after it has been told to stop, while its Services take it out.
                      New pods of ReplicaSets and StatefulSets get it as a preStop sleep, rounded up to seconds. Defaults to 5s; 0s changes no pod.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: stopDelay is a duration that is not negative, such
                        as 5s
                      rule: self.matches('^(0|([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$')
                        && duration(self) >= duration('0s')
                type: object
              exempt:
                description: |-
                  exempt pods belong to no group, and are placed as default-scheduler would place them.
                  A pod is exempt if any entry matches it. DaemonSet pods need no entry.
                items:
                  description: PodRule matches the pods that satisfy every field given.
                  properties:
                    namespaceSelector:
                      description: namespaceSelector must match the labels of the
                        pod's namespace.
                      properties:
                        matchExpressions:
                          description: matchExpressions must all hold.
                          items:
                            description: LabelRequirement is one condition on a label.
                            properties:
                              key:
                                description: key is the label to look at.
                                maxLength: 317
                                type: string
                                x-kubernetes-validations:
                                - message: 'not a label key: use a name of up to 63
                                    letters, digits, ''-'', ''_'' or ''.'' with an
                                    optional DNS prefix, such as ''example.com/pool'''
                                  rule: '!format.qualifiedName().validate(self).hasValue()'
                              operator:
                                description: operator relates the label to values.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: values for In and NotIn.
                                items:
                                  description: LabelValue is the value of a Kubernetes
                                    label.
                                  maxLength: 63
                                  type: string
                                  x-kubernetes-validations:
                                  - message: 'not a label value: use letters, digits,
                                      ''-'', ''_'' or ''.'', beginning and ending
                                      with a letter or digit'
                                    rule: '!format.labelValue().validate(self).hasValue()'
                                maxItems: 16
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                            x-kubernetes-validations:
                            - message: In and NotIn need values; Exists and DoesNotExist
                                take none
                              rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                && size(self.values) > 0)
                          maxItems: 8
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            description: LabelValue is the value of a Kubernetes label.
                            maxLength: 63
                            type: string
                            x-kubernetes-validations:
                            - message: 'not a label value: use letters, digits, ''-'',
                                ''_'' or ''.'', beginning and ending with a letter
                                or digit'
                              rule: '!format.labelValue().validate(self).hasValue()'
                          description: matchLabels must all be present with these
                            values.
                          maxProperties: 8
                          type: object
                          x-kubernetes-validations:
                          - message: 'a key is not a label key: use a name of up to
                              63 letters, digits, ''-'', ''_'' or ''.'' with an optional
                              DNS prefix, such as ''example.com/tier'''
                            rule: self.all(key, !format.qualifiedName().validate(key).hasValue())
                      type: object
                      x-kubernetes-map-type: atomic
                      x-kubernetes-validations:
                      - message: 'an empty selector would match everything: set matchLabels
                          or matchExpressions, or remove it'
                        rule: has(self.matchLabels) && size(self.matchLabels) > 0
                          || has(self.matchExpressions) && size(self.matchExpressions)
                          > 0
                    namespaces:
                      description: namespaces of which the pod must be in one.
                      items:
                        description: NamespaceName is the name of a namespace.
                        maxLength: 63
                        type: string
                        x-kubernetes-validations:
                        - message: 'not a namespace name: use lower-case letters,
                            digits and ''-''; to match many namespaces use namespaceSelector'
                          rule: '!format.dns1123Label().validate(self).hasValue()'
                      maxItems: 64
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    podSelector:
                      description: podSelector must match the pod's labels.
                      properties:
                        matchExpressions:
                          description: matchExpressions must all hold.
                          items:
                            description: LabelRequirement is one condition on a label.
                            properties:
                              key:
                                description: key is the label to look at.
                                maxLength: 317
                                type: string
                                x-kubernetes-validations:
                                - message: 'not a label key: use a name of up to 63
                                    letters, digits, ''-'', ''_'' or ''.'' with an
                                    optional DNS prefix, such as ''example.com/pool'''
                                  rule: '!format.qualifiedName().validate(self).hasValue()'
                              operator:
                                description: operator relates the label to values.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: values for In and NotIn.
                                items:
                                  description: LabelValue is the value of a Kubernetes
                                    label.
                                  maxLength: 63
                                  type: string
                                  x-kubernetes-validations:
                                  - message: 'not a label value: use letters, digits,
                                      ''-'', ''_'' or ''.'', beginning and ending
                                      with a letter or digit'
                                    rule: '!format.labelValue().validate(self).hasValue()'
                                maxItems: 16
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                            x-kubernetes-validations:
                            - message: In and NotIn need values; Exists and DoesNotExist
                                take none
                              rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                && size(self.values) > 0)
                          maxItems: 8
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            description: LabelValue is the value of a Kubernetes label.
                            maxLength: 63
                            type: string
                            x-kubernetes-validations:
                            - message: 'not a label value: use letters, digits, ''-'',
                                ''_'' or ''.'', beginning and ending with a letter
                                or digit'
                              rule: '!format.labelValue().validate(self).hasValue()'
                          description: matchLabels must all be present with these
                            values.
                          maxProperties: 8
                          type: object
                          x-kubernetes-validations:
                          - message: 'a key is not a label key: use a name of up to
                              63 letters, digits, ''-'', ''_'' or ''.'' with an optional
                              DNS prefix, such as ''example.com/tier'''
                            rule: self.all(key, !format.qualifiedName().validate(key).hasValue())
                      type: object
                      x-kubernetes-map-type: atomic
                      x-kubernetes-validations:
                      - message: 'an empty selector would match everything: set matchLabels
                          or matchExpressions, or remove it'
                        rule: has(self.matchLabels) && size(self.matchLabels) > 0
                          || has(self.matchExpressions) && size(self.matchExpressions)
                          > 0
                  type: object
                  x-kubernetes-validations:
                  - message: 'empty pod rule: set namespaces, namespaceSelector or
                      podSelector'
                    rule: has(self.namespaces) || has(self.namespaceSelector) || has(self.podSelector)
                maxItems: 8
                type: array
                x-kubernetes-list-type: atomic
              exemptNodes:
                description: |-
                  exemptNodes belong to no group, such as the control plane's. No pod of a group runs on them,
                  and spread does not count them. A node is exempt if any entry matches it.
                items:
                  description: |-
                    NodeRule matches nodes by one label. It is no full selector, so that "and in no earlier group"
                    can be written as a single node-affinity term.
                  properties:
                    label:
                      description: label is the key that a node must have.
                      maxLength: 317
                      type: string
                      x-kubernetes-validations:
                      - message: 'not a label key: use a name of up to 63 letters,
                          digits, ''-'', ''_'' or ''.'' with an optional DNS prefix,
                          such as ''example.com/pool'''
                        rule: '!format.qualifiedName().validate(self).hasValue()'
                    values:
                      description: values that the label may have. Without values,
                        the label only has to exist.
                      items:
                        description: LabelValue is the value of a Kubernetes label.
                        maxLength: 63
                        type: string
                        x-kubernetes-validations:
                        - message: 'not a label value: use letters, digits, ''-'',
                            ''_'' or ''.'', beginning and ending with a letter or
                            digit'
                          rule: '!format.labelValue().validate(self).hasValue()'
                      maxItems: 16
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - label
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-type: atomic
              groups:
                description: |-
                  groups is ordered: a node, and likewise a pod, belongs to the first group that matches it.
                  The last group has no nodes and no pods, and takes the rest. Without groups, no pod is stamped, routed or moved.
                items:
                  description: Group is a set of nodes and the pods that run on them.
                  properties:
                    name:
                      description: name appears in scheduling messages, events and
                        metrics.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: a group name is lower-case letters, digits and '-',
                          such as 'infra'
                        rule: '!format.dns1123Label().validate(self).hasValue()'
                    nodes:
                      description: nodes that match any entry, and no earlier group,
                        are in this group.
                      items:
                        description: |-
                          NodeRule matches nodes by one label. It is no full selector, so that "and in no earlier group"
                          can be written as a single node-affinity term.
                        properties:
                          label:
                            description: label is the key that a node must have.
                            maxLength: 317
                            type: string
                            x-kubernetes-validations:
                            - message: 'not a label key: use a name of up to 63 letters,
                                digits, ''-'', ''_'' or ''.'' with an optional DNS
                                prefix, such as ''example.com/pool'''
                              rule: '!format.qualifiedName().validate(self).hasValue()'
                          values:
                            description: values that the label may have. Without values,
                              the label only has to exist.
                            items:
                              description: LabelValue is the value of a Kubernetes
                                label.
                              maxLength: 63
                              type: string
                              x-kubernetes-validations:
                              - message: 'not a label value: use letters, digits,
                                  ''-'', ''_'' or ''.'', beginning and ending with
                                  a letter or digit'
                                rule: '!format.labelValue().validate(self).hasValue()'
                            maxItems: 16
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                        required:
                        - label
                        type: object
                      maxItems: 8
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    overflow:
                      description: overflow lets a pod that does not fit in this group
                        run in others.
                      properties:
                        after:
                          description: |-
                            after is how long a pod must have been unschedulable first, such as 2m: an autoscaler's time
                            to grow the group. Defaults to 0s.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: after is a duration that is not negative, such
                              as 90s, 2m or 1h30m
                            rule: self.matches('^(0|([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$')
                              && duration(self) >= duration('0s')
                        to:
                          description: to lists the groups to open, in order, when
                            a pod does not fit at home.
                          items:
                            description: GroupName is a DNS label.
                            maxLength: 63
                            type: string
                            x-kubernetes-validations:
                            - message: a group name is lower-case letters, digits
                                and '-', such as 'infra'
                              rule: '!format.dns1123Label().validate(self).hasValue()'
                          maxItems: 3
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: set
                      required:
                      - to
                      type: object
                    pinnedPods:
                      description: |-
                        pinnedPods says where this group's pods may run if they name one node or ask for the control plane.
                        With Anywhere they are placed like exempt pods, and get the group's tolerations. Defaults to InGroup.
                      enum:
                      - InGroup
                      - Anywhere
                      type: string
                    pods:
                      description: pods that match any entry, and no earlier group,
                        are in this group.
                      items:
                        description: PodRule matches the pods that satisfy every field
                          given.
                        properties:
                          namespaceSelector:
                            description: namespaceSelector must match the labels of
                              the pod's namespace.
                            properties:
                              matchExpressions:
                                description: matchExpressions must all hold.
                                items:
                                  description: LabelRequirement is one condition on
                                    a label.
                                  properties:
                                    key:
                                      description: key is the label to look at.
                                      maxLength: 317
                                      type: string
                                      x-kubernetes-validations:
                                      - message: 'not a label key: use a name of up
                                          to 63 letters, digits, ''-'', ''_'' or ''.''
                                          with an optional DNS prefix, such as ''example.com/pool'''
                                        rule: '!format.qualifiedName().validate(self).hasValue()'
                                    operator:
                                      description: operator relates the label to values.
                                      enum:
                                      - In
                                      - NotIn
                                      - Exists
                                      - DoesNotExist
                                      type: string
                                    values:
                                      description: values for In and NotIn.
                                      items:
                                        description: LabelValue is the value of a
                                          Kubernetes label.
                                        maxLength: 63
                                        type: string
                                        x-kubernetes-validations:
                                        - message: 'not a label value: use letters,
                                            digits, ''-'', ''_'' or ''.'', beginning
                                            and ending with a letter or digit'
                                          rule: '!format.labelValue().validate(self).hasValue()'
                                      maxItems: 16
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  required:
                                  - key
                                  - operator
                                  type: object
                                  x-kubernetes-validations:
                                  - message: In and NotIn need values; Exists and
                                      DoesNotExist take none
                                    rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                      && size(self.values) > 0)
                                maxItems: 8
                                type: array
                                x-kubernetes-list-type: atomic
                              matchLabels:
                                additionalProperties:
                                  description: LabelValue is the value of a Kubernetes
                                    label.
                                  maxLength: 63
                                  type: string
                                  x-kubernetes-validations:
                                  - message: 'not a label value: use letters, digits,
                                      ''-'', ''_'' or ''.'', beginning and ending
                                      with a letter or digit'
                                    rule: '!format.labelValue().validate(self).hasValue()'
                                description: matchLabels must all be present with
                                  these values.
                                maxProperties: 8
                                type: object
                                x-kubernetes-validations:
                                - message: 'a key is not a label key: use a name of
                                    up to 63 letters, digits, ''-'', ''_'' or ''.''
                                    with an optional DNS prefix, such as ''example.com/tier'''
                                  rule: self.all(key, !format.qualifiedName().validate(key).hasValue())
                            type: object
                            x-kubernetes-map-type: atomic
                            x-kubernetes-validations:
                            - message: 'an empty selector would match everything:
                                set matchLabels or matchExpressions, or remove it'
                              rule: has(self.matchLabels) && size(self.matchLabels)
                                > 0 || has(self.matchExpressions) && size(self.matchExpressions)
                                > 0
                          namespaces:
                            description: namespaces of which the pod must be in one.
                            items:
                              description: NamespaceName is the name of a namespace.
                              maxLength: 63
                              type: string
                              x-kubernetes-validations:
                              - message: 'not a namespace name: use lower-case letters,
                                  digits and ''-''; to match many namespaces use namespaceSelector'
                                rule: '!format.dns1123Label().validate(self).hasValue()'
                            maxItems: 64
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                          podSelector:
                            description: podSelector must match the pod's labels.
                            properties:
                              matchExpressions:
                                description: matchExpressions must all hold.
                                items:
                                  description: LabelRequirement is one condition on
                                    a label.
                                  properties:
                                    key:
                                      description: key is the label to look at.
                                      maxLength: 317
                                      type: string
                                      x-kubernetes-validations:
                                      - message: 'not a label key: use a name of up
                                          to 63 letters, digits, ''-'', ''_'' or ''.''
                                          with an optional DNS prefix, such as ''example.com/pool'''
                                        rule: '!format.qualifiedName().validate(self).hasValue()'
                                    operator:
                                      description: operator relates the label to values.
                                      enum:
                                      - In
                                      - NotIn
                                      - Exists
                                      - DoesNotExist
                                      type: string
                                    values:
                                      description: values for In and NotIn.
                                      items:
                                        description: LabelValue is the value of a
                                          Kubernetes label.
                                        maxLength: 63
                                        type: string
                                        x-kubernetes-validations:
                                        - message: 'not a label value: use letters,
                                            digits, ''-'', ''_'' or ''.'', beginning
                                            and ending with a letter or digit'
                                          rule: '!format.labelValue().validate(self).hasValue()'
                                      maxItems: 16
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  required:
                                  - key
                                  - operator
                                  type: object
                                  x-kubernetes-validations:
                                  - message: In and NotIn need values; Exists and
                                      DoesNotExist take none
                                    rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                      && size(self.values) > 0)
                                maxItems: 8
                                type: array
                                x-kubernetes-list-type: atomic
                              matchLabels:
                                additionalProperties:
                                  description: LabelValue is the value of a Kubernetes
                                    label.
                                  maxLength: 63
                                  type: string
                                  x-kubernetes-validations:
                                  - message: 'not a label value: use letters, digits,
                                      ''-'', ''_'' or ''.'', beginning and ending
                                      with a letter or digit'
                                    rule: '!format.labelValue().validate(self).hasValue()'
                                description: matchLabels must all be present with
                                  these values.
                                maxProperties: 8
                                type: object
                                x-kubernetes-validations:
                                - message: 'a key is not a label key: use a name of
                                    up to 63 letters, digits, ''-'', ''_'' or ''.''
                                    with an optional DNS prefix, such as ''example.com/tier'''
                                  rule: self.all(key, !format.qualifiedName().validate(key).hasValue())
                            type: object
                            x-kubernetes-map-type: atomic
                            x-kubernetes-validations:
                            - message: 'an empty selector would match everything:
                                set matchLabels or matchExpressions, or remove it'
                              rule: has(self.matchLabels) && size(self.matchLabels)
                                > 0 || has(self.matchExpressions) && size(self.matchExpressions)
                                > 0
                        type: object
                        x-kubernetes-validations:
                        - message: 'empty pod rule: set namespaces, namespaceSelector
                            or podSelector'
                          rule: has(self.namespaces) || has(self.namespaceSelector)
                            || has(self.podSelector)
                      maxItems: 8
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    rebalance:
                      description: rebalance has bulkhead-controller move this group's
                        running pods. Without it, none is moved.
                      properties:
                        after:
                          description: after is how long a problem must have lasted.
                            AgentRoom and Drain do not wait. Defaults to 5m.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: after is a duration that is not negative, such
                              as 90s, 2m or 1h30m
                            rule: self.matches('^(0|([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$')
                              && duration(self) >= duration('0s')
                        downtime:
                          description: |-
                            downtime Never, the default, moves only pods whose successor can start first. WithinBudget evicts the others,
                            such as a StatefulSet's, as far as their PodDisruptionBudgets allow. Partial does so only while another replica is Ready,
                            and for a StatefulSet only if it has a PodDisruptionBudget. This field covers namespaces that have the label bulkhead.dev/admission.
                            It covers neither a move for Split nor a StatefulSet that updates OnDelete: those need the annotation bulkhead.dev/downtime.
                          enum:
                          - Never
                          - Partial
                          - WithinBudget
                          type: string
                        emptyDirs:
                          description: |-
                            emptyDirs Keep, the default, leaves a pod in place if it has an emptyDir on disk or a generic ephemeral volume.
                            Discard moves the pod, and loses that data. With downtime WithinBudget, Discard also moves a pod off its hostPath.
                            This field does not cover StatefulSets, which need the annotation bulkhead.dev/empty-dirs.
                          enum:
                          - Keep
                          - Discard
                          type: string
                        holdEvictions:
                          description: |-
                            holdEvictions overrides drains.hold for the group's pods. If the policy has no drains, it applies only in
                            namespaces that have the label bulkhead.dev/admission.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: holdEvictions is a duration that is not negative,
                              such as 90s or 5m
                            rule: self.matches('^(0|([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$')
                              && duration(self) >= duration('0s')
                        reasons:
                          description: reasons for which pods are moved. Defaults
                            to Misplaced, Overflowed, Split, Spread, AgentRoom and
                            Drain; Load has to be asked for.
                          items:
                            description: MoveReason is a problem for which a pod may
                              be moved.
                            enum:
                            - Misplaced
                            - Overflowed
                            - Split
                            - Spread
                            - AgentRoom
                            - Drain
                            - Load
                            type: string
                          maxItems: 8
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: set
                        timeZone:
                          description: timeZone of the windows, such as Europe/Berlin.
                            Defaults to UTC.
                          maxLength: 64
                          type: string
                          x-kubernetes-validations:
                          - message: timeZone is a name from the IANA database, such
                              as Europe/Berlin
                            rule: self.matches('^[A-Za-z][A-Za-z0-9_+/-]*$') && self
                              != 'Local' && timestamp(0).getHours(self) >= 0
                        windows:
                          description: windows are when moves may start. Without them,
                            moves start at any time. Drain, AgentRoom and held evictions
                            never wait for a window.
                          items:
                            description: Window is a time of the week in which moves
                              may start.
                            properties:
                              days:
                                description: days on which the window opens. Without
                                  them it opens every day.
                                items:
                                  description: Day is a day of the week.
                                  enum:
                                  - Mon
                                  - Tue
                                  - Wed
                                  - Thu
                                  - Fri
                                  - Sat
                                  - Sun
                                  type: string
                                maxItems: 7
                                minItems: 1
                                type: array
                                x-kubernetes-list-type: set
                              from:
                                description: from is when the window opens.
                                maxLength: 5
                                type: string
                                x-kubernetes-validations:
                                - message: a time is from 00:00 to 23:59, in quotes
                                  rule: self.matches('^([01][0-9]|2[0-3]):[0-5][0-9]$')
                              to:
                                description: to is when the window closes. If it is
                                  not after from, that is on the next day.
                                maxLength: 5
                                type: string
                                x-kubernetes-validations:
                                - message: a time is from 00:00 to 23:59, in quotes
                                  rule: self.matches('^([01][0-9]|2[0-3]):[0-5][0-9]$')
                            required:
                            - from
                            - to
                            type: object
                          maxItems: 16
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: atomic
                      type: object
                    splits:
                      description: |-
                        splits share each workload's replicas among the values of a node label, such as on-demand and spot.
                        A pod follows the first split that matches it.
                      items:
                        description: |-
                          Split shares each workload's replicas among the values of a node label, inside the group. It applies to
                          Deployments and StatefulSets in namespaces that have the label bulkhead.dev/admission.
                        properties:
                          fallbackAfter:
                            description: |-
                              fallbackAfter is how long a pod waits for a node of its own share, such as 2m: an autoscaler's time to add one.
                              The pod is then replaced by a pod that may run in any share. Without it, a pod waits for its own share.
                            maxLength: 32
                            type: string
                            x-kubernetes-validations:
                            - message: fallbackAfter is a duration of 1s or more,
                                such as 90s or 2m
                              rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')
                                && duration(self) >= duration('1s')
                          label:
                            description: label of the nodes, such as karpenter.sh/capacity-type.
                            maxLength: 317
                            type: string
                            x-kubernetes-validations:
                            - message: 'not a label key: use a name of up to 63 letters,
                                digits, ''-'', ''_'' or ''.'' with an optional DNS
                                prefix, such as ''example.com/pool'''
                              rule: '!format.qualifiedName().validate(self).hasValue()'
                          pods:
                            description: pods of the group that are split. Without
                              it, all are.
                            properties:
                              namespaceSelector:
                                description: namespaceSelector must match the labels
                                  of the pod's namespace.
                                properties:
                                  matchExpressions:
                                    description: matchExpressions must all hold.
                                    items:
                                      description: LabelRequirement is one condition
                                        on a label.
                                      properties:
                                        key:
                                          description: key is the label to look at.
                                          maxLength: 317
                                          type: string
                                          x-kubernetes-validations:
                                          - message: 'not a label key: use a name
                                              of up to 63 letters, digits, ''-'',
                                              ''_'' or ''.'' with an optional DNS
                                              prefix, such as ''example.com/pool'''
                                            rule: '!format.qualifiedName().validate(self).hasValue()'
                                        operator:
                                          description: operator relates the label
                                            to values.
                                          enum:
                                          - In
                                          - NotIn
                                          - Exists
                                          - DoesNotExist
                                          type: string
                                        values:
                                          description: values for In and NotIn.
                                          items:
                                            description: LabelValue is the value of
                                              a Kubernetes label.
                                            maxLength: 63
                                            type: string
                                            x-kubernetes-validations:
                                            - message: 'not a label value: use letters,
                                                digits, ''-'', ''_'' or ''.'', beginning
                                                and ending with a letter or digit'
                                              rule: '!format.labelValue().validate(self).hasValue()'
                                          maxItems: 16
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      required:
                                      - key
                                      - operator
                                      type: object
                                      x-kubernetes-validations:
                                      - message: In and NotIn need values; Exists
                                          and DoesNotExist take none
                                        rule: (self.operator in ['In', 'NotIn']) ==
                                          (has(self.values) && size(self.values) >
                                          0)
                                    maxItems: 8
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  matchLabels:
                                    additionalProperties:
                                      description: LabelValue is the value of a Kubernetes
                                        label.
                                      maxLength: 63
                                      type: string
                                      x-kubernetes-validations:
                                      - message: 'not a label value: use letters,
                                          digits, ''-'', ''_'' or ''.'', beginning
                                          and ending with a letter or digit'
                                        rule: '!format.labelValue().validate(self).hasValue()'
                                    description: matchLabels must all be present with
                                      these values.
                                    maxProperties: 8
                                    type: object
                                    x-kubernetes-validations:
                                    - message: 'a key is not a label key: use a name
                                        of up to 63 letters, digits, ''-'', ''_''
                                        or ''.'' with an optional DNS prefix, such
                                        as ''example.com/tier'''
                                      rule: self.all(key, !format.qualifiedName().validate(key).hasValue())
                                type: object
                                x-kubernetes-map-type: atomic
                                x-kubernetes-validations:
                                - message: 'an empty selector would match everything:
                                    set matchLabels or matchExpressions, or remove
                                    it'
                                  rule: has(self.matchLabels) && size(self.matchLabels)
                                    > 0 || has(self.matchExpressions) && size(self.matchExpressions)
                                    > 0
                              namespaces:
                                description: namespaces of which the pod must be in
                                  one.
                                items:
                                  description: NamespaceName is the name of a namespace.
                                  maxLength: 63
                                  type: string
                                  x-kubernetes-validations:
                                  - message: 'not a namespace name: use lower-case
                                      letters, digits and ''-''; to match many namespaces
                                      use namespaceSelector'
                                    rule: '!format.dns1123Label().validate(self).hasValue()'
                                maxItems: 64
                                minItems: 1
                                type: array
                                x-kubernetes-list-type: atomic
                              podSelector:
                                description: podSelector must match the pod's labels.
                                properties:
                                  matchExpressions:
                                    description: matchExpressions must all hold.
                                    items:
                                      description: LabelRequirement is one condition
                                        on a label.
                                      properties:
                                        key:
                                          description: key is the label to look at.
                                          maxLength: 317
                                          type: string
                                          x-kubernetes-validations:
                                          - message: 'not a label key: use a name
                                              of up to 63 letters, digits, ''-'',
                                              ''_'' or ''.'' with an optional DNS
                                              prefix, such as ''example.com/pool'''
                                            rule: '!format.qualifiedName().validate(self).hasValue()'
                                        operator:
                                          description: operator relates the label
                                            to values.
                                          enum:
                                          - In
                                          - NotIn
                                          - Exists
                                          - DoesNotExist
                                          type: string
                                        values:
                                          description: values for In and NotIn.
                                          items:
                                            description: LabelValue is the value of
                                              a Kubernetes label.
                                            maxLength: 63
                                            type: string
                                            x-kubernetes-validations:
                                            - message: 'not a label value: use letters,
                                                digits, ''-'', ''_'' or ''.'', beginning
                                                and ending with a letter or digit'
                                              rule: '!format.labelValue().validate(self).hasValue()'
                                          maxItems: 16
                                          type: array
                                          x-kubernetes-list-type: atomic
                                      required:
                                      - key
                                      - operator
                                      type: object
                                      x-kubernetes-validations:
                                      - message: In and NotIn need values; Exists
                                          and DoesNotExist take none
                                        rule: (self.operator in ['In', 'NotIn']) ==
                                          (has(self.values) && size(self.values) >
                                          0)
                                    maxItems: 8
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  matchLabels:
                                    additionalProperties:
                                      description: LabelValue is the value of a Kubernetes
                                        label.
                                      maxLength: 63
                                      type: string
                                      x-kubernetes-validations:
                                      - message: 'not a label value: use letters,
                                          digits, ''-'', ''_'' or ''.'', beginning
                                          and ending with a letter or digit'
                                        rule: '!format.labelValue().validate(self).hasValue()'
                                    description: matchLabels must all be present with
                                      these values.
                                    maxProperties: 8
                                    type: object
                                    x-kubernetes-validations:
                                    - message: 'a key is not a label key: use a name
                                        of up to 63 letters, digits, ''-'', ''_''
                                        or ''.'' with an optional DNS prefix, such
                                        as ''example.com/tier'''
                                      rule: self.all(key, !format.qualifiedName().validate(key).hasValue())
                                type: object
                                x-kubernetes-map-type: atomic
                                x-kubernetes-validations:
                                - message: 'an empty selector would match everything:
                                    set matchLabels or matchExpressions, or remove
                                    it'
                                  rule: has(self.matchLabels) && size(self.matchLabels)
                                    > 0 || has(self.matchExpressions) && size(self.matchExpressions)
                                    > 0
                            type: object
                            x-kubernetes-validations:
                            - message: 'empty pod rule: set namespaces, namespaceSelector
                                or podSelector'
                              rule: has(self.namespaces) || has(self.namespaceSelector)
                                || has(self.podSelector)
                          shares:
                            description: shares get their bases first, in this order.
                              The other replicas go by weight.
                            items:
                              description: Share is the nodes that have one value
                                of a split's label.
                              properties:
                                base:
                                  description: base is how many replicas this share
                                    gets before any go by weight. Defaults to 0.
                                  format: int32
                                  maximum: 10000
                                  minimum: 0
                                  type: integer
                                tolerations:
                                  description: tolerations for the taints of this
                                    share's nodes. Only pods that may run in this
                                    share get them.
                                  items:
                                    description: |-
                                      Toleration is a pod's toleration. It is validated here because, once stamped, a bad one would make
                                      every new pod of the group invalid.
                                    properties:
                                      effect:
                                        description: effect of the taint. Leave it
                                          out to tolerate every effect.
                                        enum:
                                        - NoSchedule
                                        - PreferNoSchedule
                                        - NoExecute
                                        type: string
                                      key:
                                        description: key of the taint. Leave it out,
                                          with operator Exists, to tolerate every
                                          taint.
                                        maxLength: 317
                                        type: string
                                        x-kubernetes-validations:
                                        - message: 'not a label key: use a name of
                                            up to 63 letters, digits, ''-'', ''_''
                                            or ''.'' with an optional DNS prefix,
                                            such as ''example.com/pool'''
                                          rule: '!format.qualifiedName().validate(self).hasValue()'
                                      operator:
                                        description: operator defaults to Equal.
                                        enum:
                                        - Equal
                                        - Exists
                                        type: string
                                      tolerationSeconds:
                                        description: tolerationSeconds is how long
                                          a pod stays on a node that has the NoExecute
                                          taint.
                                        format: int64
                                        maximum: 2147483647
                                        minimum: 0
                                        type: integer
                                      value:
                                        description: value of the taint.
                                        maxLength: 63
                                        type: string
                                        x-kubernetes-validations:
                                        - message: 'not a label value: use letters,
                                            digits, ''-'', ''_'' or ''.'', beginning
                                            and ending with a letter or digit'
                                          rule: '!format.labelValue().validate(self).hasValue()'
                                    type: object
                                    x-kubernetes-validations:
                                    - message: 'a toleration without a key needs operator:
                                        Exists'
                                      rule: has(self.key) || has(self.operator) &&
                                        self.operator == 'Exists'
                                    - message: 'operator: Exists takes no value; remove
                                        one of them'
                                      rule: '!has(self.operator) || self.operator
                                        != ''Exists'' || !has(self.value) || size(self.value)
                                        == 0'
                                    - message: 'tolerationSeconds needs effect: NoExecute'
                                      rule: '!has(self.tolerationSeconds) || has(self.effect)
                                        && self.effect == ''NoExecute'''
                                  maxItems: 4
                                  type: array
                                  x-kubernetes-list-type: atomic
                                value:
                                  description: value of the label.
                                  maxLength: 63
                                  type: string
                                  x-kubernetes-validations:
                                  - message: 'not a label value: use letters, digits,
                                      ''-'', ''_'' or ''.'', beginning and ending
                                      with a letter or digit'
                                    rule: '!format.labelValue().validate(self).hasValue()'
                                weight:
                                  description: weight is this share's part of the
                                    replicas beyond the bases. Defaults to 0.
                                  format: int32
                                  maximum: 1000
                                  minimum: 0
                                  type: integer
                              required:
                              - value
                              type: object
                            maxItems: 4
                            type: array
                            x-kubernetes-list-type: atomic
                            x-kubernetes-validations:
                            - message: 'a split needs two shares or more: for one
                                value, use a group or a nodeSelector'
                              rule: size(self) >= 2
                            - message: 'duplicate value: give each share a value of
                                its own'
                              rule: self.all(s, self.exists_one(t, t.value == s.value))
                            - message: 'replicas beyond the bases have no share: give
                                at least one share a weight'
                              rule: self.exists(s, has(s.weight) && s.weight > 0)
                        required:
                        - label
                        - shares
                        type: object
                        x-kubernetes-validations:
                        - message: 'a split cannot name single nodes: use a label
                            that many nodes share, or spread.nodes'
                          rule: self.label != 'kubernetes.io/hostname'
                      maxItems: 4
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                      x-kubernetes-validations:
                      - message: 'a split without pods takes every pod, so later splits
                          would match none: move it to the end'
                        rule: self.all(i, s, i == size(self) - 1 || has(s.pods))
                    spread:
                      description: spread keeps the replicas of each workload apart.
                      properties:
                        ignoreLabels:
                          description: ignoreLabels are further pod labels that differ
                            between the replicas of one workload.
                          items:
                            description: LabelKey is the key of a Kubernetes label.
                            maxLength: 317
                            type: string
                            x-kubernetes-validations:
                            - message: 'not a label key: use a name of up to 63 letters,
                                digits, ''-'', ''_'' or ''.'' with an optional DNS
                                prefix, such as ''example.com/pool'''
                              rule: '!format.qualifiedName().validate(self).hasValue()'
                          maxItems: 16
                          type: array
                          x-kubernetes-list-type: atomic
                        minZones:
                          description: |-
                            minZones is how many zones the group should have. While it has fewer, each takes at most one peer.
                            Without it, a zone that has no usable node does not count.
                          format: int32
                          minimum: 1
                          type: integer
                        nodes:
                          description: nodes keeps peers on different nodes. Defaults
                            to None.
                          enum:
                          - None
                          - Preferred
                          - Required
                          type: string
                        overrides:
                          description: |-
                            overrides give some of the group's pods another spread. The first that matches a pod replaces
                            nodes, zones and minZones, also those that it leaves out.
                          items:
                            description: SpreadOverride is the spread of the pods
                              that match it.
                            properties:
                              minZones:
                                description: minZones replaces spread.minZones.
                                format: int32
                                minimum: 1
                                type: integer
                              nodes:
                                description: nodes replaces spread.nodes. Defaults
                                  to None.
                                enum:
                                - None
                                - Preferred
                                - Required
                                type: string
                              pods:
                                description: pods of the group that get this spread.
                                properties:
                                  namespaceSelector:
                                    description: namespaceSelector must match the
                                      labels of the pod's namespace.
                                    properties:
                                      matchExpressions:
                                        description: matchExpressions must all hold.
                                        items:
                                          description: LabelRequirement is one condition
                                            on a label.
                                          properties:
                                            key:
                                              description: key is the label to look
                                                at.
                                              maxLength: 317
                                              type: string
                                              x-kubernetes-validations:
                                              - message: 'not a label key: use a name
                                                  of up to 63 letters, digits, ''-'',
                                                  ''_'' or ''.'' with an optional
                                                  DNS prefix, such as ''example.com/pool'''
                                                rule: '!format.qualifiedName().validate(self).hasValue()'
                                            operator:
                                              description: operator relates the label
                                                to values.
                                              enum:
                                              - In
                                              - NotIn
                                              - Exists
                                              - DoesNotExist
                                              type: string
                                            values:
                                              description: values for In and NotIn.
                                              items:
                                                description: LabelValue is the value
                                                  of a Kubernetes label.
                                                maxLength: 63
                                                type: string
                                                x-kubernetes-validations:
                                                - message: 'not a label value: use
                                                    letters, digits, ''-'', ''_''
                                                    or ''.'', beginning and ending
                                                    with a letter or digit'
                                                  rule: '!format.labelValue().validate(self).hasValue()'
                                              maxItems: 16
                                              type: array
                                              x-kubernetes-list-type: atomic
                                          required:
                                          - key
                                          - operator
                                          type: object
                                          x-kubernetes-validations:
                                          - message: In and NotIn need values; Exists
                                              and DoesNotExist take none
                                            rule: (self.operator in ['In', 'NotIn'])
                                              == (has(self.values) && size(self.values)
                                              > 0)
                                        maxItems: 8
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      matchLabels:
                                        additionalProperties:
                                          description: LabelValue is the value of
                                            a Kubernetes label.
                                          maxLength: 63
                                          type: string
                                          x-kubernetes-validations:
                                          - message: 'not a label value: use letters,
                                              digits, ''-'', ''_'' or ''.'', beginning
                                              and ending with a letter or digit'
                                            rule: '!format.labelValue().validate(self).hasValue()'
                                        description: matchLabels must all be present
                                          with these values.
                                        maxProperties: 8
                                        type: object
                                        x-kubernetes-validations:
                                        - message: 'a key is not a label key: use
                                            a name of up to 63 letters, digits, ''-'',
                                            ''_'' or ''.'' with an optional DNS prefix,
                                            such as ''example.com/tier'''
                                          rule: self.all(key, !format.qualifiedName().validate(key).hasValue())
                                    type: object
                                    x-kubernetes-map-type: atomic
                                    x-kubernetes-validations:
                                    - message: 'an empty selector would match everything:
                                        set matchLabels or matchExpressions, or remove
                                        it'
                                      rule: has(self.matchLabels) && size(self.matchLabels)
                                        > 0 || has(self.matchExpressions) && size(self.matchExpressions)
                                        > 0
                                  namespaces:
                                    description: namespaces of which the pod must
                                      be in one.
                                    items:
                                      description: NamespaceName is the name of a
                                        namespace.
                                      maxLength: 63
                                      type: string
                                      x-kubernetes-validations:
                                      - message: 'not a namespace name: use lower-case
                                          letters, digits and ''-''; to match many
                                          namespaces use namespaceSelector'
                                        rule: '!format.dns1123Label().validate(self).hasValue()'
                                    maxItems: 64
                                    minItems: 1
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  podSelector:
                                    description: podSelector must match the pod's
                                      labels.
                                    properties:
                                      matchExpressions:
                                        description: matchExpressions must all hold.
                                        items:
                                          description: LabelRequirement is one condition
                                            on a label.
                                          properties:
                                            key:
                                              description: key is the label to look
                                                at.
                                              maxLength: 317
                                              type: string
                                              x-kubernetes-validations:
                                              - message: 'not a label key: use a name
                                                  of up to 63 letters, digits, ''-'',
                                                  ''_'' or ''.'' with an optional
                                                  DNS prefix, such as ''example.com/pool'''
                                                rule: '!format.qualifiedName().validate(self).hasValue()'
                                            operator:
                                              description: operator relates the label
                                                to values.
                                              enum:
                                              - In
                                              - NotIn
                                              - Exists
                                              - DoesNotExist
                                              type: string
                                            values:
                                              description: values for In and NotIn.
                                              items:
                                                description: LabelValue is the value
                                                  of a Kubernetes label.
                                                maxLength: 63
                                                type: string
                                                x-kubernetes-validations:
                                                - message: 'not a label value: use
                                                    letters, digits, ''-'', ''_''
                                                    or ''.'', beginning and ending
                                                    with a letter or digit'
                                                  rule: '!format.labelValue().validate(self).hasValue()'
                                              maxItems: 16
                                              type: array
                                              x-kubernetes-list-type: atomic
                                          required:
                                          - key
                                          - operator
                                          type: object
                                          x-kubernetes-validations:
                                          - message: In and NotIn need values; Exists
                                              and DoesNotExist take none
                                            rule: (self.operator in ['In', 'NotIn'])
                                              == (has(self.values) && size(self.values)
                                              > 0)
                                        maxItems: 8
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      matchLabels:
                                        additionalProperties:
                                          description: LabelValue is the value of
                                            a Kubernetes label.
                                          maxLength: 63
                                          type: string
                                          x-kubernetes-validations:
                                          - message: 'not a label value: use letters,
                                              digits, ''-'', ''_'' or ''.'', beginning
                                              and ending with a letter or digit'
                                            rule: '!format.labelValue().validate(self).hasValue()'
                                        description: matchLabels must all be present
                                          with these values.
                                        maxProperties: 8
                                        type: object
                                        x-kubernetes-validations:
                                        - message: 'a key is not a label key: use
                                            a name of up to 63 letters, digits, ''-'',
                                            ''_'' or ''.'' with an optional DNS prefix,
                                            such as ''example.com/tier'''
                                          rule: self.all(key, !format.qualifiedName().validate(key).hasValue())
                                    type: object
                                    x-kubernetes-map-type: atomic
                                    x-kubernetes-validations:
                                    - message: 'an empty selector would match everything:
                                        set matchLabels or matchExpressions, or remove
                                        it'
                                      rule: has(self.matchLabels) && size(self.matchLabels)
                                        > 0 || has(self.matchExpressions) && size(self.matchExpressions)
                                        > 0
                                type: object
                                x-kubernetes-validations:
                                - message: 'empty pod rule: set namespaces, namespaceSelector
                                    or podSelector'
                                  rule: has(self.namespaces) || has(self.namespaceSelector)
                                    || has(self.podSelector)
                              zones:
                                description: zones replaces spread.zones. Defaults
                                  to None.
                                enum:
                                - None
                                - Preferred
                                - Required
                                type: string
                            required:
                            - pods
                            type: object
                            x-kubernetes-validations:
                            - message: 'minZones only works with zones: Required;
                                set that, or remove minZones'
                              rule: '!has(self.minZones) || has(self.zones) && self.zones
                                == ''Required'''
                          maxItems: 8
                          type: array
                          x-kubernetes-list-type: atomic
                        zones:
                          description: zones keeps the number of peers in any two
                            of the group's zones within one. Defaults to None.
                          enum:
                          - None
                          - Preferred
                          - Required
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: 'minZones only works with zones: Required; set that,
                          or remove minZones'
                        rule: '!has(self.minZones) || has(self.zones) && self.zones
                          == ''Required'''
                    tolerations:
                      description: |-
                        tolerations for the taints of this group's nodes. Admission writes them into new pods;
                        the scheduler itself never waives a taint.
                      items:
                        description: |-
                          Toleration is a pod's toleration. It is validated here because, once stamped, a bad one would make
                          every new pod of the group invalid.
                        properties:
                          effect:
                            description: effect of the taint. Leave it out to tolerate
                              every effect.
                            enum:
                            - NoSchedule
                            - PreferNoSchedule
                            - NoExecute
                            type: string
                          key:
                            description: key of the taint. Leave it out, with operator
                              Exists, to tolerate every taint.
                            maxLength: 317
                            type: string
                            x-kubernetes-validations:
                            - message: 'not a label key: use a name of up to 63 letters,
                                digits, ''-'', ''_'' or ''.'' with an optional DNS
                                prefix, such as ''example.com/pool'''
                              rule: '!format.qualifiedName().validate(self).hasValue()'
                          operator:
                            description: operator defaults to Equal.
                            enum:
                            - Equal
                            - Exists
                            type: string
                          tolerationSeconds:
                            description: tolerationSeconds is how long a pod stays
                              on a node that has the NoExecute taint.
                            format: int64
                            maximum: 2147483647
                            minimum: 0
                            type: integer
                          value:
                            description: value of the taint.
                            maxLength: 63
                            type: string
                            x-kubernetes-validations:
                            - message: 'not a label value: use letters, digits, ''-'',
                                ''_'' or ''.'', beginning and ending with a letter
                                or digit'
                              rule: '!format.labelValue().validate(self).hasValue()'
                        type: object
                        x-kubernetes-validations:
                        - message: 'a toleration without a key needs operator: Exists'
                          rule: has(self.key) || has(self.operator) && self.operator
                            == 'Exists'
                        - message: 'operator: Exists takes no value; remove one of
                            them'
                          rule: '!has(self.operator) || self.operator != ''Exists''
                            || !has(self.value) || size(self.value) == 0'
                        - message: 'tolerationSeconds needs effect: NoExecute'
                          rule: '!has(self.tolerationSeconds) || has(self.effect)
                            && self.effect == ''NoExecute'''
                      maxItems: 8
                      type: array
                      x-kubernetes-list-type: atomic
                    usage:
                      description: |-
                        usage has Bulkhead prefer the nodes of this group whose real use, from metrics.k8s.io, stays under these
                        percentages. It never keeps a pod from running. Without it, requests alone count.
                      properties:
                        cpu:
                          description: cpu is a percentage.
                          format: int32
                          maximum: 100
                          minimum: 1
                          type: integer
                        memory:
                          description: memory is a percentage.
                          format: int32
                          maximum: 100
                          minimum: 1
                          type: integer
                      type: object
                      x-kubernetes-validations:
                      - message: 'usage needs a percentage for cpu, memory or both,
                          such as {cpu: 70, memory: 80}'
                        rule: has(self.cpu) || has(self.memory)
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: 'this group has pods but no nodes: add a rule under nodes'
                    rule: has(self.nodes) || !has(self.pods)
                  - message: 'this group has nodes but no pods: add a rule under pods'
                    rule: has(self.pods) || !has(self.nodes)
                  - message: 'a group cannot overflow to itself: remove its name from
                      overflow.to'
                    rule: '!has(self.overflow) || !(self.name in self.overflow.to)'
                  - message: 'the reason Load needs usage in its group, such as usage:
                      {cpu: 70, memory: 80}'
                    rule: has(self.usage) || !has(self.rebalance) || !has(self.rebalance.reasons)
                      || !('Load' in self.rebalance.reasons)
                  - message: 'no node of this group can be in one of the shares: add
                      the share''s value to the group''s nodes, or remove the share'
                    rule: '!has(self.splits) || !has(self.nodes) || size(self.nodes)
                      != 1 || !has(self.nodes[0].values) || self.splits.all(s, s.label
                      != self.nodes[0].label || s.shares.all(h, h.value in self.nodes[0].values))'
                maxItems: 8
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: 'duplicate group name: give each group a name of its own'
                  rule: self.all(g, self.exists_one(h, h.name == g.name))
                - message: 'the last group is the catch-all and must have no nodes
                    and no pods: end the list with a group such as {name: app}'
                  rule: self.all(i, g, i < size(self) - 1 || !has(g.nodes) && !has(g.pods))
                - message: 'only the last group may be the catch-all: move the group
                    that has no nodes and no pods to the end'
                  rule: self.all(i, g, i == size(self) - 1 || has(g.nodes) || has(g.pods))
                - message: 'overflow.to names an unknown group: use the names in spec.groups'
                  rule: self.all(g, !has(g.overflow) || g.overflow.to.all(to, self.exists(h,
                    h.name == to)))
              rebalance:
                description: rebalance limits the moves of all groups together.
                properties:
                  maxMoves:
                    description: maxMoves is how many pods may be moving at one time.
                      Defaults to 2.
                    format: int32
                    maximum: 100
                    minimum: 1
                    type: integer
                  paused:
                    description: paused starts no move and holds no eviction. It finishes
                      or undoes those that are under way.
                    type: boolean
                type: object
              waitForAgents:
                description: waitForAgents keeps other pods off a new node until the
                  named DaemonSets are Ready there.
                properties:
                  agents:
                    description: agents match the pod templates of DaemonSets. A new
                      node waits for each such DaemonSet that should run there.
                    items:
                      description: PodRule matches the pods that satisfy every field
                        given.
                      properties:
                        namespaceSelector:
                          description: namespaceSelector must match the labels of
                            the pod's namespace.
                          properties:
                            matchExpressions:
                              description: matchExpressions must all hold.
                              items:
                                description: LabelRequirement is one condition on
                                  a label.
                                properties:
                                  key:
                                    description: key is the label to look at.
                                    maxLength: 317
                                    type: string
                                    x-kubernetes-validations:
                                    - message: 'not a label key: use a name of up
                                        to 63 letters, digits, ''-'', ''_'' or ''.''
                                        with an optional DNS prefix, such as ''example.com/pool'''
                                      rule: '!format.qualifiedName().validate(self).hasValue()'
                                  operator:
                                    description: operator relates the label to values.
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                    type: string
                                  values:
                                    description: values for In and NotIn.
                                    items:
                                      description: LabelValue is the value of a Kubernetes
                                        label.
                                      maxLength: 63
                                      type: string
                                      x-kubernetes-validations:
                                      - message: 'not a label value: use letters,
                                          digits, ''-'', ''_'' or ''.'', beginning
                                          and ending with a letter or digit'
                                        rule: '!format.labelValue().validate(self).hasValue()'
                                    maxItems: 16
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                                x-kubernetes-validations:
                                - message: In and NotIn need values; Exists and DoesNotExist
                                    take none
                                  rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                    && size(self.values) > 0)
                              maxItems: 8
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                description: LabelValue is the value of a Kubernetes
                                  label.
                                maxLength: 63
                                type: string
                                x-kubernetes-validations:
                                - message: 'not a label value: use letters, digits,
                                    ''-'', ''_'' or ''.'', beginning and ending with
                                    a letter or digit'
                                  rule: '!format.labelValue().validate(self).hasValue()'
                              description: matchLabels must all be present with these
                                values.
                              maxProperties: 8
                              type: object
                              x-kubernetes-validations:
                              - message: 'a key is not a label key: use a name of
                                  up to 63 letters, digits, ''-'', ''_'' or ''.''
                                  with an optional DNS prefix, such as ''example.com/tier'''
                                rule: self.all(key, !format.qualifiedName().validate(key).hasValue())
                          type: object
                          x-kubernetes-map-type: atomic
                          x-kubernetes-validations:
                          - message: 'an empty selector would match everything: set
                              matchLabels or matchExpressions, or remove it'
                            rule: has(self.matchLabels) && size(self.matchLabels)
                              > 0 || has(self.matchExpressions) && size(self.matchExpressions)
                              > 0
                        namespaces:
                          description: namespaces of which the pod must be in one.
                          items:
                            description: NamespaceName is the name of a namespace.
                            maxLength: 63
                            type: string
                            x-kubernetes-validations:
                            - message: 'not a namespace name: use lower-case letters,
                                digits and ''-''; to match many namespaces use namespaceSelector'
                              rule: '!format.dns1123Label().validate(self).hasValue()'
                          maxItems: 64
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: atomic
                        podSelector:
                          description: podSelector must match the pod's labels.
                          properties:
                            matchExpressions:
                              description: matchExpressions must all hold.
                              items:
                                description: LabelRequirement is one condition on
                                  a label.
                                properties:
                                  key:
                                    description: key is the label to look at.
                                    maxLength: 317
                                    type: string
                                    x-kubernetes-validations:
                                    - message: 'not a label key: use a name of up
                                        to 63 letters, digits, ''-'', ''_'' or ''.''
                                        with an optional DNS prefix, such as ''example.com/pool'''
                                      rule: '!format.qualifiedName().validate(self).hasValue()'
                                  operator:
                                    description: operator relates the label to values.
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                    type: string
                                  values:
                                    description: values for In and NotIn.
                                    items:
                                      description: LabelValue is the value of a Kubernetes
                                        label.
                                      maxLength: 63
                                      type: string
                                      x-kubernetes-validations:
                                      - message: 'not a label value: use letters,
                                          digits, ''-'', ''_'' or ''.'', beginning
                                          and ending with a letter or digit'
                                        rule: '!format.labelValue().validate(self).hasValue()'
                                    maxItems: 16
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                                x-kubernetes-validations:
                                - message: In and NotIn need values; Exists and DoesNotExist
                                    take none
                                  rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                    && size(self.values) > 0)
                              maxItems: 8
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                description: LabelValue is the value of a Kubernetes
                                  label.
                                maxLength: 63
                                type: string
                                x-kubernetes-validations:
                                - message: 'not a label value: use letters, digits,
                                    ''-'', ''_'' or ''.'', beginning and ending with
                                    a letter or digit'
                                  rule: '!format.labelValue().validate(self).hasValue()'
                              description: matchLabels must all be present with these
                                values.
                              maxProperties: 8
                              type: object
                              x-kubernetes-validations:
                              - message: 'a key is not a label key: use a name of
                                  up to 63 letters, digits, ''-'', ''_'' or ''.''
                                  with an optional DNS prefix, such as ''example.com/tier'''
                                rule: self.all(key, !format.qualifiedName().validate(key).hasValue())
                          type: object
                          x-kubernetes-map-type: atomic
                          x-kubernetes-validations:
                          - message: 'an empty selector would match everything: set
                              matchLabels or matchExpressions, or remove it'
                            rule: has(self.matchLabels) && size(self.matchLabels)
                              > 0 || has(self.matchExpressions) && size(self.matchExpressions)
                              > 0
                      type: object
                      x-kubernetes-validations:
                      - message: 'empty pod rule: set namespaces, namespaceSelector
                          or podSelector'
                        rule: has(self.namespaces) || has(self.namespaceSelector)
                          || has(self.podSelector)
                    maxItems: 16
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                  timeout:
                    description: timeout is the age at which a node takes pods in
                      any case. Defaults to 5m.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: timeout is a duration from 1s to 1h, such as 90s or
                        5m
                      rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                        >= duration('1s') && duration(self) <= duration('1h')
                required:
                - agents
                type: object
            type: object
            x-kubernetes-validations:
            - message: 'the policy asks for nothing: add groups, or drains: {}'
              rule: has(self.groups) || has(self.drains)
          status:
            description: status is how far the cluster is from the policy. bulkhead-controller
              writes it.
            properties:
              conditions:
                description: |-
                  conditions are Ready, Placed, Spread and Settled, and three parts of Ready: StampingAvailable, SplitsAvailable
                  and HeldEvictionsAvailable. A condition that is False names the worst case.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              groups:
                description: groups are in the order of spec.groups. They count the
                  pods of all namespaces.
                items:
                  description: GroupStatus counts one group's nodes, and its pods
                    wherever they are.
                  properties:
                    misplaced:
                      description: misplaced pods are outside the group, and did not
                        overflow there.
                      format: int32
                      type: integer
                    moving:
                      description: moving counts the moves that are under way.
                      format: int32
                      type: integer
                    name:
                      description: name of the group.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: a group name is lower-case letters, digits and '-',
                          such as 'infra'
                        rule: '!format.dns1123Label().validate(self).hasValue()'
                    nextMoveDue:
                      description: nextMoveDue is when the first of the problems that
                        wait only for rebalance.after will have lasted that long.
                      format: date-time
                      type: string
                    nodes:
                      description: nodes that are in it.
                      format: int32
                      type: integer
                    offSplit:
                      description: offSplit pods are in the group, and in a share
                        that has more of their workload than its split gives it.
                      format: int32
                      type: integer
                    overflowed:
                      description: overflowed pods were put in another group because
                        this one was full.
                      format: int32
                      type: integer
                    pending:
                      description: pending pods have none.
                      format: int32
                      type: integer
                    running:
                      description: running pods have a node. They include the misplaced
                        and overflowed ones.
                      format: int32
                      type: integer
                    skewed:
                      description: skewed counts the workloads that could be more
                        even over zones or nodes.
                      format: int32
                      type: integer
                  required:
                  - misplaced
                  - moving
                  - name
                  - nodes
                  - overflowed
                  - pending
                  - running
                  - skewed
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                description: observedGeneration is that of the spec which the status
                  is about.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: 'set metadata.name to ''cluster'': a cluster has one PlacementPolicy'
          rule: self.metadata.name == 'cluster'
    served: true
    storage: true
    subresources:
      status: {}


---
# Source: bulkhead/templates/crd.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    app.kubernetes.io/name: bulkhead
  name: podmoves.bulkhead.dev
spec:
  group: bulkhead.dev
  names:
    kind: PodMove
    listKind: PodMoveList
    plural: podmoves
    singular: podmove
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.workload
      name: Workload
      type: string
    - jsonPath: .spec.reason
      name: Reason
      type: string
    - jsonPath: .spec.method
      name: Method
      type: string
    - jsonPath: .spec.from
      name: From
      type: string
    - jsonPath: .status.to
      name: To
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          PodMove records the replacement of one running pod by a successor on another node. It is the move's only state.
          While the successor starts, the PodMove is the old pod's controller. A PodMove also records an eviction that has to wait.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: spec is what was decided when the move was planned.
            properties:
              deadline:
                description: 'deadline is when the move is given up. For Eviction
                  it is when the hold was to end: a change to the policy changes the
                  hold.'
                format: date-time
                type: string
              from:
                description: from is the pod's node.
                type: string
              gracePeriodSeconds:
                description: gracePeriodSeconds is that of the held eviction, if it
                  had one.
                format: int64
                type: integer
              group:
                description: group is the pod's group in the PlacementPolicy.
                type: string
              method:
                description: method is StartFirst, EvictFirst or Wait. The leader
                  changes Wait to StartFirst if the successor can start first.
                enum:
                - StartFirst
                - EvictFirst
                - Wait
                type: string
              newestPods:
                description: newestPods tells the workload's earlier pods from the
                  successor.
                properties:
                  created:
                    description: created is the creation time of the pods.
                    format: date-time
                    nullable: true
                    type: string
                  uids:
                    description: uids are those of the pods.
                    items:
                      description: |-
                        UID is a type that holds unique ID values, including UUIDs.  Because we
                        don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                        intent and helps make sure that UIDs and names do not get conflated.
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              owner:
                description: owner is the object that decides how many pods the workload
                  has.
                properties:
                  apiVersion:
                    description: apiVersion of the workload.
                    type: string
                  kind:
                    description: kind of the workload.
                    type: string
                  name:
                    description: name of the object.
                    type: string
                  uid:
                    description: uid of the object.
                    type: string
                required:
                - apiVersion
                - kind
                - name
                - uid
                type: object
              plannedNode:
                description: |-
                  plannedNode is where the simulation put the successor. Other moves leave its room free until the successor has a node.
                  A move for Split has none if its successor waits for an autoscaler's node.
                type: string
              pod:
                description: pod is the pod that moves.
                properties:
                  name:
                    description: name of the object.
                    type: string
                  uid:
                    description: uid of the object.
                    type: string
                required:
                - name
                - uid
                type: object
              policyGeneration:
                description: policyGeneration is the generation of the PlacementPolicy
                  under which the move was planned.
                format: int64
                type: integer
              reason:
                description: 'reason is why the pod moves: Eviction, or a value of
                  the policy''s rebalance.reasons.'
                type: string
              recovered:
                description: recovered says that release 0.3 found the pod in the
                  middle of a move that had no PodMove. Later releases do not set
                  it.
                type: boolean
              replicaSet:
                description: replicaSet is where an undone StartFirst move returns
                  the pod.
                properties:
                  hash:
                    description: hash is the value of that label.
                    type: string
                  hashLabel:
                    description: hashLabel is the key of the label by which the ReplicaSet
                      tells its pods from those of other revisions.
                    type: string
                  name:
                    description: name of the object.
                    type: string
                  uid:
                    description: uid of the object.
                    type: string
                required:
                - hash
                - hashLabel
                - name
                - uid
                type: object
              replicas:
                description: replicas is how many pods the workload had to keep available
                  when the move was planned.
                format: int32
                type: integer
              requests:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: requests are the successor's.
                type: object
              scale:
                default: 0
                description: scale is always 0. A PodDisruptionBudget adds up the
                  scales of its pods' controllers, and the workload's own scale covers
                  the old pod.
                format: int32
                maximum: 0
                minimum: 0
                type: integer
              schedulerRenewTime:
                description: schedulerRenewTime is when the successor's scheduler
                  had last renewed its lease. An EvictFirst move waits for the next
                  renewal.
                format: date-time
                type: string
              workload:
                description: workload is the owner as kubectl takes it, such as deployment/grafana.
                type: string
            required:
            - deadline
            - from
            - method
            - newestPods
            - owner
            - pod
            - reason
            - replicas
            - workload
            type: object
          status:
            default:
              phase: Running
            description: status is how far the move has come.
            properties:
              backoffUntil:
                description: backoffUntil is when the workload may be moved again.
                  It is set only if no pod could be annotated with that time.
                format: date-time
                type: string
              cause:
                description: cause is why the move was given up. A Running move that
                  has a cause is being undone.
                type: string
              drainEnded:
                description: drainEnded says that the pod's node was back in use after
                  the hold had ended. The next drain gets a new hold.
                type: boolean
              endTime:
                description: endTime is when the move ended.
                format: date-time
                type: string
              message:
                description: message says what the move waits for, or why it ended.
                type: string
              passCause:
                description: passCause is why the successor of a pod whose eviction
                  is held does not start first.
                type: string
              phase:
                description: phase is Running until the move ends as Succeeded, Undone
                  or Failed.
                enum:
                - Running
                - Succeeded
                - Undone
                - Failed
                type: string
              refusal:
                description: refusal is the API server's answer to the last write
                  that it refused.
                type: string
              startTime:
                description: startTime is when the pod left its ReplicaSet, or was
                  evicted. A move without it has changed nothing.
                format: date-time
                type: string
              successor:
                description: successor is the pod that takes the place of the pod
                  that moves.
                properties:
                  name:
                    description: name of the object.
                    type: string
                  uid:
                    description: uid of the object.
                    type: string
                required:
                - name
                - uid
                type: object
              to:
                description: to is the successor's node, or the planned node until
                  the successor has one.
                type: string
              waitingFor:
                description: waitingFor is what a running move needs next.
                type: string
            type: object
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .status.phase
    served: true
    storage: true
    subresources:
      scale:
        specReplicasPath: .spec.scale
        statusReplicasPath: .status.scale
      status: {}


---
# Source: bulkhead/templates/rbac-controller.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bulkhead-controller
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
rules:
- apiGroups: [bulkhead.dev]
  resources: [placementpolicies, podmoves]
  verbs: [get, list, watch]
- apiGroups: [bulkhead.dev]
  resources: [placementpolicies/status]
  verbs: [update]
# The webhooks read a namespace that their cache does not show as labelled yet, and a node that it does not show as cordoned.
- apiGroups: [""]
  resources: [namespaces, nodes]
  verbs: [get]
# What the planner reads.
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingadmissionpolicies, mutatingadmissionpolicybindings, mutatingwebhookconfigurations]
  resourceNames: [bulkhead, bulkhead-split, bulkhead-stamp]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, resourcequotas]
  verbs: [list, watch]
- apiGroups: [apps]
  resources: [daemonsets, deployments, replicasets, statefulsets]
  verbs: [list, watch]
- apiGroups: [argoproj.io]
  resources: [rollouts]
  verbs: [list, watch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [bulkhead-scheduler, kube-scheduler]
  verbs: [list, watch]
- apiGroups: [node.k8s.io]
  resources: [runtimeclasses]
  verbs: [list, watch]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list, watch]
- apiGroups: [scheduling.k8s.io]
  resources: [priorityclasses]
  verbs: [list, watch]
- apiGroups: [storage.k8s.io]
  resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
  verbs: [list, watch]
# Moves and splits. The admission policy bulkhead-controller limits the patches, and allows create only as a dry run.
- apiGroups: [bulkhead.dev]
  resources: [podmoves]
  verbs: [create, update, delete]
- apiGroups: [bulkhead.dev]
  resources: [podmoves/status]
  verbs: [update]
- apiGroups: [""]
  resources: [pods]
  verbs: [get, create, patch]
- apiGroups: [apps]
  resources: [replicasets, statefulsets]
  verbs: [get]
- apiGroups: [""]
  resources: [pods/eviction]
  verbs: [create]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create, patch]

---
# Source: bulkhead/templates/rbac-usage.yaml
# For groups that have usage. It is a role of its own, since Bulkhead is ready without it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bulkhead-usage
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
rules:
- apiGroups: [metrics.k8s.io]
  resources: [nodes, pods]
  verbs: [list]

---
# Source: bulkhead/templates/rbac.yaml
# What system:kube-scheduler and system:volume-scheduler allow, less the leases, plus what Bulkhead's plugins read.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bulkhead-scheduler
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
rules:
# Groups, and room for agents.
- apiGroups: [bulkhead.dev]
  resources: [placementpolicies]
  verbs: [list, watch]
- apiGroups: [apps]
  resources: [daemonsets]
  verbs: [list, watch]
- apiGroups: [scheduling.k8s.io]
  resources: [priorityclasses]
  verbs: [list, watch]
- apiGroups: [node.k8s.io]
  resources: [runtimeclasses]
  verbs: [list, watch]
# Scheduling and preemption.
- apiGroups: [""]
  resources: [namespaces, nodes, replicationcontrollers, services]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch, delete]
- apiGroups: [""]
  resources: [bindings, pods/binding]
  verbs: [create]
- apiGroups: [""]
  resources: [pods/status]
  verbs: [patch, update]
- apiGroups: [apps]
  resources: [replicasets, statefulsets]
  verbs: [get, list, watch]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [get, list, watch]
- apiGroups: ["", events.k8s.io]
  resources: [events]
  verbs: [create, patch, update]
# Volumes.
- apiGroups: [""]
  resources: [persistentvolumeclaims, persistentvolumes]
  verbs: [get, list, watch, patch, update]
- apiGroups: [storage.k8s.io]
  resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
  verbs: [get, list, watch]
# Dynamic resource allocation.
- apiGroups: [resource.k8s.io]
  resources: [deviceclasses, devicetaintrules, resourceslices]
  verbs: [get, list, watch]
- apiGroups: [resource.k8s.io]
  resources: [resourceclaims]
  verbs: [get, list, watch, create, patch, update, delete]
- apiGroups: [resource.k8s.io]
  resources: [resourceclaims/status]
  verbs: [get, list, watch, patch, update]
- apiGroups: [resource.k8s.io]
  resources: [resourceclaims/binding]
  verbs: [patch, update]
- apiGroups: [""]
  resources: [pods/finalizers]
  verbs: [update]
# Checking who asks for /metrics.
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]

---
# Source: bulkhead/templates/reader.yaml
# What `kubectl bulkhead` reads. It is bound to no one.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bulkhead-reader
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
rules:
- apiGroups: [bulkhead.dev]
  resources: [placementpolicies, podmoves]
  verbs: [get, list]
- apiGroups: [""]
  resources: [namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods]
  verbs: [get, list]
- apiGroups: [""]
  resources: [resourcequotas, services]
  verbs: [list]
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  verbs: [list]
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingadmissionpolicies, mutatingadmissionpolicybindings]
  resourceNames: [bulkhead]
  verbs: [list]
- apiGroups: [apps]
  resources: [daemonsets, deployments, replicasets, statefulsets]
  verbs: [get, list]
- apiGroups: [argoproj.io]
  resources: [rollouts]
  verbs: [list]
- apiGroups: [autoscaling.k8s.io]
  resources: [verticalpodautoscalers]
  verbs: [list]
- apiGroups: [batch]
  resources: [cronjobs, jobs]
  verbs: [get, list]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [bulkhead-controller, bulkhead-scheduler, kube-scheduler]
  verbs: [get, list]
- apiGroups: [metrics.k8s.io]
  resources: [nodes, pods]
  verbs: [list]
- apiGroups: [node.k8s.io]
  resources: [runtimeclasses]
  verbs: [get, list]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [get, list]
- apiGroups: [scheduling.k8s.io]
  resources: [priorityclasses]
  verbs: [get, list]
- apiGroups: [storage.k8s.io]
  resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
  verbs: [get, list]

---
# Source: bulkhead/templates/reader.yaml
# Whoever may view a namespace may see why its pods were moved.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bulkhead-view-podmoves
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- apiGroups: [bulkhead.dev]
  resources: [podmoves]
  verbs: [get, list, watch]

---
# Source: bulkhead/templates/webhook.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bulkhead-webhook
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
rules:
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations]
  resourceNames: [bulkhead-webhook, bulkhead-drains]
  verbs: [list, watch, update]
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations]
  resourceNames: [bulkhead-split, bulkhead-stamp, bulkhead-stop-delay]
  verbs: [list, watch, update]

---
# Source: bulkhead/templates/rbac-controller.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: bulkhead-controller
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: bulkhead-controller}
subjects:
- {kind: ServiceAccount, name: bulkhead-controller, namespace: "bulkhead-system"}

---
# Source: bulkhead/templates/rbac-usage.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: bulkhead-usage
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: bulkhead-usage}
subjects:
- {kind: ServiceAccount, name: bulkhead-scheduler, namespace: "bulkhead-system"}
- {kind: ServiceAccount, name: bulkhead-controller, namespace: "bulkhead-system"}

---
# Source: bulkhead/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: bulkhead-scheduler
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: bulkhead-scheduler}
subjects:
- {kind: ServiceAccount, name: bulkhead-scheduler, namespace: "bulkhead-system"}

---
# Source: bulkhead/templates/webhook.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: bulkhead-webhook
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: bulkhead-webhook}
subjects:
- {kind: ServiceAccount, name: bulkhead-controller, namespace: "bulkhead-system"}

---
# Source: bulkhead/templates/rbac-controller.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: bulkhead-controller
  namespace: "bulkhead-system"
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [bulkhead-controller]
  verbs: [get, update]

---
# Source: bulkhead/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: bulkhead-scheduler
  namespace: "bulkhead-system"
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
rules:
# RBAC cannot limit create to one name.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [bulkhead-scheduler]
  verbs: [get, update]

---
# Source: bulkhead/templates/webhook.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: bulkhead-webhook
  namespace: "bulkhead-system"
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
rules:
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [bulkhead-webhook]
  verbs: [list, watch, update]

---
# Source: bulkhead/templates/rbac-controller.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: bulkhead-controller
  namespace: "bulkhead-system"
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: bulkhead-controller}
subjects:
- {kind: ServiceAccount, name: bulkhead-controller, namespace: "bulkhead-system"}

---
# Source: bulkhead/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: bulkhead-scheduler
  namespace: "bulkhead-system"
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: bulkhead-scheduler}
subjects:
- {kind: ServiceAccount, name: bulkhead-scheduler, namespace: "bulkhead-system"}

---
# Source: bulkhead/templates/rbac.yaml
# The cluster's client CA, with which the scheduler authenticates callers.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: bulkhead-scheduler-authentication-reader
  namespace: kube-system
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects:
- {kind: ServiceAccount, name: bulkhead-scheduler, namespace: "bulkhead-system"}

---
# Source: bulkhead/templates/webhook.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: bulkhead-webhook
  namespace: "bulkhead-system"
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: bulkhead-webhook}
subjects:
- {kind: ServiceAccount, name: bulkhead-controller, namespace: "bulkhead-system"}

---
# Source: bulkhead/templates/metrics.yaml
apiVersion: v1
kind: Service
metadata:
  name: bulkhead-scheduler-metrics
  namespace: "bulkhead-system"
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
spec:
  # Headless: each replica has its own metrics.
  clusterIP: None
  selector:
    app.kubernetes.io/name: bulkhead
  ports:
  - {name: https, port: 10259, targetPort: https}

---
# Source: bulkhead/templates/webhook.yaml
apiVersion: v1
kind: Service
metadata:
  name: bulkhead-webhook
  namespace: "bulkhead-system"
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
spec:
  selector: {app.kubernetes.io/name: bulkhead-controller}
  ports:
  - {name: webhook, port: 443, targetPort: webhook}

---
# Source: bulkhead/templates/workload-controller.yaml
apiVersion: v1
kind: Service
metadata:
  name: bulkhead-controller-metrics
  namespace: "bulkhead-system"
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: bulkhead-controller}
  ports:
  - {name: http, port: 8080, targetPort: http}

---
# Source: bulkhead/templates/scheduler.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: bulkhead-scheduler
  namespace: "bulkhead-system"
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: bulkhead
  template:
    metadata:
      labels:
        app.kubernetes.io/name: bulkhead
        app.kubernetes.io/version: 0.4.0
      annotations:
        # The scheduler reads its config once; a new checksum restarts it.
        checksum/config: "55416759750033e7d0ff7106e96176bbfb098e246ba9142c7528f6fe2f59e2cb"
    spec:
      serviceAccountName: bulkhead-scheduler
      # Bulkhead cannot place the pods that would start it.
      schedulerName: default-scheduler
      nodeSelector:
        kubernetes.io/arch: amd64
        kubernetes.io/os: linux
      priorityClassName: system-cluster-critical
      tolerations:
      - key: CriticalAddonsOnly
        operator: Exists
      - key: node-role.kubernetes.io/infra
        operator: Exists
      - key: dedicated
        value: infra
      # The image names its user by number, so a platform that assigns user IDs is free to.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          matchLabels: {app.kubernetes.io/name: bulkhead}
      - topologyKey: topology.kubernetes.io/zone
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          matchLabels: {app.kubernetes.io/name: bulkhead}
      containers:
      - name: scheduler
        image: "bulkhead-scheduler:0.4.0"
        imagePullPolicy: IfNotPresent
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        terminationMessagePolicy: FallbackToLogsOnError
        args:
        - --config=/etc/bulkhead/config.yaml
        ports:
        - {name: https, containerPort: 10259}
        startupProbe:
          httpGet: {path: /livez, port: https, scheme: HTTPS}
          periodSeconds: 2
          timeoutSeconds: 5
          failureThreshold: 150
        livenessProbe:
          httpGet: {path: /livez, port: https, scheme: HTTPS}
          timeoutSeconds: 15
          failureThreshold: 8
        readinessProbe:
          httpGet: {path: /readyz, port: https, scheme: HTTPS}
          periodSeconds: 5
          timeoutSeconds: 15
        resources:
          requests:
            cpu: 100m
            memory: 256Mi
        volumeMounts:
        - {name: config, mountPath: /etc/bulkhead, readOnly: true}
      volumes:
      - name: config
        configMap: {name: bulkhead-scheduler}

---
# Source: bulkhead/templates/workload-controller.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: bulkhead-controller
  namespace: "bulkhead-system"
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: bulkhead-controller}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: bulkhead-controller
        app.kubernetes.io/version: 0.4.0
    spec:
      serviceAccountName: bulkhead-controller
      # Bulkhead cannot place the pods that would start it.
      schedulerName: default-scheduler
      nodeSelector:
        kubernetes.io/arch: amd64
        kubernetes.io/os: linux
      priorityClassName: system-cluster-critical
      tolerations:
      - key: CriticalAddonsOnly
        operator: Exists
      - key: node-role.kubernetes.io/infra
        operator: Exists
      - key: dedicated
        value: infra
      # The image names its user by number, so a platform that assigns user IDs is free to.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          matchLabels: {app.kubernetes.io/name: bulkhead-controller}
      - topologyKey: topology.kubernetes.io/zone
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          matchLabels: {app.kubernetes.io/name: bulkhead-controller}
      containers:
      - name: controller
        image: "bulkhead-scheduler:0.4.0"
        imagePullPolicy: IfNotPresent
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        terminationMessagePolicy: FallbackToLogsOnError
        command: [/bulkhead-controller]
        args:
        - --leader-elect-resource-namespace=bulkhead-system
        - --moves=true
        - --webhook-address=:10250
        # A replica that is being drained answers until it has left the Service. The other pods of its node are evicted just then.
        lifecycle:
          preStop: {sleep: {seconds: 5}}
        ports:
        - {name: http, containerPort: 8080}
        - {name: webhook, containerPort: 10250}
        livenessProbe:
          httpGet: {path: /healthz, port: http}
          timeoutSeconds: 15
          failureThreshold: 8
        readinessProbe:
          httpGet: {path: /readyz, port: http}
          periodSeconds: 5
          timeoutSeconds: 15
        resources:
          requests:
            cpu: 50m
            memory: 128Mi

---
# Source: bulkhead/templates/webhook-drains.yaml
# The controller gives new pods their preStop sleep. It writes the webhooks' matchConditions, which are false while
# the policy asks for no stop delay.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: bulkhead-stop-delay
  annotations:
    # AKS's admissions enforcer would rewrite the namespaceSelector, which takes kube-system out and makes helm upgrade fail.
    admissions.enforcer/disabled: "true"
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
webhooks:
- name: kube-system.stop-delay.bulkhead.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service: {name: bulkhead-webhook, namespace: "bulkhead-system"}
  timeoutSeconds: 1
  # If the controller is down, pods are created without a delay.
  failurePolicy: Ignore
  sideEffects: None
  # A later mutation may inject a sidecar.
  reinvocationPolicy: IfNeeded
  namespaceSelector:
    matchExpressions:
    - key: bulkhead.dev/admission
      operator: NotIn
      values:
      - stamp
      - route
    - key: kubernetes.io/metadata.name
      operator: In
      values:
      - kube-system
    - key: bulkhead.dev/drains
      operator: In
      values:
      - "on"
  rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods], scope: Namespaced}
- name: labelled.stop-delay.bulkhead.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service: {name: bulkhead-webhook, namespace: "bulkhead-system"}
  timeoutSeconds: 1
  # If the controller is down, pods are created without a delay.
  failurePolicy: Ignore
  sideEffects: None
  # A later mutation may inject a sidecar.
  reinvocationPolicy: IfNeeded
  namespaceSelector:
    matchExpressions:
    - key: bulkhead.dev/admission
      operator: In
      values:
      - stamp
      - route
    - key: bulkhead.dev/drains
      operator: NotIn
      values:
      - "off"
  rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods], scope: Namespaced}
- name: workloads.stop-delay.bulkhead.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service: {name: bulkhead-webhook, namespace: "bulkhead-system"}
  timeoutSeconds: 1
  # If the controller is down, pods are created without a delay.
  failurePolicy: Ignore
  sideEffects: None
  # A later mutation may inject a sidecar.
  reinvocationPolicy: IfNeeded
  namespaceSelector:
    matchExpressions:
    - key: bulkhead.dev/admission
      operator: NotIn
      values:
      - stamp
      - route
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
    - key: bulkhead.dev/drains
      operator: NotIn
      values:
      - "off"
  rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods], scope: Namespaced}

---
# Source: bulkhead/templates/webhook-split.yaml
# The controller gates the new pods of splits, so that its leader can give each a share. It writes the webhook's
# matchConditions, which are false while the policy has no split.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: bulkhead-split
  annotations:
    # AKS's admissions enforcer would rewrite the namespaceSelector, which takes kube-system out and makes helm upgrade fail.
    admissions.enforcer/disabled: "true"
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
webhooks:
- name: split.bulkhead.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service: {name: bulkhead-webhook, namespace: "bulkhead-system"}
  timeoutSeconds: 3
  # If the controller is down, pods are scheduled without a share.
  failurePolicy: Ignore
  sideEffects: None
  # A later mutation may change the labels by which a split matches the pod.
  reinvocationPolicy: IfNeeded
  namespaceSelector:
    matchExpressions:
    - {key: bulkhead.dev/admission, operator: In, values: [stamp, route]}
  rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods], scope: Namespaced}

---
# Source: bulkhead/templates/webhook-drains.yaml
# The controller holds evictions in namespaces that lack the admission label; bulkhead-webhook covers the others.
# It writes the webhooks' matchConditions, which are false while the policy has no drains.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: bulkhead-drains
  annotations:
    # AKS's admissions enforcer would rewrite the namespaceSelector, which takes kube-system out and makes helm upgrade fail.
    admissions.enforcer/disabled: "true"
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
webhooks:
- name: kube-system.evictions.bulkhead.dev
  # An eviction that times out passes, so this webhook gets time to answer a whole node's evictions on a busy machine.
  admissionReviewVersions: [v1]
  clientConfig:
    service: {name: bulkhead-webhook, namespace: "bulkhead-system"}
  timeoutSeconds: 10
  # If the controller is down or slow, requests go ahead as they would without it.
  failurePolicy: Ignore
  sideEffects: NoneOnDryRun
  rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/eviction], scope: Namespaced}
  namespaceSelector:
    matchExpressions:
    - key: bulkhead.dev/admission
      operator: NotIn
      values:
      - stamp
      - route
    - key: kubernetes.io/metadata.name
      operator: In
      values:
      - kube-system
    - key: bulkhead.dev/drains
      operator: In
      values:
      - "on"
- name: workloads.evictions.bulkhead.dev
  # An eviction that times out passes, so this webhook gets time to answer a whole node's evictions on a busy machine.
  admissionReviewVersions: [v1]
  clientConfig:
    service: {name: bulkhead-webhook, namespace: "bulkhead-system"}
  timeoutSeconds: 10
  # If the controller is down or slow, requests go ahead as they would without it.
  failurePolicy: Ignore
  sideEffects: NoneOnDryRun
  rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/eviction], scope: Namespaced}
  namespaceSelector:
    matchExpressions:
    - key: bulkhead.dev/admission
      operator: NotIn
      values:
      - stamp
      - route
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
    - key: bulkhead.dev/drains
      operator: NotIn
      values:
      - "off"

---
# Source: bulkhead/templates/webhook.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: bulkhead-webhook
  annotations:
    # AKS's admissions enforcer would rewrite the namespaceSelector, which takes kube-system out and makes helm upgrade fail.
    admissions.enforcer/disabled: "true"
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
webhooks:
- name: evictions.bulkhead.dev
  # An eviction that times out passes, so this webhook gets time to answer a whole node's evictions on a busy machine.
  admissionReviewVersions: [v1]
  clientConfig:
    service: {name: bulkhead-webhook, namespace: "bulkhead-system"}
  timeoutSeconds: 10
  # If the controller is down or slow, requests go ahead as they would without it.
  failurePolicy: Ignore
  sideEffects: NoneOnDryRun
  rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/eviction], scope: Namespaced}
  namespaceSelector:
    matchExpressions:
    - {key: bulkhead.dev/admission, operator: In, values: [stamp, route]}
  matchConditions:
  # The controller's own evictions end its moves. Its dry runs probe the webhook.
  - name: not-the-controller
    expression: request.userInfo.username != 'system:serviceaccount:bulkhead-system:bulkhead-controller' || request.name == 'Bulkhead-Probe'
# These two refuse nothing. They mark the policy's status as out of date before the change that outdates it is stored.
- name: labels.bulkhead.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service: {name: bulkhead-webhook, namespace: "bulkhead-system"}
  timeoutSeconds: 3
  # If the controller is down or slow, requests go ahead as they would without it.
  failurePolicy: Ignore
  sideEffects: NoneOnDryRun
  rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [namespaces], scope: Cluster}
  matchConditions:
  - name: admission-label-changes
    expression: object.metadata.?labels[?'bulkhead.dev/admission'] != oldObject.metadata.?labels[?'bulkhead.dev/admission']
# Before this webhook answers, the controller also removes its scheduling gate from every pod.
- name: uninstall.bulkhead.dev
  admissionReviewVersions: [v1]
  clientConfig:
    service: {name: bulkhead-webhook, namespace: "bulkhead-system"}
  timeoutSeconds: 30
  # If the controller is down or slow, requests go ahead as they would without it.
  failurePolicy: Ignore
  sideEffects: NoneOnDryRun
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: "bulkhead-system"}
  rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps], scope: Namespaced}
  - {apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [serviceaccounts], scope: Namespaced}
  matchConditions:
  - name: uninstall
    expression: "request.name == (request.operation == 'CREATE' ? 'bulkhead-uninstalling' : 'bulkhead-controller')"

---
# Source: bulkhead/templates/flowschema.yaml
# The API server's own schemas give these levels only to ServiceAccounts of kube-system. Elsewhere the lease would
# queue in workload-low with every other ServiceAccount's requests, and a busy cluster could cost Bulkhead its leadership.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: bulkhead-leader-election
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
spec:
  matchingPrecedence: 200
  priorityLevelConfiguration: {name: leader-election}
  distinguisherMethod: {type: ByUser}
  rules:
  - subjects:
    - {kind: ServiceAccount, serviceAccount: {name: bulkhead-scheduler, namespace: "bulkhead-system"}}
    - {kind: ServiceAccount, serviceAccount: {name: bulkhead-controller, namespace: "bulkhead-system"}}
    resourceRules:
    - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update], namespaces: ["bulkhead-system"]}

---
# Source: bulkhead/templates/flowschema.yaml
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: bulkhead-scheduler
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
spec:
  matchingPrecedence: 800
  priorityLevelConfiguration: {name: workload-high}
  distinguisherMethod: {type: ByNamespace}
  rules:
  - subjects:
    - {kind: ServiceAccount, serviceAccount: {name: bulkhead-scheduler, namespace: "bulkhead-system"}}
    resourceRules:
    - {apiGroups: ["*"], resources: ["*"], verbs: ["*"], namespaces: ["*"], clusterScope: true}
    nonResourceRules:
    - {nonResourceURLs: ["*"], verbs: ["*"]}

---
# Source: bulkhead/templates/admission.yaml
# Writes a group's rules into new pods. It is Admit of internal/cluster/admission in CEL, and a test holds the two equal.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: bulkhead
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
spec:
  paramKind: {apiVersion: bulkhead.dev/v1alpha1, kind: PlacementPolicy}
  failurePolicy: Ignore
  # A later mutation may replace the stamp, or change the labels that it was given for.
  reinvocationPolicy: IfNeeded
  # Defaults are spelled out: this field is atomic, so they would show as a conflict or as drift.
  matchConstraints:
    matchPolicy: Equivalent
    objectSelector: {}
    namespaceSelector:
      matchExpressions:
      - {key: bulkhead.dev/admission, operator: In, values: [stamp, route]}
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods], scope: Namespaced}

  # A variable is evaluated when first used. The values of a literal map must have one type, hence dyn().
  variables:
  # A move changes none of a pod's rules.
  - name: labels
    expression: object.metadata.?labels.orValue({}).transformMap(key, value, key != 'bulkhead.dev/moving', value)
  - name: annotations
    expression: object.metadata.?annotations.orValue({})
  - name: namespaceLabels
    expression: namespaceObject.metadata.labels
  - name: controllers
    expression: object.metadata.?ownerReferences.orValue([]).filter(owner, owner.?controller.orValue(false))
  - name: isAgent
    expression: variables.controllers.exists(owner, owner.kind == 'DaemonSet')
  - name: isMirror
    expression: "'kubernetes.io/config.mirror' in variables.annotations"
  - name: namesThirdScheduler
    expression: "!(object.spec.schedulerName in ['default-scheduler', 'gke.io/optimize-utilization-scheduler', 'bulkhead'])"
  # Under a policy that has no groups, every pod is exempt.
  - name: groups
    expression: "params.spec.?groups.orValue([{'name': 'none'}])"
  # Whether the exempt rules match, and then whether each group's do.
  - name: matches
    expression: |-
      ([params.spec.?exempt.orValue([])] + variables.groups.map(group, group.?pods.orValue([]))).map(rules, rules.exists(rule,
        (!has(rule.namespaces) || request.namespace in rule.namespaces) &&
        (!has(rule.namespaceSelector) ||
          rule.namespaceSelector.?matchLabels.orValue({}).all(key, value,
            key in variables.namespaceLabels && variables.namespaceLabels[key] == value) &&
          rule.namespaceSelector.?matchExpressions.orValue([]).all(e,
            (e.operator in ['In', 'Exists']) == (e.key in variables.namespaceLabels &&
              (e.operator in ['Exists', 'DoesNotExist'] || variables.namespaceLabels[e.key] in e.values)))) &&
        (!has(rule.podSelector) ||
          rule.podSelector.?matchLabels.orValue({}).all(key, value,
            key in variables.labels && variables.labels[key] == value) &&
          rule.podSelector.?matchExpressions.orValue([]).all(e,
            (e.operator in ['In', 'Exists']) == (e.key in variables.labels &&
              (e.operator in ['Exists', 'DoesNotExist'] || variables.labels[e.key] in e.values))))))
  - name: isExempt
    expression: "!has(params.spec.groups) || variables.matches[0]"
  - name: home
    expression: variables.groups.transformList(i, group, variables.matches[i + 1] || !has(group.pods), group)[0]
  - name: affinity
    expression: object.spec.?affinity.orValue({})
  - name: givenTerms
    expression: variables.affinity.?nodeAffinity.?requiredDuringSchedulingIgnoredDuringExecution.?nodeSelectorTerms.orValue([])
  - name: maxTerms
    expression: "64"
  # What an earlier stamp has added. That does not pin a pod.
  - name: record
    expression: |-
      size(variables.givenTerms) > variables.maxTerms ? [] :
        variables.annotations[?'bulkhead.dev/stamp-added'].orValue('').split('\n').filter(entry, entry != '')
  - name: isPinned
    expression: |-
      has(object.spec.nodeName) ||
      object.spec.?nodeSelector.orValue({}).transformList(key, value, {'key': dyn(key), 'operator': dyn('In'), 'values': dyn([value])}).exists(r,
        (r.key == 'kubernetes.io/hostname' ? r.operator == 'In' && size(r.?values.orValue([])) == 1 :
         r.key == 'kubernetes.io/role' ? r.operator == 'In' && r.?values.orValue([]).all(role, role in ['control-plane', 'master']) :
         r.key in ['node-role.kubernetes.io/control-plane', 'node-role.kubernetes.io/master'] && r.operator in ['In', 'Exists'])) ||
      size(variables.givenTerms) > 0 && variables.givenTerms.all(term,
        term.?matchFields.orValue([]).exists(r, r.operator == 'In') ||
        term.?matchExpressions.orValue([]).exists(r,
          (r.key == 'kubernetes.io/hostname' ? r.operator == 'In' && size(r.?values.orValue([])) == 1 :
           r.key == 'kubernetes.io/role' ? r.operator == 'In' && r.?values.orValue([]).all(role, role in ['control-plane', 'master']) :
           r.key in ['node-role.kubernetes.io/control-plane', 'node-role.kubernetes.io/master'] && r.operator in ['In', 'Exists']) &&
          !(['nodeAffinity', string(r.key), string(r.operator)].join(' ') + (size(r.?values.orValue([])) == 0 ? '' : ' ' + r.values.join(' ')) in variables.record)))
  - name: inNoGroup
    expression: variables.isExempt || variables.home.?pinnedPods.orValue('') == 'Anywhere' && variables.isPinned
  - name: stampedFor
    expression: variables.annotations[?'bulkhead.dev/stamped-for'].orValue('')
  - name: untouched
    expression: |-
      variables.isAgent || variables.isMirror || variables.namesThirdScheduler || has(object.spec.nodeName) && !variables.inNoGroup

  # Who places it? Bulkhead cannot place the pods that would start it, and is not tested with gangs.
  - name: isBulkhead
    expression: request.namespace == 'bulkhead-system' && variables.labels[?'app.kubernetes.io/name'].orValue('') in ['bulkhead', 'bulkhead-controller']
  - name: isToBeRouted
    expression: |-
      variables.namespaceLabels['bulkhead.dev/admission'] == 'route' && object.spec.schedulerName != 'bulkhead' &&
      !variables.inNoGroup && !variables.isBulkhead && !has(object.spec.schedulingGroup)
  # Indexes into groups, home first. Any other scheduler would treat overflow groups as equal to home.
  - name: open
    expression: |-
      ([variables.home.name] + (!variables.inNoGroup && (variables.isToBeRouted || object.spec.schedulerName == 'bulkhead') ?
        variables.home.?overflow.?to.orValue([]) : [])).map(name, variables.groups.map(group, string(group.name)).indexOf(string(name)))

  # Who are its peers?
  - name: replicaLabels
    expression: |-
      ['statefulset.kubernetes.io/pod-name', 'apps.kubernetes.io/pod-index', 'controller-revision-hash',
       'batch.kubernetes.io/job-completion-index', 'topology.kubernetes.io/zone', 'topology.kubernetes.io/region'] +
      variables.home.?spread.?ignoreLabels.orValue([])
  - name: peerLabels
    expression: |-
      size(variables.controllers) == 0 ? {} : variables.labels.transformMap(key, value,
        !(key in variables.replicaLabels) && (value == '' || value != object.metadata.?name.orValue('')), value)
  - name: peers
    expression: variables.peerLabels.transformList(key, value, key + '=' + value).sort().join(',')

  # All that an earlier stamp has added is taken back if it was for another group or other peers.
  - name: takesBack
    expression: |-
      size(variables.record) > 0 && (variables.inNoGroup || variables.stampedFor != variables.home.name ||
        variables.record.exists(entry,
          (entry.startsWith('podAntiAffinity ') || entry.startsWith('topologySpread ')) && !entry.endsWith(' ' + variables.peers)))
  - name: stale
    expression: "variables.takesBack ? variables.record : []"

  # Node affinity. With many node rules, terms do not leave out other open groups, or the pod could outgrow etcd.
  - name: exemptNodes
    expression: params.spec.?exemptNodes.orValue([])
  - name: nodeRules
    expression: size(variables.exemptNodes) + variables.groups.map(group, size(group.?nodes.orValue([]))).sum()
  # For each open group, the requirements that say "not exempt, and in no earlier group".
  - name: notEarlier
    expression: |-
      variables.open.transformList(n, i, (variables.exemptNodes +
        variables.groups.slice(0, i).transformList(j, group, variables.nodeRules <= (n == 0 ? 56 : 48) || !(j in variables.open), group.nodes).flatten()
      ).distinct().map(rule,
        {'key': dyn(rule.label), 'operator': dyn(has(rule.values) ? 'NotIn' : 'DoesNotExist'), 'values': dyn(rule.?values.orValue([]))}))
  # For each open group, the requirements of which a node must meet one.
  - name: members
    expression: |-
      variables.open.map(i, variables.groups[i].?nodes.orValue([]).map(rule,
        {'key': dyn(rule.label), 'operator': dyn(has(rule.values) ? 'In' : 'Exists'), 'values': dyn(rule.?values.orValue([]))}))
  # Lists of requirements, of which a node must meet one. A lone catch-all may have every node, and then needs none.
  - name: groupTerms
    expression: |-
      variables.members.transformList(n, members, size(members) == 0 ? [variables.notEarlier[n]] : members.map(r, [r] + variables.notEarlier[n]))
        .flatten().filter(term, size(term) > 0)
  # Copied down to the strings, with every field present so that equal terms compare equal. Once any policy's
  # matchConditions have read the pod, the API server cannot put the pod's own lists into a patch.
  - name: copiedTerms
    expression: |-
      variables.givenTerms.map(term,
        {'matchExpressions': term.?matchExpressions.orValue([]), 'matchFields': term.?matchFields.orValue([])}.transformMap(field, requirements,
          requirements.map(r, {'key': dyn(r.key), 'operator': dyn(r.operator), 'values': dyn(r.?values.orValue([]).map(value, string(value)))})))
  # Without stale requirements, and without the terms that had no others.
  - name: ownTerms
    expression: |-
      !variables.takesBack ? dyn(variables.copiedTerms) : dyn(variables.copiedTerms.map(term, {
        'matchExpressions': dyn(term.matchExpressions.filter(r, !(['nodeAffinity', string(r.key), string(r.operator)].join(' ') + (size(r.?values.orValue([])) == 0 ? '' : ' ' + r.values.join(' ')) in variables.stale))),
        'matchFields': dyn(term.matchFields)
      }).transformList(i, term,
        size(term.matchExpressions) + size(term.matchFields) > 0 || size(variables.copiedTerms[i].matchExpressions) == 0, term).distinct())
  # Own terms stay as they are if they match no node, or already say all that a group's term says.
  - name: isKept
    expression: |-
      variables.ownTerms.map(term, size(term.matchExpressions) + size(term.matchFields) == 0 ||
        variables.groupTerms.exists(ours, ours.all(r, r in term.matchExpressions)))
  - name: keptTerms
    expression: variables.ownTerms.transformList(i, term, variables.isKept[i], term)
  - name: looseTerms
    expression: variables.ownTerms.transformList(i, term, !variables.isKept[i], term)
  # A pod that is in a group and is not stamped gets only its scheduler and tolerations.
  - name: stamps
    expression: |-
      !variables.inNoGroup && size(variables.givenTerms) <= variables.maxTerms &&
      size(variables.keptTerms) + size(variables.looseTerms) * size(variables.groupTerms) <= variables.maxTerms
  - name: narrows
    expression: variables.stamps && size(variables.groupTerms) > 0 && (size(variables.ownTerms) == 0 || size(variables.looseTerms) > 0)
  # Terms are alternatives, so each loose term is combined with each of the groups'.
  - name: terms
    expression: |-
      !variables.narrows ? dyn(variables.ownTerms) :
      size(variables.ownTerms) == 0 ? dyn(variables.groupTerms.map(ours, {'matchExpressions': ours}).distinct()) :
      dyn(variables.keptTerms + variables.groupTerms.map(ours, variables.looseTerms.map(term, {
        'matchExpressions': dyn(term.matchExpressions + ours.filter(r, !(r in term.matchExpressions))),
        'matchFields': dyn(term.matchFields)
      })).flatten().distinct().filter(term, !(term in variables.keptTerms)))
  - name: newRequirements
    expression: |-
      !variables.narrows ? [] : (variables.members + variables.notEarlier).flatten()
        .filter(r, !variables.ownTerms.exists(term, r in term.matchExpressions))

  # Tolerations. Two are the same whatever their tolerationSeconds, so that the pod's own choice stands.
  - name: givenTolerations
    expression: |-
      object.spec.?tolerations.orValue([]).map(t, 'toleration ' + t.?key.orValue('') + (t.?operator.orValue('') == 'Exists' ? '' : '=' + t.?value.orValue('')) + ':' + t.?effect.orValue(''))
  - name: groupTolerations
    expression: "variables.isExempt ? [] : variables.open.map(i, variables.groups[i].?tolerations.orValue([])).flatten()"
  - name: tolerationEntries
    expression: |-
      variables.groupTolerations.map(t, 'toleration ' + t.?key.orValue('') + (t.?operator.orValue('') == 'Exists' ? '' : '=' + t.?value.orValue('')) + ':' + t.?effect.orValue(''))
  - name: allTolerations
    expression: |-
      dyn(object.spec.?tolerations.orValue([]).transformList(i, t, !(variables.givenTolerations[i] in variables.stale), t)) + dyn(variables.groupTolerations)
  - name: allEntries
    expression: variables.givenTolerations.filter(entry, !(entry in variables.stale)) + variables.tolerationEntries
  # Indexes into groupTolerations. PodTolerationRestriction would drop one that another covers, and so fail every update of the pod.
  - name: newTolerations
    expression: |-
      variables.tolerationEntries.transformList(i, entry,
        i == variables.tolerationEntries.indexOf(entry) && (!(entry in variables.givenTolerations) || entry in variables.stale) &&
        !variables.allTolerations.exists(j, wide, variables.allEntries[j] != entry &&
          wide.?key.orValue('') in ['', string(variables.groupTolerations[i].?key.orValue(''))] && wide.?effect.orValue('') in ['', string(variables.groupTolerations[i].?effect.orValue(''))] &&
          (wide.?operator.orValue('') == 'Exists' || wide.?operator.orValue('') in ['', 'Equal'] &&
            variables.groupTolerations[i].?operator.orValue('') != 'Exists' && wide.?value.orValue('') == variables.groupTolerations[i].?value.orValue('')) &&
          (!has(wide.tolerationSeconds) || has(variables.groupTolerations[i].tolerationSeconds) && variables.groupTolerations[i].tolerationSeconds <= wide.tolerationSeconds)), i)

  # Required spread. Preferred spread is not stamped, since Karpenter buys nodes to satisfy preferences.
  - name: spread
    expression: |-
      (variables.home.?spread.?overrides.orValue([]).filter(override,
        (!has(override.pods.namespaces) || request.namespace in override.pods.namespaces) &&
        (!has(override.pods.namespaceSelector) ||
          override.pods.namespaceSelector.?matchLabels.orValue({}).all(key, value,
            key in variables.namespaceLabels && variables.namespaceLabels[key] == value) &&
          override.pods.namespaceSelector.?matchExpressions.orValue([]).all(e,
            (e.operator in ['In', 'Exists']) == (e.key in variables.namespaceLabels &&
              (e.operator in ['Exists', 'DoesNotExist'] || variables.namespaceLabels[e.key] in e.values)))) &&
        (!has(override.pods.podSelector) ||
          override.pods.podSelector.?matchLabels.orValue({}).all(key, value,
            key in variables.labels && variables.labels[key] == value) &&
          override.pods.podSelector.?matchExpressions.orValue([]).all(e,
            (e.operator in ['In', 'Exists']) == (e.key in variables.labels &&
              (e.operator in ['Exists', 'DoesNotExist'] || variables.labels[e.key] in e.values))))
      ) + [variables.home.?spread.orValue({})])[0]
  - name: antiAffinity
    expression: variables.affinity.?podAntiAffinity.?requiredDuringSchedulingIgnoredDuringExecution.orValue([])
  - name: antiAffinityEntries
    expression: variables.antiAffinity.map(rule, 'podAntiAffinity ' + rule.topologyKey + ' ' + rule.?labelSelector.?matchLabels.orValue({}).transformList(key, value, key + '=' + value).sort().join(','))
  - name: constraints
    expression: object.spec.?topologySpreadConstraints.orValue([])
  - name: constraintEntries
    expression: |-
      variables.constraints.map(rule, rule.whenUnsatisfiable != 'DoNotSchedule' ? '' :
        'topologySpread ' + rule.topologyKey + ' ' + rule.?labelSelector.?matchLabels.orValue({}).transformList(key, value, key + '=' + value).sort().join(','))
  - name: hardConstraints
    expression: |-
      variables.constraints.transformList(i, c,
        c.whenUnsatisfiable == 'DoNotSchedule' && !(variables.takesBack && variables.constraintEntries[i] in variables.stale), c)
  - name: hardRules
    expression: |-
      variables.hardConstraints +
      variables.affinity.?podAffinity.?requiredDuringSchedulingIgnoredDuringExecution.orValue([]) +
      variables.antiAffinity.transformList(i, term, !(variables.takesBack && variables.antiAffinityEntries[i] in variables.stale), term)
  - name: hardRulesHere
    expression: |-
      variables.hardRules.filter(rule,
        !has(rule.namespaces) && !has(rule.namespaceSelector) ||
        request.namespace in rule.?namespaces.orValue([]) ||
        has(rule.namespaceSelector) &&
          rule.namespaceSelector.?matchLabels.orValue({}).all(key, value,
            key in variables.namespaceLabels && variables.namespaceLabels[key] == value) &&
          rule.namespaceSelector.?matchExpressions.orValue([]).all(e,
            (e.operator in ['In', 'Exists']) == (e.key in variables.namespaceLabels &&
              (e.operator in ['Exists', 'DoesNotExist'] || variables.namespaceLabels[e.key] in e.values))))
  # The topology keys on which a hard rule of the pod's selects the pod itself. The group adds nothing there.
  - name: ownTopologies
    expression: |-
      variables.hardRulesHere.filter(rule,
        !rule.?mismatchLabelKeys.orValue([]).exists(key, key in variables.labels) &&
        has(rule.labelSelector) &&
          rule.labelSelector.?matchLabels.orValue({}).all(key, value,
            key in variables.labels && variables.labels[key] == value) &&
          rule.labelSelector.?matchExpressions.orValue([]).all(e,
            (e.operator in ['In', 'Exists']) == (e.key in variables.labels &&
              (e.operator in ['Exists', 'DoesNotExist'] || variables.labels[e.key] in e.values)))
      ).map(rule, rule.topologyKey)
  - name: spreadsOverNodes
    expression: |-
      variables.stamps && variables.spread.?nodes.orValue('') == 'Required' && size(variables.peerLabels) > 0 &&
      !('kubernetes.io/hostname' in variables.ownTopologies)
  # The API refuses two constraints with one key and action, whatever they select.
  - name: spreadsOverZones
    expression: |-
      variables.stamps && variables.spread.?zones.orValue('') == 'Required' && size(variables.peerLabels) > 0 &&
      !variables.hardConstraints.exists(c, c.topologyKey == 'topology.kubernetes.io/zone') &&
      !('topology.kubernetes.io/zone' in variables.ownTopologies)
  - name: nodeSpread
    expression: |-
      {'topologyKey': dyn('kubernetes.io/hostname'), 'labelSelector': dyn({'matchLabels': variables.peerLabels})}
  # A pod that is being moved would keep its successor out of its zone.
  - name: zoneSpread
    expression: |-
      {'topologyKey': dyn('topology.kubernetes.io/zone'),
       'labelSelector': dyn({'matchLabels': dyn(variables.peerLabels),
         'matchExpressions': dyn([{'key': 'bulkhead.dev/moving', 'operator': 'DoesNotExist'}])}),
       'maxSkew': dyn(1), 'whenUnsatisfiable': dyn('DoNotSchedule'), 'nodeTaintsPolicy': dyn('Honor'),
       'minDomains': has(variables.spread.minZones) ? dyn(variables.spread.minZones) : dyn(null)}

  - name: newRecord
    expression: |-
      ((variables.takesBack ? [] : variables.record) +
        variables.newRequirements.map(r, ['nodeAffinity', string(r.key), string(r.operator)].join(' ') + (size(r.?values.orValue([])) == 0 ? '' : ' ' + r.values.join(' '))) +
        variables.newTolerations.map(i, variables.tolerationEntries[i]) +
        (variables.spreadsOverNodes ? ['podAntiAffinity kubernetes.io/hostname ' + variables.peers] : [])
          .filter(entry, !(entry in variables.antiAffinityEntries) || entry in variables.stale) +
        (variables.spreadsOverZones ? ['topologySpread topology.kubernetes.io/zone ' + variables.peers] : [])
      ).map(entry, string(entry)).distinct().sort().join('\n')

  # One mutation, so that a pod is stamped whole or not at all.
  # A JSON patch creates no parents, so each part is added at the first field that the pod lacks.
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: |-
        variables.untouched ? [] :

        (!variables.takesBack ? [] : (
          variables.givenTolerations.transformList(i, entry, entry in variables.stale, '/spec/tolerations/' + string(i)) +
          variables.constraintEntries.transformList(i, entry, entry in variables.stale, '/spec/topologySpreadConstraints/' + string(i)) +
          variables.antiAffinityEntries.transformList(i, entry, entry in variables.stale,
            '/spec/affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution/' + string(i))
        ).reverse().map(path, JSONPatch{op: 'remove', path: path})) +

        (!variables.stamps ?
          ['bulkhead.dev/stamped-for', 'bulkhead.dev/stamp-added'].filter(key, key in variables.annotations).map(key,
            JSONPatch{op: 'remove', path: '/metadata/annotations/' + jsonpatch.escapeKey(key)}) :
        has(object.metadata.annotations) ? [
          JSONPatch{op: 'add', path: '/metadata/annotations/bulkhead.dev~1stamped-for', value: variables.home.name},
          JSONPatch{op: 'add', path: '/metadata/annotations/bulkhead.dev~1stamp-added', value: variables.newRecord}] :
          [JSONPatch{op: 'add', path: '/metadata/annotations', value:
            {'bulkhead.dev/stamped-for': string(variables.home.name), 'bulkhead.dev/stamp-added': string(variables.newRecord)}}]) +

        (variables.isToBeRouted ? [JSONPatch{op: 'add', path: '/spec/schedulerName', value: 'bulkhead'}] : []) +

        (has(object.spec.tolerations) ? [] : [JSONPatch{op: 'add', path: '/spec/tolerations', value: []}]) +
        variables.newTolerations.map(i, JSONPatch{op: 'add', path: '/spec/tolerations/-', value: variables.groupTolerations[i]}) +

        (has(object.spec.affinity) || !variables.narrows && !variables.spreadsOverNodes ? [] :
          [JSONPatch{op: 'add', path: '/spec/affinity', value: {}}]) +

        (!variables.narrows && !(variables.takesBack && size(variables.givenTerms) > 0) ? [] : [
          size(variables.terms) == 0 ?
            JSONPatch{op: 'remove', path: '/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution'} :
          has(variables.affinity.nodeAffinity) ?
            JSONPatch{op: 'add', path: '/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution', value: {'nodeSelectorTerms': variables.terms}} :
            JSONPatch{op: 'add', path: '/spec/affinity/nodeAffinity', value: {'requiredDuringSchedulingIgnoredDuringExecution': {'nodeSelectorTerms': variables.terms}}}]) +

        (!variables.spreadsOverNodes ? [] : [
          !has(variables.affinity.podAntiAffinity) ?
            JSONPatch{op: 'add', path: '/spec/affinity/podAntiAffinity', value: {'requiredDuringSchedulingIgnoredDuringExecution': [variables.nodeSpread]}} :
          size(variables.antiAffinity) == 0 ?
            JSONPatch{op: 'add', path: '/spec/affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution', value: [variables.nodeSpread]} :
            JSONPatch{op: 'add', path: '/spec/affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution/-', value: variables.nodeSpread}]) +

        (!variables.spreadsOverZones ? [] : [size(variables.constraints) > 0 ?
          JSONPatch{op: 'add', path: '/spec/topologySpreadConstraints/-', value: variables.zoneSpread} :
          JSONPatch{op: 'add', path: '/spec/topologySpreadConstraints', value: [variables.zoneSpread]}])

---
# Source: bulkhead/templates/admission.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: bulkhead
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
spec:
  policyName: bulkhead
  paramRef: {name: cluster, parameterNotFoundAction: Allow}

---
# Source: bulkhead/templates/admission-controller.yaml
# A namespace's administrator may have every right there. The controller acts on PodMoves, so no tenant may write them.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: bulkhead-podmoves
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    objectSelector: {}
    namespaceSelector: {}
    resourceRules:
    - {apiGroups: [bulkhead.dev], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [podmoves, podmoves/status], scope: Namespaced}
  matchConditions:
  - name: not-the-controller
    expression: request.userInfo.username != 'system:serviceaccount:bulkhead-system:bulkhead-controller'
  # A backup tool restores PodMoves with the rest of a namespace. The controller ends such a move, since its pod has gone.
  - name: not-a-cluster-administrator
    expression: "!authorizer.group('bulkhead.dev').resource('podmoves').check('create').allowed()"
  validations:
  - expression: request.operation == 'UPDATE' && object.spec == oldObject.spec && object.?status == oldObject.?status
    reason: Forbidden
    message: only bulkhead-controller and cluster administrators may write a PodMove

---
# Source: bulkhead/templates/admission-controller.yaml
# RBAC cannot say which fields a patch may change. This can: an image, say, is out of the controller's reach.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: bulkhead-controller
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    objectSelector: {}
    namespaceSelector: {}
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods], scope: Namespaced}
  matchConditions:
  - name: controller
    expression: request.userInfo.username == 'system:serviceaccount:bulkhead-system:bulkhead-controller'
  - name: not-a-dry-run-of-a-successor
    expression: request.operation != 'CREATE' || !request.dryRun
  variables:
  - name: both
    expression: "[object.metadata, oldObject.metadata]"
  - name: otherLabels
    expression: |-
      variables.both.map(m, m.?labels.orValue({}).transformMap(key, value, !(key in ['pod-template-hash', 'rollouts-pod-template-hash', 'bulkhead.dev/moving']), value))
  - name: gates
    expression: "[object.spec, oldObject.spec].map(s, s.?schedulingGates.orValue([]).map(gate, gate.name))"
  # The patch that gives a pod its share. Of the fields that the API server lets anyone update, it may change only the
  # tolerations and the node affinity, and the API server lets those only gain entries.
  - name: liftsOwnGate
    expression: |-
      'bulkhead.dev/split' in variables.gates[1] && variables.gates[0] == variables.gates[1].filter(name, name != 'bulkhead.dev/split') &&
      object.spec.containers == oldObject.spec.containers && object.spec.?initContainers == oldObject.spec.?initContainers &&
      object.spec.?nodeSelector == oldObject.spec.?nodeSelector && object.spec.?activeDeadlineSeconds == oldObject.spec.?activeDeadlineSeconds
  # OpenShift's SecurityContextConstraints write the last two whenever a pod is updated.
  - name: otherAnnotations
    expression: |-
      variables.both.map(m, m.?annotations.orValue({}).transformMap(key, value,
        !(key in ['bulkhead.dev/share', 'bulkhead.dev/any-share', 'bulkhead.dev/stamp-added'] && variables.liftsOwnGate) &&
        !(key in ['bulkhead.dev/move', 'bulkhead.dev/move-backoff', 'bulkhead.dev/recount', 'bulkhead.dev/deletion-cost', 'controller.kubernetes.io/pod-deletion-cost',
          'openshift.io/scc', 'security.openshift.io/validated-scc-subject-type']), value))
  - name: otherOwners
    expression: |-
      variables.both.map(m, m.?ownerReferences.orValue([]).filter(owner, !(owner.kind in ['Deployment', 'Rollout', 'ReplicaSet', 'PodMove'])))
  - name: hasController
    expression: |-
      variables.both.map(m, m.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false)))
  validations:
  - expression: >-
      request.operation == 'UPDATE' && (object.spec == oldObject.spec || variables.liftsOwnGate) &&
      object.metadata.?finalizers.orValue([]) == oldObject.metadata.?finalizers.orValue([]) &&
      variables.otherLabels[0] == variables.otherLabels[1] && variables.otherAnnotations[0] == variables.otherAnnotations[1] &&
      variables.otherOwners[0] == variables.otherOwners[1] && (variables.hasController[0] || !variables.hasController[1])
    reason: Forbidden
    message: >-
      bulkhead-controller may change only the labels, annotations and owner reference of a move, and the share of a pod that it has gated. The likely cause is a mutating
      webhook or policy, such as Kyverno's, that changes pods on update: have that skip the ServiceAccount bulkhead-controller

---
# Source: bulkhead/templates/enforce.yaml
# Objects to new pods that would get around their group, in namespaces that have the label bulkhead.dev/enforce.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: bulkhead-enforce
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
spec:
  paramKind: {apiVersion: bulkhead.dev/v1alpha1, kind: PlacementPolicy}
  failurePolicy: Ignore
  # The bindings select namespaces too, but only this selector limits a failure to find the CRD.
  matchConstraints:
    matchPolicy: Equivalent
    objectSelector: {}
    namespaceSelector:
      matchExpressions:
      - {key: bulkhead.dev/enforce, operator: In, values: [warn, deny]}
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods], scope: Namespaced}

  variables:
  # A move changes none of a pod's rules.
  - name: labels
    expression: object.metadata.?labels.orValue({}).transformMap(key, value, key != 'bulkhead.dev/moving', value)
  - name: annotations
    expression: object.metadata.?annotations.orValue({})
  - name: namespaceLabels
    expression: namespaceObject.metadata.labels
  - name: controllers
    expression: object.metadata.?ownerReferences.orValue([]).filter(owner, owner.?controller.orValue(false))
  - name: isAgent
    expression: variables.controllers.exists(owner, owner.kind == 'DaemonSet')
  - name: isMirror
    expression: "'kubernetes.io/config.mirror' in variables.annotations"
  - name: namesThirdScheduler
    expression: "!(object.spec.schedulerName in ['default-scheduler', 'gke.io/optimize-utilization-scheduler', 'bulkhead'])"
  # Under a policy that has no groups, every pod is exempt.
  - name: groups
    expression: "params.spec.?groups.orValue([{'name': 'none'}])"
  # Whether the exempt rules match, and then whether each group's do.
  - name: matches
    expression: |-
      ([params.spec.?exempt.orValue([])] + variables.groups.map(group, group.?pods.orValue([]))).map(rules, rules.exists(rule,
        (!has(rule.namespaces) || request.namespace in rule.namespaces) &&
        (!has(rule.namespaceSelector) ||
          rule.namespaceSelector.?matchLabels.orValue({}).all(key, value,
            key in variables.namespaceLabels && variables.namespaceLabels[key] == value) &&
          rule.namespaceSelector.?matchExpressions.orValue([]).all(e,
            (e.operator in ['In', 'Exists']) == (e.key in variables.namespaceLabels &&
              (e.operator in ['Exists', 'DoesNotExist'] || variables.namespaceLabels[e.key] in e.values)))) &&
        (!has(rule.podSelector) ||
          rule.podSelector.?matchLabels.orValue({}).all(key, value,
            key in variables.labels && variables.labels[key] == value) &&
          rule.podSelector.?matchExpressions.orValue([]).all(e,
            (e.operator in ['In', 'Exists']) == (e.key in variables.labels &&
              (e.operator in ['Exists', 'DoesNotExist'] || variables.labels[e.key] in e.values))))))
  - name: isExempt
    expression: "!has(params.spec.groups) || variables.matches[0]"
  - name: home
    expression: variables.groups.transformList(i, group, variables.matches[i + 1] || !has(group.pods), group)[0]
  - name: affinity
    expression: object.spec.?affinity.orValue({})
  - name: givenTerms
    expression: variables.affinity.?nodeAffinity.?requiredDuringSchedulingIgnoredDuringExecution.?nodeSelectorTerms.orValue([])
  - name: maxTerms
    expression: "64"
  # What an earlier stamp has added. That does not pin a pod.
  - name: record
    expression: |-
      size(variables.givenTerms) > variables.maxTerms ? [] :
        variables.annotations[?'bulkhead.dev/stamp-added'].orValue('').split('\n').filter(entry, entry != '')
  - name: isPinned
    expression: |-
      has(object.spec.nodeName) ||
      object.spec.?nodeSelector.orValue({}).transformList(key, value, {'key': dyn(key), 'operator': dyn('In'), 'values': dyn([value])}).exists(r,
        (r.key == 'kubernetes.io/hostname' ? r.operator == 'In' && size(r.?values.orValue([])) == 1 :
         r.key == 'kubernetes.io/role' ? r.operator == 'In' && r.?values.orValue([]).all(role, role in ['control-plane', 'master']) :
         r.key in ['node-role.kubernetes.io/control-plane', 'node-role.kubernetes.io/master'] && r.operator in ['In', 'Exists'])) ||
      size(variables.givenTerms) > 0 && variables.givenTerms.all(term,
        term.?matchFields.orValue([]).exists(r, r.operator == 'In') ||
        term.?matchExpressions.orValue([]).exists(r,
          (r.key == 'kubernetes.io/hostname' ? r.operator == 'In' && size(r.?values.orValue([])) == 1 :
           r.key == 'kubernetes.io/role' ? r.operator == 'In' && r.?values.orValue([]).all(role, role in ['control-plane', 'master']) :
           r.key in ['node-role.kubernetes.io/control-plane', 'node-role.kubernetes.io/master'] && r.operator in ['In', 'Exists']) &&
          !(['nodeAffinity', string(r.key), string(r.operator)].join(' ') + (size(r.?values.orValue([])) == 0 ? '' : ' ' + r.values.join(' ')) in variables.record)))
  - name: inNoGroup
    expression: variables.isExempt || variables.home.?pinnedPods.orValue('') == 'Anywhere' && variables.isPinned
  - name: stampedFor
    expression: variables.annotations[?'bulkhead.dev/stamped-for'].orValue('')
  - name: isFromDaemonSetController
    expression: request.userInfo.username in ['system:serviceaccount:kube-system:daemon-set-controller', 'system:kube-controller-manager']
  - name: passes
    expression: |-
      variables.isAgent && variables.isFromDaemonSetController ||
      variables.isMirror && 'system:nodes' in request.userInfo.groups ||
      variables.inNoGroup
  # Anyone can write the annotation, so it counts only where admission would have corrected it.
  - name: isStamped
    expression: |-
      variables.namespaceLabels[?'bulkhead.dev/admission'].orValue('') in ['stamp', 'route'] && variables.stampedFor == variables.home.name
  # Stamping fails open, and nothing here can tell that it is down. So a pod passes if admission would have stamped or
  # routed it. The stamp leaves out only a pod that would end with too many terms.
  - name: missedAdmission
    expression: |-
      variables.namespaceLabels[?'bulkhead.dev/admission'].orValue('') == 'route' && !has(dyn(object.spec).schedulingGroup) ||
      variables.namespaceLabels[?'bulkhead.dev/admission'].orValue('') in ['stamp', 'route'] &&
        size(variables.givenTerms) * [1, size(variables.home.?nodes.orValue([]))].max() <= variables.maxTerms
  - name: subject
    expression: "'the pod is in group \"' + variables.home.name + '\", but '"

  validations:
  - expression: variables.passes || !has(object.spec.nodeName)
    reason: Forbidden
    messageExpression: >-
      variables.subject + 'spec.nodeName takes it past every scheduler: select the node by the label kubernetes.io/hostname instead,
      or set pinnedPods: Anywhere on the group'
  - expression: variables.passes || !variables.namesThirdScheduler
    reason: Forbidden
    messageExpression: >-
      variables.subject + 'it names a scheduler that knows nothing of groups: remove spec.schedulerName,
      or list the pod under exempt in the PlacementPolicy'
  - expression: variables.passes || !variables.isAgent
    reason: Forbidden
    messageExpression: >-
      variables.subject + 'it claims a DaemonSet as its owner, and that controller did not create it: remove the owner reference,
      or list the pod under exempt in the PlacementPolicy'
  - expression: >-
      variables.passes || has(object.spec.nodeName) || variables.namesThirdScheduler || variables.isAgent ||
      object.spec.schedulerName == 'bulkhead' || variables.isStamped || variables.missedAdmission
    reason: Forbidden
    messageExpression: >-
      variables.subject + 'it is neither stamped nor for Bulkhead: set spec.schedulerName to bulkhead, or label the namespace bulkhead.dev/admission=route'

---
# Source: bulkhead/templates/webhook.yaml
# The right to update a webhook would let the controller see, change or refuse any request in the cluster.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: bulkhead-webhook
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    objectSelector: {}
    namespaceSelector: {}
    resourceRules:
    - {apiGroups: [admissionregistration.k8s.io], apiVersions: [v1], operations: [UPDATE], resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations], scope: Cluster}
  matchConditions:
  - name: controller
    expression: request.userInfo.username == 'system:serviceaccount:bulkhead-system:bulkhead-controller'
  validations:
  - expression: >-
      object.webhooks.size() == oldObject.webhooks.size() && object.webhooks.all(i, webhook,
        webhook.rules == oldObject.webhooks[i].rules && webhook.failurePolicy == oldObject.webhooks[i].failurePolicy &&
        webhook.namespaceSelector == oldObject.webhooks[i].namespaceSelector && webhook.timeoutSeconds == oldObject.webhooks[i].timeoutSeconds &&
        webhook.objectSelector == oldObject.webhooks[i].objectSelector &&
        (object.metadata.name in ['bulkhead-split', 'bulkhead-drains', 'bulkhead-stop-delay'] ||
          webhook.?matchConditions == oldObject.webhooks[i].?matchConditions) &&
        webhook.clientConfig.service.name == oldObject.webhooks[i].clientConfig.service.name &&
        webhook.clientConfig.service.namespace == oldObject.webhooks[i].clientConfig.service.namespace)
    reason: Forbidden
    message: bulkhead-controller may not change what its webhook is called for, or where

---
# Source: bulkhead/templates/admission-controller.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: bulkhead-podmoves
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
spec:
  policyName: bulkhead-podmoves
  validationActions: [Deny]

---
# Source: bulkhead/templates/admission-controller.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: bulkhead-controller
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
spec:
  policyName: bulkhead-controller
  validationActions: [Deny]

---
# Source: bulkhead/templates/enforce.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: bulkhead-enforce-deny
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
spec:
  policyName: bulkhead-enforce
  paramRef: {name: cluster, parameterNotFoundAction: Allow}
  validationActions: [Deny, Audit]
  matchResources:
    matchPolicy: Equivalent
    objectSelector: {}
    namespaceSelector:
      matchLabels: {bulkhead.dev/enforce: deny}

---
# Source: bulkhead/templates/enforce.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: bulkhead-enforce-warn
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
spec:
  policyName: bulkhead-enforce
  paramRef: {name: cluster, parameterNotFoundAction: Allow}
  validationActions: [Warn, Audit]
  matchResources:
    matchPolicy: Equivalent
    objectSelector: {}
    namespaceSelector:
      matchLabels: {bulkhead.dev/enforce: warn}

---
# Source: bulkhead/templates/webhook.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: bulkhead-webhook
  labels:
    app.kubernetes.io/name: bulkhead
    app.kubernetes.io/version: "0.4.0"
spec:
  policyName: bulkhead-webhook
  validationActions: [Deny]
