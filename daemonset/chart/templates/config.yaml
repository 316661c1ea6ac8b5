{{- $worker := .Values.nfdWorkerConfig | default dict -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "assay.metadata" (list . dict) | nindent 2 }}
data:
  {{- dict "config.yaml" (toYaml (.Values.config | default dict))
           "nfd-worker.conf" (ternary $worker (toYaml $worker) (kindIs "string" $worker)) | toYaml | nindent 2 }}
