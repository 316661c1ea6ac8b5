{{- define "assay.gateMounts" -}}
{{- if (.Values.gate.certManager).enabled }}
- {name: tls, mountPath: /run/assay-gate}
{{- end }}
{{- if include "assay.checksImages" . }}
{{ include "assay.imageMounts" . }}
{{- end }}
{{- end -}}

{{- define "assay.gateVolumes" -}}
{{- if (.Values.gate.certManager).enabled }}
- name: tls
  secret: {secretName: {{ include "assay.name" . }}-gate-tls}
{{- end }}
{{- if include "assay.checksImages" . }}
{{ include "assay.imageVolumes" . }}
{{- end }}
{{- end -}}

{{- if include "assay.hasWebhook" . -}}
{{- $name := printf "%s-gate" (include "assay.name" .) -}}
{{- $values := .Values.gate -}}
{{- $images := include "assay.checksImages" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "assay.componentMetadata" (list . "gate") | nindent 2 }}
spec:
  replicas: {{ $values.replicas }}
  selector:
    matchLabels:
      {{- include "assay.componentSelector" (list . "gate") | nindent 6 }}
  template:
    metadata:
      {{- include "assay.podMetadata" (list . "gate") | nindent 6 }}
    spec:
      {{- include "assay.podSpec" (list . "gate") | nindent 6 }}
      containers:
      - name: gate
        {{- include "assay.container" (list . "gate") | nindent 8 }}
        args:
        - --gate
        - --name={{ $name }}
        - --namespace={{ include "assay.namespace" . }}
        - --listen=:{{ $values.port }}
        {{- if include "assay.latches" . }}
        - --latch
        - --daemon-selector={{ include "assay.daemonSelector" . }}
        - --min-page-kib={{ (.Values.admission).minPageKib | default 4 }}
        {{- end }}
        {{- if include "assay.followsClaims" . }}
        - --cores-as-claims
        {{- end }}
        {{- if include "assay.marks" . }}
        - --mark
        {{- end }}
        {{- if include "assay.redirectsPods" . }}
        - --scheduler-name={{ .Values.scheduler.name }}
        {{- end }}
        {{- if $images }}
        - --image-config=/etc/assay-images/images.yaml
        {{- end }}
        {{- if include "assay.keepsNodeCertificates" . }}
        - --node-tls-secrets={{ include "assay.name" . }}-images
        {{- end }}
        {{- if ($values.certManager).enabled }}
        - --external-certificate
        {{- else }}
        # Every pod has this in memory. An emptyDir would make kubectl drain refuse the node.
        - --tls-directory=/dev/shm/assay-gate
        {{- end }}
        {{- include "assay.extraArgs" (list . "gate") | nindent 8 }}
        ports:
        - {name: webhook, containerPort: {{ $values.port }}}
        - {name: metrics, containerPort: 8081}
        {{- if include "assay.versionIs" (list . ">=1.30.0") }}
        # API servers go on calling for a moment after a pod is told to stop.
        lifecycle:
          preStop:
            sleep: {seconds: 5}
        {{- end }}
        {{- include "assay.volumeMounts" (list . "gate" (include "assay.gateMounts" .)) | nindent 8 }}
      {{- include "assay.volumes" (list . "gate" (include "assay.gateVolumes" .)) | nindent 6 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "assay.componentMetadata" (list . "gate" (dict "name" (include "assay.serviceName" (list . "gate")))) | nindent 2 }}
spec:
  selector:
    {{- include "assay.componentSelector" (list . "gate") | nindent 4 }}
  ports:
  - {name: https, port: 443, targetPort: webhook}
{{- /* Not by default: a cluster of one node could never be drained. */}}
{{- if $values.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "assay.componentMetadata" (list . "gate") | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "assay.componentSelector" (list . "gate") | nindent 6 }}
{{- end }}
{{- end }}
