{{- /* A rule that lets peers reach a port, or anyone if there are none. Takes the port and the peers. */ -}}
{{- define "assay.ingressRule" -}}
- ports: [{protocol: TCP, port: {{ first . }}}]
  {{- with last . }}
  {{- dict "from" . | toYaml | nindent 2 }}
  {{- end }}
{{- end -}}

{{- $values := .Values.networkPolicy | default dict }}
{{- if $values.enabled }}
{{- range $component := include "assay.components" . | splitList " " }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "assay.componentMetadata" (list $ $component) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "assay.componentSelector" (list $ $component) | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
  {{- include "assay.ingressRule" (list (ternary $.Values.port 8081 (eq $component "daemon")) $values.metricsFrom) | nindent 2 }}
  {{- if and (eq $component "daemon") (include "assay.nodesReadImages" $) }}
  {{- $webhook := dict "podSelector" (dict "matchLabels" (include "assay.componentSelector" (list $ "gate") | fromYaml)) }}
  {{- include "assay.ingressRule" (list $.Values.images.nodes.port (list $webhook)) | nindent 2 }}
  {{- else if eq $component "gate" }}
  {{- include "assay.ingressRule" (list $.Values.gate.port $values.webhookFrom) | nindent 2 }}
  {{- else if and (eq $component "extender") (eq (include "assay.extenderHome" $) "extender") }}
  {{- include "assay.ingressRule" (list 8443 $values.extenderFrom) | nindent 2 }}
  {{- end }}
  {{- /* The chart cannot know the API server's address or port, nor those of registries. */}}
  egress:
  {{- $values.egress | default (list dict) | toYaml | nindent 2 }}
  {{- if and $values.egress (eq $component "gate") (include "assay.nodesReadImages" $) }}
  - ports: [{protocol: TCP, port: {{ $.Values.images.nodes.port }}}]
    to:
    - podSelector:
        matchLabels:
          {{- include "assay.componentSelector" (list $ "daemon") | nindent 10 }}
  {{- end }}
{{- end }}
{{- end }}
