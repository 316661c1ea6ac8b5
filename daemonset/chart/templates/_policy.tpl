{{/* A binding, and its policy as far as the first variable. Takes the root context and the suffix of their name. */}}
{{- define "assay.policy" -}}
{{- $root := first . -}}
{{- $name := printf "%s-%s" (include "assay.name" $root) (last .) -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "assay.clusterMetadata" (list $root $name) | nindent 2 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "assay.clusterMetadata" (list $root $name) | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConditions:
  - name: daemon
    expression: request.userInfo.username == '{{ include "assay.username" (list $root "daemon") }}'
  variables:
  - name: ownNode
    expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([])
{{- end -}}

{{/* The variable changedNAME: the keys that a request adds, changes or removes in a map. Takes NAME and the map's path. */}}
{{- define "assay.changedKeys" -}}
{{- $name := first . -}}
- name: new{{ $name }}
  expression: dyn(object).{{ last . }}.orValue({})
- name: old{{ $name }}
  expression: dyn(oldObject).{{ last . }}.orValue({})
- name: changed{{ $name }}
  expression: |-
    variables.new{{ $name }}.filter(key, variables.old{{ $name }}[?key] != variables.new{{ $name }}[?key]) +
    variables.old{{ $name }}.filter(key, !(key in variables.new{{ $name }}))
{{- end -}}

{{/* CEL for whether `key` is free to write: outside Kubernetes' own domains, or under one of the prefixes given. */}}
{{- define "assay.keyIsFree" -}}
('.' + key).contains('.feature.node.kubernetes.io/') ||
!(('.' + key).contains('.kubernetes.io/') || ('.' + key).contains('.k8s.io/'))
{{- with . }} ||
key.split('/')[0] in {{ toJson . }}
{{- end }}
{{- end -}}

{{/* CEL for whether a request leaves fields alone. Takes the name of their parent, then theirs. */}}
{{- define "assay.unchanged" -}}
{{- $parent := first . -}}
{{- range $index, $field := rest . }}
{{- if $index }} &&
{{ end }}dyn(object.{{ $parent }}).?{{ $field }} == dyn(oldObject.{{ $parent }}).?{{ $field }}
{{- end }}
{{- end -}}
