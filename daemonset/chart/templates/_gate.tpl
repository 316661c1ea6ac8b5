{{/*
What the webhook does in this release. Each of these is not empty if it holds. An upgrade with --reuse-values may lack
the values `admission` and `scheduler.allPods`.
*/}}

{{/* Without match conditions, an entry that fails closed would hold up every pod. */}}
{{- define "assay.admits" -}}
{{- if and (dig "enabled" true (.Values.admission | default dict)) (include "assay.versionIs" (list . ">=1.30.0")) }}yes{{ end -}}
{{- end -}}

{{/* How cores are offered, as a JSON list with an item for the common settings and for each pool that has cores on. */}}
{{- define "assay.coreOffers" -}}
{{- $offerAs := include "assay.setting" (list . "cores.offerAs" "resource") | fromJsonArray -}}
{{- $offers := list -}}
{{- range $index, $enabled := include "assay.booleanSetting" (list . "cores.enabled" true) | fromJsonArray -}}
{{- if and $enabled (include "assay.ownsNodeResources" $) }}{{ $offers = append $offers (index $offerAs $index) }}{{ end -}}
{{- end -}}
{{- toJson $offers -}}
{{- end -}}

{{- define "assay.latches" -}}
{{- if and (include "assay.admits" .) (include "assay.coreOffers" . | fromJsonArray) }}yes{{ end -}}
{{- end -}}

{{- define "assay.followsClaims" -}}
{{- if and (include "assay.latches" .) (has "claims" (include "assay.coreOffers" . | fromJsonArray)) }}yes{{ end -}}
{{- end -}}

{{/* Also without the chart's extender, since one may run as a sidecar of the cluster's scheduler. */}}
{{- define "assay.marks" -}}
{{- $wanted := or (include "assay.latches" .) (and (include "assay.admits" .) (include "assay.extenderHome" .)) -}}
{{- if and $wanted (not (.Values.extender).onlyRequiredCores) }}yes{{ end -}}
{{- end -}}

{{- define "assay.redirectsPods" -}}
{{- if and (.Values.scheduler).enabled (.Values.scheduler).allPods -}}
{{- if not (include "assay.admits" .) }}{{ fail "scheduler.allPods needs admission.enabled and Kubernetes 1.30" }}{{ end -}}
yes
{{- end -}}
{{- end -}}

{{/* With an extender, images are checked in full: also by OS and variant, and in system pods. */}}
{{- define "assay.checksImagesInFull" -}}
{{- if and (include "assay.extenderHome" .) (.Values.images).inExtender }}yes{{ end -}}
{{- end -}}

{{- define "assay.checksImages" -}}
{{- if or (.Values.gate).enabled (include "assay.checksImagesInFull" .) -}}
{{- if not (and (.Values.gate).port (.Values.images).nodes) }}{{ include "assay.failWithoutDefaults" . }}{{ end -}}
yes
{{- end -}}
{{- end -}}

{{- define "assay.hasWebhook" -}}
{{- if or (include "assay.latches" .) (include "assay.marks" .) (include "assay.redirectsPods" .) (include "assay.checksImages" .) -}}
{{- if not (.Values.gate).port }}{{ include "assay.failWithoutDefaults" . }}{{ end -}}
yes
{{- end -}}
{{- end -}}

{{- define "assay.failWithoutDefaults" -}}
{{- fail "the defaults of gate and images are missing; upgrade with --reset-then-reuse-values in place of --reuse-values" -}}
{{- end -}}

{{/* The namespaces whose pods the gate leaves alone, as a JSON list. A selector cannot hold a pattern; the webhook itself skips those. */}}
{{- define "assay.ungatedNamespaces" -}}
{{- $skipped := list (include "assay.namespace" .) -}}
{{- range .Values.gate.skipNamespaces }}{{ if not (contains "*" .) }}{{ $skipped = append $skipped . }}{{ end }}{{ end -}}
{{- uniq $skipped | toJson -}}
{{- end -}}

{{/* CEL over a new pod. An error in a match condition counts as a failed call, so these hold for any pod, valid or not. */}}

{{- define "assay.podContainers" -}}
(dyn(object).spec.?initContainers.orValue([]) + (dyn(object).spec.?containers.orValue(null) == null ? [] : dyn(object).spec.containers))
{{- end -}}

{{/* Of the container `c`. */}}
{{- define "assay.containerRequiresCores" -}}
string(c.?resources.?limits[?'assay.node/reserved-cores'].orValue('0')) != '0'
{{- end -}}

{{/* Isolated cores are required even where they come from a claim. */}}
{{- define "assay.podRequiresCores" -}}
(object.metadata.?annotations[?'assay.node/cores-isolation'].orValue('') == 'isolated' ||
  {{ include "assay.podContainers" . }}
    .exists(c, {{ include "assay.containerRequiresCores" . }}))
{{- end -}}

{{- define "assay.podIsExempt" -}}
'kubernetes.io/config.mirror' in dyn(object).metadata.?annotations.orValue({})
{{- with (.Values.admission).exempt }} ||
[request.namespace, request.namespace + '/' + dyn(object).spec.?serviceAccountName.orValue('')].exists(it, it in {{ toJson . }})
{{- end }}
{{- end -}}
