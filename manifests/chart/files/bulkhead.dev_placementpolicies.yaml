---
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
