{{- if include "assay.hasWebhook" . -}}
{{- $name := printf "%s-gate" (include "assay.name" .) -}}
{{- $subjects := include "assay.subjects" (list . "gate") -}}
{{- $images := include "assay.checksImages" . -}}
{{- $ownCertificate := not (.Values.gate.certManager).enabled -}}
{{ include "assay.serviceAccount" (list . "gate") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "assay.clusterMetadata" (list . $name) | nindent 2 }}
rules:
- apiGroups: [""]
  resources: [nodes, pods]
  verbs: [list, watch]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create]
{{- if include "assay.followsClaims" . }}
- apiGroups: [resource.k8s.io]
  resources: [resourceclaims]
  verbs: [get]
{{- end }}
{{- if $images }}
# The admission policy holds the patches to gated pods, and keeps them off images.
- apiGroups: [""]
  resources: [pods]
  verbs: [patch]
- apiGroups: [""]
  resources: [namespaces]
  verbs: [list, watch]
- apiGroups: [node.k8s.io]
  resources: [runtimeclasses]
  verbs: [get, list, watch]
{{- end }}
{{- if $ownCertificate }}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations]
  resourceNames: [{{ $name }}]
  verbs: [list, watch, patch]
{{- end }}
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
  {{- include "assay.componentMetadata" (list . "gate") | nindent 2 }}
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ $name }}]
  verbs: [get, update]
{{- if $ownCertificate }}
{{ include "assay.certificateRule" (list $name) }}
{{- end }}
{{- if include "assay.keepsNodeCertificates" . }}
{{ include "assay.certificateRule" (list (include "assay.nodeTlsSecret" (list . "server")) (include "assay.nodeTlsSecret" (list . "client"))) }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "assay.componentMetadata" (list . "gate") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects: {{ $subjects }}
{{- if and $images .Values.admissionPolicy.enabled }}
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
  matchConditions:
  - name: gate
    expression: request.userInfo.username == '{{ include "assay.username" (list . "gate") }}'
  validations:
  - message: the gate may change only pods that have its scheduling gate
    expression: oldObject.spec.?schedulingGates.orValue([]).exists(gate, gate.name == 'assay.node/images')
  - message: the gate may not change a pod's images
    expression: |-
      object.spec.containers.map(c, c.image) == oldObject.spec.containers.map(c, c.image) &&
      object.spec.?initContainers.orValue([]).map(c, c.image) == oldObject.spec.?initContainers.orValue([]).map(c, c.image)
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
