{{- if and .Values.admissionPolicy.enabled (include "assay.ownsNodeResources" .) -}}
{{- $name := printf "%s-core-resizes" (include "assay.name" .) -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "assay.clusterMetadata" (list . $name) | nindent 2 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
---
# A holder's cpu request must go on covering its threads. The API server cannot see how many a core has on the pod's
# node, so the request may be lowered only to what covers the most that any processor has, which is 8.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "assay.clusterMetadata" (list . $name) | nindent 2 }}
spec:
  # The daemon has the runtime refuse such a resize too, and a fault here must stop no other.
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [UPDATE]
      resources: [pods/resize]
  variables:
  - name: annotations
    expression: dyn(oldObject).metadata.?annotations.orValue({})
  # Of each container that asks for cores: its name, its cores, and its cpu request before and after.
  - name: holders
    expression: |-
      (dyn(oldObject).spec.?initContainers.orValue([]) + dyn(oldObject).spec.containers).map(container, {
        'name': string(container.name),
        'required': string(container.?resources.?requests[?'assay.node/reserved-cores'].orValue('0')),
        'bestEffort': string(variables.annotations[?('reserved-cores.assay.node/' + container.name)].orValue('0')),
        'before': string(container.?resources.?requests[?'cpu'].orValue('0'))
      }).filter(it, it.required != '0' || it.bestEffort.matches('^0*[1-9][0-9]{0,3}$')).map(it, {
        'name': it.name,
        'cores': it.required != '0' ? it.required : it.bestEffort,
        'before': it.before,
        'after': string((dyn(object).spec.?initContainers.orValue([]) + dyn(object).spec.containers)
          .filter(container, container.name == it.name)[0].?resources.?requests[?'cpu'].orValue('0'))
      })
  - name: podCpuBefore
    expression: quantity(string(dyn(oldObject).spec.?resources.?requests[?'cpu'].orValue('0')))
  - name: podCpuAfter
    expression: quantity(string(dyn(object).spec.?resources.?requests[?'cpu'].orValue('0')))
  # A pod that is not bound holds nothing yet, and is held to the rule for new pods.
  - name: threadsPerCore
    expression: "dyn(oldObject).spec.?nodeName.orValue('') == '' ? 1 : 8"
  # A container without a request of its own draws on the pod's, and would cease to if it were given one.
  - name: lowered
    expression: |-
      variables.holders.filter(it, it.after != it.before &&
        quantity(it.after).isLessThan(quantity(string(quantity(it.cores).asInteger() * variables.threadsPerCore))) &&
        quantity(it.after).isLessThan(it.before == '0' ? variables.podCpuBefore : quantity(it.before)))
  validations:
  - expression: size(variables.lowered) == 0
    messageExpression: >-
      'container ' + variables.lowered[0].name + ' asks for reserved cores, so its cpu request must go on covering ' +
      'their threads; to lower it, replace the pod'
  - expression: >-
      !variables.podCpuAfter.isLessThan(variables.podCpuBefore) || variables.holders.all(it, it.after != '0')
    message: the pod's cpu request covers the threads of reserved cores; to lower it, replace the pod
{{- end }}
