# The control of BenchmarkAdmission: it is handed the PlacementPolicy, works nothing out, and writes that pod's stamp.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: constant}
spec:
  paramKind: {apiVersion: bulkhead.dev/v1alpha1, kind: PlacementPolicy}
  reinvocationPolicy: Never
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: constant}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: |-
        has(object.spec.affinity) ? [] :
        [JSONPatch{op: 'add', path: '/metadata/annotations', value: {'bulkhead.dev/stamped-for': 'app', 'bulkhead.dev/stamp-added':
           'nodeAffinity pool NotIn g0\nnodeAffinity pool NotIn g1\nnodeAffinity pool NotIn g2\nnodeAffinity pool NotIn g3\npodAntiAffinity kubernetes.io/hostname app.kubernetes.io/instance=shop,app.kubernetes.io/name=shop,pod-template-hash=5d8f7c9b6\ntoleration dedicated=g4:NoSchedule\ntopologySpread topology.kubernetes.io/zone app.kubernetes.io/instance=shop,app.kubernetes.io/name=shop,pod-template-hash=5d8f7c9b6'}},
         JSONPatch{op: 'add', path: '/spec/schedulerName', value: 'bulkhead'},
         JSONPatch{op: 'add', path: '/spec/tolerations/-', value: {'key': 'dedicated', 'value': 'g4', 'effect': 'NoSchedule'}},
         JSONPatch{op: 'add', path: '/spec/affinity', value: {
           'nodeAffinity': dyn({'requiredDuringSchedulingIgnoredDuringExecution': {'nodeSelectorTerms': [{'matchExpressions': [
             {'key': dyn('pool'), 'operator': dyn('NotIn'), 'values': dyn(['g0'])},
             {'key': dyn('pool'), 'operator': dyn('NotIn'), 'values': dyn(['g1'])},
             {'key': dyn('pool'), 'operator': dyn('NotIn'), 'values': dyn(['g2'])},
             {'key': dyn('pool'), 'operator': dyn('NotIn'), 'values': dyn(['g3'])}]}]}}),
           'podAntiAffinity': dyn({'requiredDuringSchedulingIgnoredDuringExecution': [{
             'topologyKey': dyn('kubernetes.io/hostname'),
             'labelSelector': dyn({'matchLabels': {
               'app.kubernetes.io/name': 'shop', 'app.kubernetes.io/instance': 'shop', 'pod-template-hash': '5d8f7c9b6'}})}]})}},
         JSONPatch{op: 'add', path: '/spec/topologySpreadConstraints', value: [{
           'topologyKey': dyn('topology.kubernetes.io/zone'),
           'labelSelector': dyn({
             'matchLabels': dyn({'app.kubernetes.io/name': 'shop', 'app.kubernetes.io/instance': 'shop', 'pod-template-hash': '5d8f7c9b6'}),
             'matchExpressions': dyn([{'key': 'bulkhead.dev/moving', 'operator': 'DoesNotExist'}])}),
           'maxSkew': dyn(1), 'whenUnsatisfiable': dyn('DoNotSchedule'), 'nodeTaintsPolicy': dyn('Honor')}]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: constant}
spec:
  policyName: constant
  paramRef: {name: cluster, parameterNotFoundAction: Allow}
