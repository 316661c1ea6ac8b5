{{- define "assay.name" -}}
{{- $release := ternary .Release.Name (printf "%s-assay" .Release.Name) (contains "assay" .Release.Name) -}}
{{- .Values.fullnameOverride | default $release | trunc 53 | trimSuffix "-" -}}
{{- end -}}

{{- define "assay.selector" -}}
app.kubernetes.io/name: assay
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: daemon
{{- end -}}

{{- define "assay.labels" -}}
app.kubernetes.io/name: assay
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end -}}

{{/* The metadata of a namespaced object. Takes the root context and the object's own labels. */}}
{{- define "assay.metadata" -}}
{{- $root := first . -}}
name: {{ include "assay.name" $root }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- merge (include "assay.labels" $root | fromYaml) (last . | default dict) | toYaml | nindent 2 }}
{{- end -}}

{{- define "assay.image" -}}
{{- with .Values.image -}}
{{- if .digest -}}
{{ .repository }}@{{ .digest }}
{{- else -}}
{{/* A number from a values file is a float, which would print with an exponent. */}}
{{- .repository }}:{{ ternary (int64 .tag) .tag (kindIs "float64" .tag) | default $.Chart.AppVersion }}
{{- end -}}
{{- end -}}
{{- end -}}
