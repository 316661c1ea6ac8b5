{{- if and .Values.admissionPolicy.enabled (include "assay.ownsNodeResources" .) -}}
{{- $name := printf "%s-core-requests" (include "assay.name" .) -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "assay.clusterMetadata" (list . $name) | nindent 2 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "assay.clusterMetadata" (list . $name) | nindent 2 }}
spec:
  # The daemon checks all this again, and a fault here must stop no pod.
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [CREATE]
      resources: [pods]
  variables:
  - name: annotations
    expression: object.metadata.?annotations.orValue({})
  - name: containers
    expression: object.spec.?initContainers.orValue([]) + object.spec.containers
  - name: bestEffort
    expression: variables.annotations.filter(key, key.startsWith('reserved-cores.assay.node/'))
  - name: notCounts
    expression: |-
      variables.bestEffort.filter(key,
        !variables.annotations[key].matches('^[0-9]{1,4}$') || int(variables.annotations[key]) > 8192)
  - name: orphans
    expression: |-
      variables.bestEffort.filter(key,
        !variables.containers.exists(container, key == 'reserved-cores.assay.node/' + container.name))
  - name: podCpu
    expression: quantity(string(dyn(object).spec.?resources.?requests[?'cpu'].orValue('0')))
  # How many threads a core has depends on the node, but it has at least one. A container without a cpu request of its
  # own draws on the pod's.
  - name: uncovered
    expression: |-
      variables.containers.filter(container,
        (dyn(container).?resources.?requests[?'cpu'].hasValue() || !variables.podCpu.isGreaterThan(quantity('0'))) &&
        quantity(string(dyn(container).?resources.?requests[?'cpu'].orValue('0'))).isLessThan(
          quantity(string(dyn(container).?resources.?requests[?'assay.node/reserved-cores'].orValue('0')))))
  # The most that run at once: all app containers, or one init container.
  - name: cores
    expression: |-
      ([object.spec.containers.map(container, quantity(string(
          dyn(container).?resources.?requests[?'assay.node/reserved-cores'].orValue('0'))).asInteger()).sum()] +
       object.spec.?initContainers.orValue([]).map(container, quantity(string(
          dyn(container).?resources.?requests[?'assay.node/reserved-cores'].orValue('0'))).asInteger())).max()
  validations:
  - expression: size(variables.notCounts) == 0
    messageExpression: "'the annotation ' + variables.notCounts[0] + ' must be a whole number of cores up to 8192'"
  - expression: size(variables.orphans) == 0
    messageExpression: "'the annotation ' + variables.orphans[0] + ' names no container of this pod'"
  - expression: size(variables.uncovered) == 0
    messageExpression: >-
      'container ' + variables.uncovered[0].name + ' must request one cpu for each thread of its assay.node/reserved-cores'
  - expression: >-
      !variables.podCpu.isGreaterThan(quantity('0')) || !variables.podCpu.isLessThan(quantity(string(variables.cores)))
    message: the pod's spec.resources must request one cpu for each thread of its containers' assay.node/reserved-cores
  {{- $target := " *([0-9]{1,4}|([0-9a-fA-F]{4,8}:)?[0-9a-fA-F]{2}:[0-9a-fA-F]{2}[.][0-7]|[a-zA-Z][a-zA-Z0-9_.-]{0,14}) *" }}
  - expression: >-
      variables.annotations[?'assay.node/cores-near'].orValue('0').matches('^{{ $target }}(,{{ $target }}){0,7}$')
    message: >-
      the annotation assay.node/cores-near must list up to 8 interfaces, PCI addresses or NUMA nodes, such as
      "eth0, 0000:3b:00.0, 1"
  {{- $isolated := "variables.annotations[?'assay.node/cores-isolation'].orValue('') == 'isolated'" }}
  - expression: >-
      variables.annotations[?'assay.node/cores-isolation'].orValue('exclusive') in ['containers', 'exclusive', 'isolated']
    message: the annotation assay.node/cores-isolation must be containers, exclusive or isolated
  - expression: >-
      !({{ $isolated }}) ||
      variables.cores > 0 || size(object.spec.?resourceClaims.orValue([])) > 0
    message: only cores that a container requires, by assay.node/reserved-cores, or claims can be isolated
  # The list is the namespaces of cores.isolatedNamespaces, as regular expressions.
  - expression: >-
      !({{ $isolated }}) ||
      {{ include "assay.isolatedNamespaces" . }}.exists(pattern, request.namespace.matches(pattern))
    messageExpression: >-
      'the namespace ' + request.namespace + ' may not have isolated cores; an admin can add it to cores.isolatedNamespaces'
  {{- range $option, $values := dict "alignment" (list "numa" "cache") "kind" (list "performance" "efficiency") "bind-memory" (list "true" "false") }}
  - expression: variables.annotations[?'assay.node/cores-{{ $option }}'].orValue('{{ first $values }}') in {{ toJson $values }}
    message: the annotation assay.node/cores-{{ $option }} must be {{ join " or " $values }}
  {{- end }}
  {{- if include "assay.latches" . }}
  # The API server does not call a webhook late for a pod that did not match it at first.
  - expression: |-
      request.namespace == '{{ include "assay.namespace" . }}' ||
      {{- include "assay.podIsExempt" . | nindent 6 }} ||
      {{ include "assay.podContainers" . }}.all(c,
        !({{ include "assay.containerRequiresCores" . }}) ||
        c.?env.orValue([]).exists(variable,
          variable.name == 'ASSAY_RESERVED_CPUS' && variable.?value.orValue('').startsWith('$(ASSAY_LATCH_BLOCK)')))
    message: >-
      a container that requires cores has no latch; if a webhook that runs after assay's adds the resource, give the
      pod the annotation assay.node/cores-bind-memory: "false", so that assay's is called again
  {{- end }}
{{- end }}
