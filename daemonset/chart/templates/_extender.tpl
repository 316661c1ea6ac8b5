{{/* "extender", "scheduler" or nothing: the Deployment that the extender runs in. */}}
{{- define "assay.extenderHome" -}}
{{- /* An upgrade with --reuse-values from a release before these keys has neither. */ -}}
{{- if and (.Values.extender).enabled (.Values.scheduler).enabled -}}
{{- fail "set extender.enabled or scheduler.enabled, not both: two extenders would hand out the same cores" -}}
{{- else if (.Values.extender).enabled -}}
extender
{{- else if (.Values.scheduler).enabled -}}
scheduler
{{- end -}}
{{- end -}}

{{/* The keys of a KubeSchedulerConfiguration that use the extender. Takes the root context and how to reach it. */}}
{{- define "assay.extenderEntries" -}}
{{- $values := (first .).Values.extender -}}
{{- $verbs := dict "filterVerb" "filter" "prioritizeVerb" "prioritize" "preemptVerb" "preempt" -}}
{{- $shared := merge (dict "weight" $values.weight "nodeCacheCapable" true) $verbs (last .) | toYaml -}}
extenders:
# Pods that require cores. They wait while the extender is away.
- managedResources: [{name: assay.node/reserved-cores}]
  {{- $shared | nindent 2 }}
  bindVerb: bind
  httpTimeout: 15s
{{- if not $values.onlyRequiredCores }}
# Pods that the webhook has marked, for their handler or best-effort cores. They are then scheduled without it.
- managedResources: [{name: assay.node/placement}]
  {{- $shared | nindent 2 }}
  httpTimeout: 1s
  ignorable: true
{{- end }}
{{- end -}}

{{/* Takes the root context and the arguments that depend on where it runs. */}}
{{- define "assay.extenderContainer" -}}
{{- $root := first . -}}
{{- $values := $root.Values.extender -}}
name: extender
{{ include "assay.container" (list $root "extender") }}
args:
- --metrics-listen=:8081
- --lease={{ include "assay.namespace" $root }}/{{ include "assay.name" $root }}-extender
- --strategy={{ $values.strategy }}
{{- if $values.onlyRequiredCores }}
- --only-required-cores
{{- end }}
{{- range $values.usualHandlers }}
- --usual-handler={{ . }}
{{- end }}
{{- range concat (last .) ($values.extraArgs | default list) }}
- {{ quote . }}
{{- end }}
ports:
- {name: metrics, containerPort: 8081}
{{- end -}}
