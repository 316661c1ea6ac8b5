{{/*
A Secret that a program fills with ca.crt, tls.crt and tls.key. Takes the root context and the suffix of its name.

The chart of the first release filled these itself, as the type kubernetes.io/tls. A type cannot change, and Helm removes
the keys that leave a manifest, so an upgrade renders such a Secret as it is. `helm template` finds none.
*/}}
{{- define "assay.certificateSecret" -}}
{{- $live := lookup "v1" "Secret" (include "assay.namespace" (first .)) (include "assay.componentName" .) -}}
apiVersion: v1
kind: Secret
metadata:
  {{- include "assay.componentMetadata" . | nindent 2 }}
{{- if eq (get $live "type") "kubernetes.io/tls" }}
{{ pick $live "type" "data" | toYaml }}
{{- end }}
{{- end -}}

{{/* The rule that lets a program keep certificates. Takes the names of the Secrets. */}}
{{- define "assay.certificateRule" -}}
- apiGroups: [""]
  resources: [secrets]
  resourceNames: {{ toJson . }}
  verbs: [list, watch, patch]
{{- end -}}
