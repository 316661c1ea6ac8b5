{{- if include "assay.extenderHome" . -}}
{{- $name := printf "%s-extender" (include "assay.name" .) -}}
{{- $subjects := include "assay.subjects" (list . "extender") -}}
{{ include "assay.serviceAccount" (list . "extender") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "assay.clusterMetadata" (list . $name) | nindent 2 }}
rules:
- apiGroups: [""]
  resources: [nodes]
  verbs: [list, watch]
# An annotation wakes a pending pod. The admission policy allows no other change.
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch, patch]
# A nomination sends a pod to a node beyond the scheduler's sample. Here too the policy allows nothing else.
- apiGroups: [""]
  resources: [pods/status]
  verbs: [patch]
- apiGroups: [""]
  resources: [pods/binding]
  verbs: [create]
- apiGroups: [node.k8s.io]
  resources: [runtimeclasses]
  verbs: [list, watch]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list, watch]
- apiGroups: [resource.k8s.io]
  resources: [resourceclaims]
  verbs: [get, list, watch]
- apiGroups: [resource.k8s.io]
  resources: [resourceslices]
  verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "assay.clusterMetadata" (list . $name) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects: {{ $subjects }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "assay.componentMetadata" (list . "extender") | nindent 2 }}
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ $name }}, {{ $name }}-calls, {{ include "assay.name" . }}-scheduler]
  verbs: [get, list, watch, update, patch]
{{- if and (eq (include "assay.extenderHome" .) "extender") (not .Values.extender.tlsSecret) }}
{{ include "assay.certificateRule" (list (printf "%s-tls" $name) (printf "%s-client" $name)) }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "assay.componentMetadata" (list . "extender") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects: {{ $subjects }}
---
# The extender says here whether the scheduler calls it. It would make this itself, but then it would outlive the release.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  {{- include "assay.componentMetadata" (list . "extender-calls") | nindent 2 }}
{{- if .Values.admissionPolicy.enabled }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "assay.clusterMetadata" (list . $name) | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods]}
    {{- /* The second scheduler has the same service account, and writes the rest of the status too. */}}
    {{- if eq (include "assay.extenderHome" .) "extender" }}
    - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods/status]}
    {{- end }}
  matchConditions:
  - name: extender
    expression: request.userInfo.username == '{{ include "assay.username" (list . "extender") }}'
  variables:
  {{- include "assay.changedKeys" (list "Annotations" "metadata.?annotations") | nindent 2 }}
  {{- include "assay.changedKeys" (list "Status" "?status") | nindent 2 }}
  validations:
  - message: >-
      the extender may change nothing of a pod but status.nominatedNodeName and the annotations
      assay.node/nominated-node and assay.node/woken
    expression: |-
      object.spec == oldObject.spec &&
      {{- include "assay.unchanged" (list "metadata" "labels" "finalizers" "ownerReferences") | nindent 6 }} &&
      variables.changedAnnotations.all(key, key in ['assay.node/nominated-node', 'assay.node/woken']) &&
      variables.changedStatus.all(field, field == 'nominatedNodeName')
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "assay.clusterMetadata" (list . $name) | nindent 2 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
{{- end }}
