{{- if (.Values.gate).enabled -}}
{{- $name := printf "%s-gate" (include "assay.name" .) -}}
{{- $values := .Values.gate -}}
{{- /* A selector cannot hold a pattern; the webhook itself skips those. */ -}}
{{- $skipped := list "kube-system" "kube-public" "kube-node-lease" .Release.Namespace -}}
{{- range $values.skipNamespaces }}{{ if not (contains "*" .) }}{{ $skipped = append $skipped . }}{{ end }}{{ end -}}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ $name }}
  labels:
    {{- include "assay.labels" . | nindent 4 }}
  {{- if $values.certManager.enabled }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ $name }}
  {{- end }}
webhooks:
- name: gate.assay.node
  admissionReviewVersions: [v1]
  sideEffects: None
  reinvocationPolicy: IfNeeded
  failurePolicy: {{ $values.failurePolicy }}
  timeoutSeconds: {{ $values.timeoutSeconds }}
  clientConfig:
    service: {namespace: {{ quote .Release.Namespace }}, name: {{ $name }}, path: /gate}
  rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods], scope: Namespaced}
  namespaceSelector:
    matchExpressions:
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ uniq $skipped | toJson }}}
    - {key: assay.node/check-images, operator: NotIn, values: ["false"]}
  objectSelector:
    matchExpressions:
    - {key: assay.node/check-images, operator: NotIn, values: ["false"]}
---
{{- if $values.certManager.enabled }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "assay.componentMetadata" (list . "gate") | nindent 2 }}
spec:
  secretName: {{ $name }}-tls
  dnsNames: [{{ $name }}.{{ .Release.Namespace }}.svc]
  issuerRef: {{ $values.certManager.issuerRef | default (dict "kind" "Issuer" "name" $name) | toJson }}
{{- if not $values.certManager.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "assay.componentMetadata" (list . "gate") | nindent 2 }}
spec:
  ca: {secretName: {{ $name }}-ca}
---
# An authority that outlasts the certificate: at a renewal, the caBundle would change long before the mounted files do.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "assay.componentMetadata" (list . "gate-ca") | nindent 2 }}
spec:
  isCA: true
  commonName: assay gate authority
  duration: 87600h
  privateKey: {rotationPolicy: Never}
  secretName: {{ $name }}-ca
  issuerRef: {kind: Issuer, name: {{ $name }}-ca}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "assay.componentMetadata" (list . "gate-ca") | nindent 2 }}
spec:
  selfSigned: {}
{{- end }}
{{- else }}
# The gate fills it in. Made here, so that the gate needs no right to create Secrets.
apiVersion: v1
kind: Secret
metadata:
  {{- include "assay.componentMetadata" (list . "gate") | nindent 2 }}
{{- end }}
{{- end }}
