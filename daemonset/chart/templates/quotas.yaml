{{- if include "assay.onGke" . }}
{{- range $component := include "assay.components" . | splitList " " }}
{{- $class := (include "assay.componentValues" (list $ $component) | fromJson).priorityClassName | default "" }}
{{- if hasPrefix "system-" $class }}
---
# GKE admits a system priority class outside kube-system only under a quota.
apiVersion: v1
kind: ResourceQuota
metadata:
  {{- include "assay.componentMetadata" (list $ $component) | nindent 2 }}
spec:
  hard: {pods: 1M}
  scopeSelector:
    matchExpressions:
    - {scopeName: PriorityClass, operator: In, values: [{{ quote $class }}]}
{{- end }}
{{- end }}
{{- end }}
