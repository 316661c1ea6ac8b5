{{- if eq (include "assay.extenderHome" .) "extender" -}}
{{- $name := printf "%s-extender" (include "assay.name" .) -}}
{{- $host := printf "%s.%s.svc" $name (include "assay.namespace" .) -}}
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
      {{- $arguments := list "--listen=:8443" "--tls-cert=/etc/assay/tls/tls.crt" "--tls-key=/etc/assay/tls/tls.key" "--client-ca=/etc/assay/tls/ca.crt" "--require-client-cert" }}
      {{- range $values.clientNames }}
      {{- $arguments = append $arguments (printf "--client-name=%s" .) }}
      {{- end }}
      - {{ include "assay.extenderContainer" (list . $arguments) | nindent 8 | trim }}
        {{- include "assay.volumeMounts" (list . "extender" "- {name: tls, mountPath: /etc/assay/tls, readOnly: true}") | nindent 8 }}
      {{- $volume := dict "name" "tls" "secret" (dict "secretName" ($values.tlsSecret | default (printf "%s-tls" $name))) }}
      {{- include "assay.volumes" (list . "extender" (toYaml (list $volume))) | nindent 6 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "assay.componentMetadata" (list . "extender") | nindent 2 }}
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
{{- $secrets := dict }}
{{- range list "tls" "client" }}
{{- $_ := set $secrets . (lookup "v1" "Secret" (include "assay.namespace" $) (printf "%s-%s" $name .)).data }}
{{- end }}
{{- if not (and $secrets.tls $secrets.client) }}
{{- /* The authority's key is thrown away, so these two are all that it ever signs. */}}
{{- $authority := genCA $name 3650 }}
{{- range $use, $issued := dict "tls" (genSignedCert $name nil (list $host) 3650 $authority) "client" (genSignedCert "kube-scheduler" nil nil 3650 $authority) }}
{{- $_ := set $secrets $use (dict "ca.crt" (b64enc $authority.Cert) "tls.crt" (b64enc $issued.Cert) "tls.key" (b64enc $issued.Key)) }}
{{- end }}
{{- end }}
{{- range $use, $data := $secrets }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "assay.componentMetadata" (list $ (printf "extender-%s" $use)) | nindent 2 }}
type: kubernetes.io/tls
data:
  {{- toYaml $data | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
