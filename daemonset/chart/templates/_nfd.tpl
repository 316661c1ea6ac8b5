{{/* Not empty if this part of the controller for NFD's objects runs. Takes the root context, and "groups" or "gc". */}}
{{- define "assay.nfdControllerDoes" -}}
{{- $all := (first .).Values -}}
{{- $values := $all.nfdController | default dict -}}
{{- if and (dig "enabled" true $values) (dig (last .) true $values) (not ($all.config).instance) }}yes{{ end -}}
{{- end -}}

{{- define "assay.hasNfdController" -}}
{{- include "assay.nfdControllerDoes" (list . "groups") }}{{ include "assay.nfdControllerDoes" (list . "gc") -}}
{{- end -}}

{{/* For the controller and the daemon alike. */}}
{{- define "assay.groupNeedsFlag" -}}
--group-needs={{ include "assay.namespace" . }}/{{ include "assay.name" . }}-group-needs
{{- end -}}

{{/* Not empty if some node keeps a NodeResourceTopology. */}}
{{- define "assay.hasResourceTopology" -}}
{{- if has true (include "assay.booleanSetting" (list . "nfd.resourceTopology" false) | fromJsonArray) }}yes{{ end -}}
{{- end -}}
