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

{{/* The second scheduler's profiles, as a JSON list. */}}
{{- define "assay.schedulerProfiles" -}}
{{- $values := .Values.scheduler -}}
{{- $profiles := ($values.configuration).profiles | default (list dict) | deepCopy -}}
{{- $names := list -}}
{{- range $profile := $profiles -}}
{{- /* kube-scheduler would name it default-scheduler, and then compete for every pod of the cluster. */ -}}
{{- $_ := set $profile "schedulerName" ($profile.schedulerName | default $values.name) -}}
{{- if has $profile.schedulerName $names -}}
{{- fail (printf "scheduler.configuration.profiles: two are named %q; give each its own schedulerName" $profile.schedulerName) -}}
{{- end -}}
{{- $names = append $names $profile.schedulerName -}}
{{- end -}}
{{- if and $values.allPods (not (has $values.name $names)) -}}
{{- fail (printf "scheduler.allPods gives pods to the scheduler %q, which is not in scheduler.configuration.profiles; add that profile, or set scheduler.name to one of %s" $values.name (join ", " $names)) -}}
{{- end -}}
{{- toJson $profiles -}}
{{- end -}}

{{/* The second scheduler's extenders, as a JSON list. The admin's entries for assay's own address replace the chart's. */}}
{{- define "assay.schedulerExtenders" -}}
{{- $url := "http://127.0.0.1:8888/v1" -}}
{{- $own := (include "assay.extenderEntries" (list . (dict "urlPrefix" $url)) | fromYaml).extenders -}}
{{- $given := (.Values.scheduler.configuration).extenders | default list -}}
{{- range $given -}}
{{- if regexMatch "^http://(127\\.0\\.0\\.1|localhost):8888(/|$)" (toString .urlPrefix) -}}
{{- $own = list -}}
{{- else if .bindVerb -}}
{{- fail (printf "scheduler.configuration.extenders: kube-scheduler lets only one extender bind, and assay's must; remove the bindVerb of %v" .urlPrefix) -}}
{{- end -}}
{{- end -}}
{{- concat $own $given | toJson -}}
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
