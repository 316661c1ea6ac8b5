{{- $worker := .Values.nfdWorkerConfig | default dict -}}
{{- include "assay.checkNumbers" (list $worker "nfdWorkerConfig" false) -}}
{{- include "assay.checkNumbers" (list ((.Values.config).nfd).worker "config.nfd.worker" false) -}}
{{- include "assay.checkNames" (list .Values.config "config") -}}
{{- range $index, $pool := (.Values.config | default dict).pools -}}
{{- include "assay.checkNames" (list $pool.config (printf "config.pools[%d].config" $index)) -}}
{{- include "assay.checkNumbers" (list (($pool.config).nfd).worker (printf "config.pools[%d].config.nfd.worker" $index) false) -}}
{{- end -}}
{{- include "assay.checkLabelsOnly" . -}}
{{- $config := deepCopy (.Values.config | default dict) -}}
{{- if .Values.labelsOnly }}{{ $_ := set $config "labelsOnly" true }}{{ end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "assay.componentMetadata" (list . "daemon") | nindent 2 }}
data:
  {{- dict "config.yaml" (toYaml $config)
           "nfd-worker.conf" (ternary $worker (toYaml $worker) (kindIs "string" $worker)) | toYaml | nindent 2 }}
