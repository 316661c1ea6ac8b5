{{- if .Values.admissionPolicy.enabled -}}
{{- if include "assay.versionIs" (list . "<1.30.0") -}}
{{- fail "the admission policy needs Kubernetes 1.30; set admissionPolicy.enabled=false to do without it" -}}
{{- end -}}
{{- $prefixes := .Values.admissionPolicy.extraPrefixes | default list -}}
{{- $labelPrefixes := concat $prefixes (include "assay.settingItems" (list . "nfd.master.extraLabelNs") | fromJsonArray) -}}
{{- $startupTaints := include "assay.setting" (list . "startupTaint" "") | fromJsonArray -}}
{{ include "assay.policy" (list . "own-node") }}
  {{- include "assay.changedKeys" (list "Labels" "metadata.?labels") | nindent 2 }}
  - name: deniedLabels
    expression: |-
      variables.changedLabels.filter(key, !(
        {{- include "assay.keyIsFree" (uniq $labelPrefixes) | nindent 8 }} ||
        ('.' + key).contains('.profile.node.kubernetes.io/')))
  {{- include "assay.changedKeys" (list "Annotations" "metadata.?annotations") | nindent 2 }}
  # Node Feature Discovery's records of ownership may be removed, once what they list is adopted.
  - name: deniedAnnotations
    expression: |-
      variables.changedAnnotations.filter(key, !(
        {{- include "assay.keyIsFree" $prefixes | nindent 8 }} ||
        ('.' + key).contains('.nfd.node.kubernetes.io/') && !(key in variables.newAnnotations)))
  {{- include "assay.changedKeys" (list "Capacity" "status.?capacity") | nindent 2 }}
  {{- include "assay.changedKeys" (list "Allocatable" "status.?allocatable") | nindent 2 }}
  - name: deniedResources
    expression: |-
      (variables.changedCapacity + variables.changedAllocatable).filter(key, !key.contains('/') || !(
        {{- include "assay.keyIsFree" $prefixes | nindent 8 }}))
  - name: newTaints
    expression: object.spec.?taints.orValue([]).map(taint, [taint.key, taint.?value.orValue(''), taint.effect])
  - name: oldTaints
    expression: oldObject.spec.?taints.orValue([]).map(taint, [taint.key, taint.?value.orValue(''), taint.effect])
  - name: deniedTaints
    expression: |-
      (variables.newTaints.filter(taint, !(taint in variables.oldTaints)) +
       variables.oldTaints.filter(taint, !(taint in variables.newTaints)
         {{- with compact $startupTaints }} && !(taint[0] in {{ uniq . | toJson }}){{ end }})
      ).map(taint, taint[0]).filter(key, !key.contains('/') || !(
        {{- include "assay.keyIsFree" $prefixes | nindent 8 }}))
  - name: newConditions
    expression: object.status.?conditions.orValue([])
  - name: oldConditions
    expression: oldObject.status.?conditions.orValue([])
  - name: deniedConditions
    expression: |-
      (variables.newConditions.filter(condition, !(condition in variables.oldConditions)) +
       variables.oldConditions.filter(condition, !(condition in variables.newConditions))
      ).map(condition, condition.type).filter(name, name != 'AssayReady' && !name.startsWith('AssayReady.'))
  # By what may change, so that a field of a later Kubernetes is refused too.
  {{- include "assay.changedKeys" (list "Spec" "?spec") | nindent 2 }}
  {{- include "assay.changedKeys" (list "Status" "?status") | nindent 2 }}
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [UPDATE]
      resources: [nodes, nodes/status]
  validations:
  - expression: object.metadata.name in variables.ownNode
    reason: Forbidden
    message: the daemon may change only the Node that its pod runs on
  - expression: size(variables.deniedLabels) == 0
    reason: Forbidden
    messageExpression: >-
      'the daemon may not change the label ' + variables.deniedLabels[0] +
      '; to allow it, list its prefix in config.nfd.master.extraLabelNs'
  {{- range $kind := list "annotation" "resource" "taint" "condition" }}
  - expression: size(variables.denied{{ title $kind }}s) == 0
    reason: Forbidden
    messageExpression: "'the daemon may not change the {{ $kind }} ' + variables.denied{{ title $kind }}s[0]"
  {{- end }}
  - expression: |-
      {{- include "assay.unchanged" (list "metadata" "ownerReferences" "finalizers") | nindent 6 }} &&
      variables.changedSpec.all(field, field == 'taints') &&
      variables.changedStatus.all(field, field in ['capacity', 'allocatable', 'conditions'])
    reason: Forbidden
    message: the daemon may change only labels, annotations, taints, extended resources and its own condition
---
{{ include "assay.policy" (list . "own-inventory") }}
  matchConstraints:
    resourceRules:
    - apiGroups: [assay.node]
      apiVersions: ["*"]
      operations: [CREATE, UPDATE]
      resources: [nodeinventories]
  validations:
  - expression: object.metadata.name in variables.ownNode
    reason: Forbidden
    message: the daemon may change only the NodeInventory of the Node that its pod runs on
{{- if not .Values.labelsOnly }}
---
{{ include "assay.policy" (list . "own-slices") }}
  - name: slices
    expression: "[dyn(object), dyn(oldObject)].filter(slice, slice != null)"
  matchConstraints:
    resourceRules:
    - apiGroups: [resource.k8s.io]
      apiVersions: ["*"]
      operations: [CREATE, UPDATE, DELETE]
      resources: [resourceslices]
  validations:
  - expression: variables.slices.all(slice, slice.spec.?nodeName.orValue('') in variables.ownNode)
    reason: Forbidden
    message: the daemon may change only ResourceSlices of the Node that its pod runs on
  - expression: variables.slices.all(slice, ('.' + slice.spec.driver).endsWith('.assay.node'))
    reason: Forbidden
    message: the daemon may change only ResourceSlices of the driver assay.node
{{- end }}
{{- end }}
