{{- if include "bulkhead.admits" . }}
# Writes a group's rules into new pods. It is Stamp of pkg/policy in CEL, and a test holds the two equal.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: bulkhead
  labels:
    {{- include "bulkhead.labels" . | nindent 4 }}
spec:
  paramKind: {apiVersion: bulkhead.dev/v1alpha1, kind: PlacementPolicy}
  failurePolicy: {{ .Values.admission.failurePolicy }}
  reinvocationPolicy: Never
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

  # Which group is the pod in, if any?
  - name: labels
    expression: object.metadata.?labels.orValue({})
  - name: namespaceLabels
    expression: namespaceObject.metadata.labels
  - name: controllers
    expression: object.metadata.?ownerReferences.orValue([]).filter(owner, owner.?controller.orValue(false))
  - name: groups
    expression: params.spec.groups
  - name: exemptRules
    expression: params.spec.?exempt.orValue([])
  - name: matchingRules
    expression: |-
      (variables.exemptRules + variables.groups.map(group, has(group.pods), group.pods).flatten()).filter(rule,
        (!has(rule.namespaces) || request.namespace in rule.namespaces) &&
        (!has(rule.namespaceSelector) ||
          {{- include "bulkhead.selects" (dict "selector" "rule.namespaceSelector" "labels" "variables.namespaceLabels") | nindent 10 }}) &&
        (!has(rule.podSelector) ||
          {{- include "bulkhead.selects" (dict "selector" "rule.podSelector" "labels" "variables.labels") | nindent 10 }}))
  - name: untouched
    expression: |-
      has(object.spec.nodeName) ||
      !(object.spec.schedulerName in ['default-scheduler', 'bulkhead']) ||
      variables.controllers.exists(owner, owner.kind == 'DaemonSet') ||
      variables.exemptRules.exists(rule, rule in variables.matchingRules)
  - name: home
    expression: variables.groups.filter(group, !has(group.pods) || group.pods.exists(rule, rule in variables.matchingRules))[0]

  # Who places it? Bulkhead cannot place the pods that would start it.
  - name: isBulkhead
    expression: request.namespace == '{{ .Release.Namespace }}' && variables.labels[?'app.kubernetes.io/name'].orValue('') == 'bulkhead'
  - name: goesToBulkhead
    expression: |-
      object.spec.schedulerName == 'bulkhead' ||
      variables.namespaceLabels['bulkhead.dev/admission'] == 'route' && !variables.isBulkhead
  # Indexes into groups, home first. Any other scheduler would treat overflow groups as equal to home.
  - name: open
    expression: |-
      ([variables.home.name] + (variables.goesToBulkhead ? variables.home.?overflow.?to.orValue([]) : [])).map(name,
        variables.groups.map(group, string(group.name)).indexOf(string(name)))

  # Node affinity. With many node rules, overflow groups do not leave out other open groups, or the pod could outgrow etcd.
  - name: manyNodeRules
    expression: size(variables.groups.map(group, has(group.nodes), group.nodes).flatten()) > 48
  # For each open group, the requirements that say "in no earlier group".
  - name: notEarlier
    expression: |-
      variables.open.transformList(n, i,
        variables.groups.slice(0, i).transformList(j, group, n == 0 || !(j in variables.open && variables.manyNodeRules), group.nodes)
          .flatten().distinct().map(rule,
            {'key': dyn(rule.label), 'operator': dyn(has(rule.values) ? 'NotIn' : 'DoesNotExist'), 'values': dyn(rule.?values.orValue([]))}))
  # Lists of requirements, of which a node must meet one. A lone catch-all has every node, and needs none.
  - name: groupTerms
    expression: |-
      variables.open.transformList(n, i, !has(variables.groups[i].nodes) ? [variables.notEarlier[n]] :
        variables.groups[i].nodes.map(rule,
          [{'key': dyn(rule.label), 'operator': dyn(has(rule.values) ? 'In' : 'Exists'), 'values': dyn(rule.?values.orValue([]))}] +
          variables.notEarlier[n])
      ).flatten().filter(term, size(term) > 0)
  - name: ownAffinity
    expression: object.spec.?affinity.orValue({})
  - name: hasOwnTerms
    expression: variables.ownAffinity.?nodeAffinity.?requiredDuringSchedulingIgnoredDuringExecution.hasValue()
  # Copied down to the strings, with every field present so that equal terms compare equal. Once any policy's
  # matchConditions have read the pod, the API server cannot put the pod's own lists into a patch.
  - name: ownTerms
    expression: |-
      variables.ownAffinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms.map(term,
        {'matchExpressions': term.?matchExpressions.orValue([]), 'matchFields': term.?matchFields.orValue([])}.transformMap(field, requirements,
          requirements.map(r, {'key': dyn(r.key), 'operator': dyn(r.operator), 'values': dyn(r.?values.orValue([]).map(value, value))})))
  # Own terms that stay as they are: those that match no node, or already say all that a group's term says.
  - name: keptTerms
    expression: |-
      variables.ownTerms.filter(term, size(term.matchExpressions) + size(term.matchFields) == 0 ||
        variables.groupTerms.exists(ours, ours.all(r, r in term.matchExpressions)))
  - name: looseTerms
    expression: variables.ownTerms.filter(term, !(term in variables.keptTerms))
  # Terms are alternatives, so each loose term is combined with each of the groups'.
  - name: narrowedTerms
    expression: |-
      variables.groupTerms.map(ours, variables.looseTerms.map(term, {
        'matchExpressions': dyn(term.matchExpressions + ours.filter(r, !(r in term.matchExpressions))),
        'matchFields': dyn(term.matchFields)
      })).flatten().distinct().filter(term, !(term in variables.keptTerms))
  - name: nodeSelector
    expression: |-
      {'nodeSelectorTerms': variables.hasOwnTerms ? dyn(variables.keptTerms + variables.narrowedTerms) :
        dyn(variables.groupTerms.map(ours, {'matchExpressions': ours}).distinct())}

  # Tolerations. Two are the same whatever their tolerationSeconds, so that the pod's own choice stands.
  - name: ownTolerations
    expression: object.spec.?tolerations.orValue([])
  - name: allTolerations
    expression: variables.ownTolerations + variables.open.map(i, variables.groups[i].?tolerations.orValue([])).flatten()
  - name: tolerationIDs
    expression: |-
      variables.allTolerations.map(t, [
        string(t.?key.orValue('')), t.?operator.orValue('') == 'Exists' ? 'Exists' : 'Equal',
        string(t.?value.orValue('')), string(t.?effect.orValue(''))].join(' '))
  - name: newTolerations
    expression: |-
      variables.allTolerations.transformList(i, toleration,
        i >= size(variables.ownTolerations) && i == variables.tolerationIDs.indexOf(variables.tolerationIDs[i]), toleration)

  # Required spread. Preferred spread is not stamped, since Karpenter buys nodes to satisfy preferences.
  - name: spread
    expression: variables.home.?spread.orValue({})
  - name: replicaLabels
    expression: |-
      ['statefulset.kubernetes.io/pod-name', 'apps.kubernetes.io/pod-index', 'controller-revision-hash',
       'batch.kubernetes.io/job-completion-index', 'topology.kubernetes.io/zone', 'topology.kubernetes.io/region'] +
      variables.spread.?ignoreLabels.orValue([])
  - name: peerLabels
    expression: variables.labels.transformMap(key, value, !(key in variables.replicaLabels), value)
  - name: hasPeers
    expression: size(variables.controllers) > 0 && size(variables.peerLabels) > 0
  - name: hardConstraints
    expression: object.spec.?topologySpreadConstraints.orValue([]).filter(c, c.whenUnsatisfiable == 'DoNotSchedule')
  - name: hardRules
    expression: |-
      variables.hardConstraints +
      variables.ownAffinity.?podAffinity.?requiredDuringSchedulingIgnoredDuringExecution.orValue([]) +
      variables.ownAffinity.?podAntiAffinity.?requiredDuringSchedulingIgnoredDuringExecution.orValue([])
  - name: hardRulesHere
    expression: |-
      variables.hardRules.filter(rule,
        !has(rule.namespaces) && !has(rule.namespaceSelector) ||
        request.namespace in rule.?namespaces.orValue([]) ||
        has(rule.namespaceSelector) &&
          {{- include "bulkhead.selects" (dict "selector" "rule.namespaceSelector" "labels" "variables.namespaceLabels") | nindent 10 }})
  # The topology keys on which a hard rule of the pod's selects the pod itself. The group adds nothing there.
  - name: ownTopologies
    expression: |-
      variables.hardRulesHere.filter(rule,
        !rule.?mismatchLabelKeys.orValue([]).exists(key, key in variables.labels) &&
        has(rule.labelSelector) &&
          {{- include "bulkhead.selects" (dict "selector" "rule.labelSelector" "labels" "variables.labels") | nindent 10 }}
      ).map(rule, rule.topologyKey)
  - name: spreadsOverNodes
    expression: |-
      variables.spread.?nodes.orValue('') == 'Required' && variables.hasPeers &&
      !('kubernetes.io/hostname' in variables.ownTopologies)
  # The API refuses two constraints with one key and action, whatever they select.
  - name: spreadsOverZones
    expression: |-
      variables.spread.?zones.orValue('') == 'Required' && variables.hasPeers &&
      !('topology.kubernetes.io/zone' in variables.ownTopologies) &&
      !variables.hardConstraints.exists(c, c.topologyKey == 'topology.kubernetes.io/zone')
  - name: nodeSpread
    expression: |-
      {'topologyKey': dyn('kubernetes.io/hostname'), 'labelSelector': dyn({'matchLabels': variables.peerLabels})}
  - name: zoneSpread
    expression: |-
      {'topologyKey': dyn('topology.kubernetes.io/zone'), 'labelSelector': dyn({'matchLabels': variables.peerLabels}),
       'maxSkew': dyn(1), 'whenUnsatisfiable': dyn('DoNotSchedule'), 'nodeTaintsPolicy': dyn('Honor'),
       'minDomains': has(variables.spread.minZones) ? dyn(variables.spread.minZones) : dyn(null)}

  # One mutation, so that a pod is stamped whole or not at all.
  # A JSON patch creates no parents, so each part is added at the first field that the pod lacks.
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: |-
        variables.untouched ? [] :

        [has(object.metadata.annotations) ?
          JSONPatch{op: 'add', path: '/metadata/annotations/bulkhead.dev~1stamped-for', value: variables.home.name} :
          JSONPatch{op: 'add', path: '/metadata/annotations', value: {'bulkhead.dev/stamped-for': variables.home.name}}] +

        (variables.goesToBulkhead ? [JSONPatch{op: 'add', path: '/spec/schedulerName', value: 'bulkhead'}] : []) +

        (has(object.spec.tolerations) ?
          variables.newTolerations.map(toleration, JSONPatch{op: 'add', path: '/spec/tolerations/-', value: toleration}) :
          [JSONPatch{op: 'add', path: '/spec/tolerations', value: variables.newTolerations}]) +

        (has(object.spec.affinity) || size(variables.groupTerms) == 0 && !variables.spreadsOverNodes ? [] :
          [JSONPatch{op: 'add', path: '/spec/affinity', value: {}}]) +

        (size(variables.groupTerms) == 0 ? [] : [has(variables.ownAffinity.nodeAffinity) ?
          JSONPatch{op: 'add', path: '/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution', value: variables.nodeSelector} :
          JSONPatch{op: 'add', path: '/spec/affinity/nodeAffinity', value: {'requiredDuringSchedulingIgnoredDuringExecution': variables.nodeSelector}}]) +

        (!variables.spreadsOverNodes ? [] : [
          !has(variables.ownAffinity.podAntiAffinity) ?
            JSONPatch{op: 'add', path: '/spec/affinity/podAntiAffinity', value: {'requiredDuringSchedulingIgnoredDuringExecution': [variables.nodeSpread]}} :
          !has(variables.ownAffinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution) ?
            JSONPatch{op: 'add', path: '/spec/affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution', value: [variables.nodeSpread]} :
            JSONPatch{op: 'add', path: '/spec/affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution/-', value: variables.nodeSpread}]) +

        (!variables.spreadsOverZones ? [] : [has(object.spec.topologySpreadConstraints) ?
          JSONPatch{op: 'add', path: '/spec/topologySpreadConstraints/-', value: variables.zoneSpread} :
          JSONPatch{op: 'add', path: '/spec/topologySpreadConstraints', value: [variables.zoneSpread]}])
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: bulkhead
  labels:
    {{- include "bulkhead.labels" . | nindent 4 }}
spec:
  policyName: bulkhead
  paramRef: {name: cluster, parameterNotFoundAction: Allow}
{{- end }}
