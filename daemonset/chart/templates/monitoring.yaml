{{- /* Only the chart knows which components should be there. Takes the root context and the component. */ -}}
{{- define "assay.absenceAlert" -}}
alert: AssayComponentAbsent
expr: absent(up{namespace="{{ include "assay.namespace" (first .) }}", assay_component="{{ last . }}"})
for: 15m
labels: {severity: {{ ternary "critical" "warning" (has (last .) (list "gate" "extender")) }}, assay_component: {{ last . }}}
annotations:
  summary: No pod of the component {{ last . }} is being scraped.
  description: Its Deployment may be unable to make or schedule pods. Look at its events, and at the PodMonitor.
{{- end -}}

{{- /* Items of a list. The API server fills in a missing action, and the object would then never match its source. */ -}}
{{- define "assay.relabelings" -}}
{{- range . }}
{{ list (merge (deepCopy .) (dict "action" "replace")) | toYaml }}
{{- end }}
{{- end -}}

{{- with .Values.monitoring.podMonitor }}
{{- $monitor := . }}
{{- if .enabled }}
{{- range $component := include "assay.components" $ | splitList " " }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "assay.componentMetadata" (list $ $component (pick $monitor "labels" "annotations" "namespace")) | nindent 2 }}
spec:
  namespaceSelector:
    matchNames: [{{ include "assay.namespace" $ | quote }}]
  selector:
    matchLabels:
      {{- include "assay.componentSelector" (list $ $component) | nindent 6 }}
  podMetricsEndpoints:
  - port: metrics
    {{- range $key, $value := pick $monitor "interval" "scrapeTimeout" }}
    {{- if $value }}
    {{- dict $key $value | toYaml | nindent 4 }}
    {{- end }}
    {{- end }}
    {{- with $monitor.metricRelabelings }}
    metricRelabelings:
    {{- include "assay.relabelings" . | indent 4 }}
    {{- end }}
    relabelings:
    # The alerts and the dashboard rely on these.
    - {action: replace, replacement: {{ $component }}, targetLabel: assay_component}
    {{- if eq $component "daemon" }}
    - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: node}
    {{- end }}
    {{- with $monitor.relabelings }}
    {{- include "assay.relabelings" . | indent 4 }}
    {{- end }}
{{- end }}
{{- end }}
{{- end }}

{{- with .Values.monitoring.alerts }}
{{- if .enabled }}
{{- $alerts := . }}
{{- $group := first ($.Files.Get "files/alerts.yaml" | fromYaml).groups }}
{{- $all := $group.rules }}
{{- if ($.Values.monitoring.podMonitor).enabled }}
{{- range rest (include "assay.components" $ | splitList " ") }}
{{- $all = append $all (include "assay.absenceAlert" (list $ .) | fromYaml) }}
{{- end }}
{{- end }}
{{- $known := list "AssayComponentAbsent" }}
{{- $rules := list }}
{{- range $all }}
{{- $known = append $known .alert | uniq }}
{{- if not (has .alert ($alerts.disabled | default list)) }}
{{- $rules = append $rules (set . "labels" (mergeOverwrite .labels ($alerts.ruleLabels | default dict))) }}
{{- end }}
{{- end }}
{{- range .disabled }}
{{- if not (has . $known) }}
{{- fail (printf "monitoring.alerts.disabled: there is no alert %q; there are %s" . (sortAlpha $known | join ", ")) }}
{{- end }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- $metadata := dict "name" (include "assay.name" $) "namespace" (.namespace | default (include "assay.namespace" $)) }}
  {{- include "assay.objectMetadata" (list $ (merge $metadata (pick . "labels" "annotations"))) | nindent 2 }}
spec:
  {{- dict "groups" (list (set $group "rules" $rules)) | toYaml | nindent 2 }}
{{- end }}
{{- end }}

{{- with .Values.monitoring.dashboard }}
{{- if .enabled }}
{{- $metadata := pick . "labels" "namespace" }}
{{- $_ := set $metadata "annotations" (.annotations | default dict | deepCopy) }}
{{- if .folder }}{{ $_ := set $metadata.annotations (.folderAnnotation | default "grafana_folder") .folder }}{{ end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "assay.componentMetadata" (list $ "dashboard" $metadata) | nindent 2 }}
data:
  assay.json: |
    {{- $.Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
{{- end }}
