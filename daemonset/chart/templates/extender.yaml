{{- if eq (include "assay.extenderHome" .) "extender" -}}
{{- $name := printf "%s-extender" (include "assay.name" .) -}}
{{- $host := include "assay.serviceHost" (list . "extender") -}}
{{- $values := .Values.extender -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "assay.componentMetadata" (list . "extender") | nindent 2 }}
spec:
  replicas: {{ $values.replicas }}
  # Only the replica that holds the Lease is ready, so a new one cannot be until the old one has gone.
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "assay.componentSelector" (list . "extender") | nindent 6 }}
  template:
    metadata:
      {{- include "assay.podMetadata" (list . "extender") | nindent 6 }}
    spec:
      {{- include "assay.podSpec" (list . "extender") | nindent 6 }}
      containers:
      {{- $arguments := list "--listen=:8443" }}
      {{- $mounts := list }}
      {{- $volumes := list }}
      {{- if $values.tlsSecret }}
      {{- $arguments = concat $arguments (list "--tls-cert=/etc/assay/tls/tls.crt" "--tls-key=/etc/assay/tls/tls.key" "--client-ca=/etc/assay/tls/ca.crt" "--require-client-cert") }}
      {{- $mounts = list (dict "name" "tls" "mountPath" "/etc/assay/tls" "readOnly" true) }}
      {{- $volumes = list (dict "name" "tls" "secret" (dict "secretName" $values.tlsSecret)) }}
      {{- else }}
      {{- $arguments = concat $arguments (list (printf "--tls-secret=%s-tls" $name) (printf "--client-secret=%s-client" $name)) }}
      {{- $arguments = concat $arguments (list (printf "--tls-name=%s" $host) "--tls-directory=/dev/shm/assay-extender") }}
      {{- end }}
      {{- range $values.clientNames }}
      {{- $arguments = append $arguments (printf "--client-name=%s" .) }}
      {{- end }}
      - {{ include "assay.extenderContainer" (list . $arguments) | nindent 8 | trim }}
        {{- include "assay.volumeMounts" (list . "extender" (toYaml $mounts)) | nindent 8 }}
      {{- include "assay.volumes" (list . "extender" (toYaml $volumes)) | nindent 6 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "assay.componentMetadata" (list . "extender" (dict "name" (include "assay.serviceName" (list . "extender")))) | nindent 2 }}
spec:
  {{- with $values.clusterIP }}
  clusterIP: {{ quote . }}
  {{- end }}
  selector:
    {{- include "assay.componentSelector" (list . "extender") | nindent 4 }}
  ports:
  - {name: https, port: 443, targetPort: 8443}
---
# For the cluster's own scheduler: merge it into the file that its --config names.
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "assay.componentMetadata" (list . "extender") | nindent 2 }}
data:
  scheduler.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    clientConnection: {kubeconfig: {{ quote $values.schedulerKubeconfig }}}
    {{- $address := $values.clusterIP | default $host }}
    {{- $url := printf (ternary "https://[%s]/v1" "https://%s/v1" (contains ":" $address)) $address }}
    {{- $files := $values.schedulerTlsDir }}
    {{- $tls := dict "serverName" $host "caFile" (print $files "/ca.crt") "certFile" (print $files "/tls.crt") "keyFile" (print $files "/tls.key") }}
    {{- include "assay.extenderEntries" (list . (dict "urlPrefix" $url "enableHTTPS" true "tlsConfig" $tls)) | nindent 4 }}
{{- if not $values.tlsSecret }}
---
{{ include "assay.certificateSecret" (list . "extender-tls") }}
---
{{ include "assay.certificateSecret" (list . "extender-client") }}
{{- end }}
{{- end }}
