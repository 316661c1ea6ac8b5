{{/* The start of every object's name. nameOverride changes no label, since selectors and `assay doctor` rely on those. */}}
{{- define "assay.name" -}}
{{- $chart := .Values.nameOverride | default "assay" -}}
{{- $release := ternary .Release.Name (printf "%s-%s" .Release.Name $chart) (contains $chart .Release.Name) -}}
{{- .Values.fullnameOverride | default $release | trunc 53 | trimSuffix "-" -}}
{{- end -}}

{{- define "assay.namespace" -}}
{{- .Values.namespaceOverride | default .Release.Namespace -}}
{{- end -}}

{{/*
An object's metadata, with the common labels and annotations. Takes the root context, and the object's own metadata as
a map. Its labels and annotations win over the common ones, and the labels that say whose it is win over all.
*/}}
{{- define "assay.objectMetadata" -}}
{{- $root := first . -}}
{{- $own := last . -}}
{{- $identity := dict "app.kubernetes.io/name" "assay" "app.kubernetes.io/instance" $root.Release.Name "app.kubernetes.io/version" $root.Chart.AppVersion -}}
{{- $labels := mergeOverwrite dict ($root.Values.commonLabels | default dict) ($own.labels | default dict) $identity -}}
{{- $annotations := mergeOverwrite dict ($root.Values.commonAnnotations | default dict) ($own.annotations | default dict) -}}
name: {{ toYaml $own.name }}
{{- with $own.namespace }}
namespace: {{ toYaml . }}
{{- end }}
{{ dict "labels" $labels | toYaml }}
{{- with $annotations }}
{{ dict "annotations" . | toYaml }}
{{- end }}
{{- end -}}

{{/* Of a cluster-scoped object. Takes the root context and the whole name. */}}
{{- define "assay.clusterMetadata" -}}
{{- include "assay.objectMetadata" (list (first .) (dict "name" (last .))) -}}
{{- end -}}

{{/* NAME-COMPONENT, or NAME for the daemon. Takes the root context and the component. */}}
{{- define "assay.componentName" -}}
{{- include "assay.name" (first .) }}{{ if ne (last .) "daemon" }}-{{ last . }}{{ end -}}
{{- end -}}

{{/*
The name of a component's Service. Unlike a release's name, it may have no dot and must start with a letter. The hash
keeps the releases a.b and a-b apart.
*/}}
{{- define "assay.serviceName" -}}
{{- $name := include "assay.name" (first .) -}}
{{- if not (regexMatch "^[a-z][^.]*$" $name) -}}
{{- $label := ternary $name (print "assay-" $name) (regexMatch "^[a-z]" $name) | replace "." "-" -}}
{{- $name = printf "%s-%s" (trunc 46 $label) (sha256sum $name | trunc 6) -}}
{{- end -}}
{{- $name }}-{{ last . -}}
{{- end -}}

{{/* The name by which a component is called, and that its certificate has. */}}
{{- define "assay.serviceHost" -}}
{{- include "assay.serviceName" . }}.{{ include "assay.namespace" (first .) }}.svc
{{- end -}}

{{/* Of a component's namespaced object. Takes the root context, the component, and optionally further metadata. */}}
{{- define "assay.componentMetadata" -}}
{{- $root := first . -}}
{{- $component := index . 1 -}}
{{- $further := ternary (last .) dict (eq (len .) 3) -}}
{{- $labels := mergeOverwrite dict ($further.labels | default dict) (dict "app.kubernetes.io/component" $component) -}}
{{- $name := $further.name | default (include "assay.componentName" (list $root $component)) -}}
{{- $namespace := $further.namespace | default (include "assay.namespace" $root) -}}
{{- include "assay.objectMetadata" (list $root (dict "name" $name "namespace" $namespace "labels" $labels "annotations" $further.annotations)) -}}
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
