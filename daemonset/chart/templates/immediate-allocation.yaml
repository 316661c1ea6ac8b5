{{- if (.Values.immediateAllocation).enabled -}}
{{- $name := printf "%s-claims" (include "assay.name" .) -}}
{{- /* An upgrade with --reuse-values has none of the chart's defaults for these. */ -}}
{{- $values := .Values.immediateAllocation -}}
{{- $taints := ternary $values.tolerateTaints (list "nvidia.com/gpu" "amd.com/gpu") (hasKey $values "tolerateTaints") -}}
{{ include "assay.serviceAccount" (list . "claims") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "assay.clusterMetadata" (list . $name) | nindent 2 }}
rules:
# The policy below holds these to two pods for each claim, which can do nothing.
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch, create, delete]
- apiGroups: [resource.k8s.io]
  resources: [resourceclaims]
  verbs: [get, list, watch]
# The policy holds this to adding a holder to reservedFor. Kubernetes 1.36 asks for the second as well.
- apiGroups: [resource.k8s.io]
  resources: [resourceclaims/status, resourceclaims/binding]
  verbs: [patch]
- apiGroups: [""]
  resources: [nodes]
  verbs: [get]
# So that those pods ask for the least that their namespace allows.
- apiGroups: [""]
  resources: [limitranges]
  verbs: [list]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create]
# This role owns the pods, so that they go with it.
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  resourceNames: [{{ $name }}]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "assay.clusterMetadata" (list . $name) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects: {{ include "assay.subjects" (list . "claims") }}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  {{- include "assay.clusterMetadata" (list . $name) | nindent 2 }}
description: For the pods that stand in for the users of immediate claims.
value: 0
preemptionPolicy: Never
---
# Whatever admissionPolicy.enabled says: without it, the right to make pods in every namespace is the right to everything.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "assay.clusterMetadata" (list . $name) | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, DELETE], resources: [pods]}
    - {apiGroups: [resource.k8s.io], apiVersions: [v1], operations: [UPDATE], resources: [resourceclaims/status]}
  matchConditions:
  - name: controller
    expression: request.userInfo.username == '{{ include "assay.username" (list . "claims") }}'
  variables:
  - name: subject
    expression: "request.operation == 'DELETE' ? dyn(oldObject) : dyn(object)"
  - name: spec
    expression: variables.subject.spec
  - name: container
    expression: variables.spec.containers[0]
  - name: requests
    expression: variables.container.resources.?requests.orValue({})
  - name: before
    expression: dyn(oldObject).status.?reservedFor.orValue([])
  - name: after
    expression: variables.subject.status.?reservedFor.orValue([])
  validations:
  - message: the controller may make and delete only the holders and placeholders of claims
    expression: |-
      request.operation == 'UPDATE' || ['assay-holder-', 'assay-placeholder-'].exists(prefix,
        variables.subject.metadata.name == prefix + variables.subject.metadata.?labels[?'assay.node/claim-uid'].orValue('/'))
  - message: a holder or placeholder has no node, token, volume, host access or further container
    expression: |-
      request.operation != 'CREATE' ||
      size(variables.spec.containers) == 1 && variables.spec.?automountServiceAccountToken.orValue(true) == false &&
      variables.spec.?serviceAccountName.orValue('default') == 'default' && !has(variables.spec.nodeName) &&
      !has(variables.spec.initContainers) && !has(variables.spec.volumes) && !has(variables.spec.hostNetwork) &&
      !has(variables.spec.hostPID) && !has(variables.spec.hostIPC) && !has(variables.spec.resources)
  - message: a holder or placeholder preempts no pod, and asks for at most 1 CPU, 2Gi of memory and 2Gi of disk
    expression: |-
      request.operation != 'CREATE' ||
      variables.spec.?priorityClassName.orValue('') == '{{ $name }}' && !has(variables.spec.overhead) &&
      variables.requests.all(name, !quantity(string(variables.requests[name])).isGreaterThan(
        quantity({'cpu': '1', 'memory': '2Gi', 'ephemeral-storage': '2Gi'}[?name].orValue('0'))))
  - message: a holder or placeholder runs nothing but assay's own image, unprivileged, to print its version
    expression: |-
      request.operation != 'CREATE' ||
      variables.container.image == {{ include "assay.image" . | quote }} &&
      variables.container.?command.orValue([]) == ['/usr/bin/assay-extender', '--version'] &&
      !has(variables.container.args) && !has(variables.container.env) && !has(variables.container.envFrom) &&
      !has(variables.container.lifecycle) && !has(variables.container.ports) &&
      !has(variables.container.livenessProbe) && !has(variables.container.readinessProbe) &&
      !has(variables.container.startupProbe) && !has(variables.container.resources.claims) &&
      variables.container.?securityContext.?runAsNonRoot.orValue(false) &&
      !variables.container.?securityContext.?allowPrivilegeEscalation.orValue(true) &&
      !variables.container.?securityContext.?capabilities.?add.hasValue()
  - message: the controller may only add its holder to a claim that asks for immediate allocation
    expression: |-
      request.operation != 'UPDATE' ||
      dyn(oldObject).metadata.?annotations[?'assay.node/allocate'].orValue('') == 'immediate' &&
      variables.subject.metadata.?finalizers == dyn(oldObject).metadata.?finalizers &&
      variables.subject.status.?allocation == dyn(oldObject).status.?allocation &&
      variables.subject.status.?devices == dyn(oldObject).status.?devices &&
      variables.before.all(consumer, consumer in variables.after) &&
      variables.after.all(consumer, consumer in variables.before ||
        consumer.resource == 'pods' && !has(consumer.apiGroup) &&
        consumer.name == 'assay-holder-' + dyn(oldObject).metadata.uid)
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "assay.clusterMetadata" (list . $name) | nindent 2 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "assay.componentMetadata" (list . "claims") | nindent 2 }}
spec:
  # Claims stay held while it is away.
  replicas: 1
  selector:
    matchLabels:
      {{- include "assay.componentSelector" (list . "claims") | nindent 6 }}
  template:
    metadata:
      {{- include "assay.podMetadata" (list . "claims") | nindent 6 }}
    spec:
      {{- include "assay.podSpec" (list . "claims") | nindent 6 }}
      containers:
      - name: claims
        {{- include "assay.container" (list . "claims") | nindent 8 }}
        args:
        - --immediate-allocation
        - --owner={{ $name }}
        - {{ printf "--image=%s" (include "assay.image" .) | quote }}
        {{- with $values.schedulerName }}
        - {{ printf "--scheduler-name=%s" . | quote }}
        {{- end }}
        {{- if include "assay.onOpenShift" . }}
        - --any-user
        {{- end }}
        {{- range $taints }}
        - {{ printf "--tolerate=%s" . | quote }}
        {{- end }}
        {{- include "assay.extraArgs" (list . "claims") | nindent 8 }}
        ports:
        - {name: metrics, containerPort: 8081}
        {{- include "assay.volumeMounts" (list . "claims" "") | nindent 8 }}
      {{- include "assay.volumes" (list . "claims" "") | nindent 6 }}
{{- end }}
