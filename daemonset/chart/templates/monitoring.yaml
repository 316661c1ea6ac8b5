{{- with .Values.monitoring.podMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "assay.metadata" (list $ .labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "assay.selector" $ | nindent 6 }}
  podMetricsEndpoints:
  - port: metrics
    interval: {{ .interval }}
    relabelings:
    - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: node}
{{- end }}
{{- end }}
{{- with .Values.monitoring.alerts }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "assay.metadata" (list $ .labels) | nindent 2 }}
spec:
  {{- $.Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- end }}
{{- with .Values.monitoring.dashboard }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- $metadata := include "assay.metadata" (list $ .labels) | fromYaml }}
  {{- set $metadata "name" (printf "%s-dashboard" $metadata.name) | toYaml | nindent 2 }}
data:
  assay.json: |
    {{- $.Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
{{- end }}
