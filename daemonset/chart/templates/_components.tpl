{{/*
A component is a DaemonSet or Deployment with its service account. To add one, give it a row in each of the first two
templates: its PodMonitor, NetworkPolicy and quota follow. All the others take the root context and the component.
An upgrade with --reuse-values may lack any of a component's values.
*/}}

{{/* The components of this release, separated by spaces. */}}
{{- define "assay.components" -}}
daemon
{{- if include "assay.hasWebhook" . }} gate{{ end }}
{{- if include "assay.extenderHome" . }} extender{{ end }}
{{- if (.Values.immediateAllocation).enabled }} claims{{ end }}
{{- if include "assay.hasNfdController" . }} nfd-controller{{ end }}
{{- end -}}

{{/* A component's values, as JSON. */}}
{{- define "assay.componentValues" -}}
{{- $all := (first .).Values -}}
{{- $sections := dict "daemon" (omit $all "config" "nfdWorkerConfig") -}}
{{- $_ := set $sections "gate" $all.gate -}}
{{- $_ := set $sections "extender" $all.extender -}}
{{- $_ := set $sections "claims" $all.immediateAllocation -}}
{{- $_ := set $sections "nfd-controller" $all.nfdController -}}
{{- get $sections (last .) | default dict | toJson -}}
{{- end -}}

{{/* No value changes these labels: a selector cannot be changed in an upgrade. */}}
{{- define "assay.componentSelector" -}}
app.kubernetes.io/name: assay
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ if eq (last .) "extender" }}{{ include "assay.extenderHome" (first .) }}{{ else }}{{ last . }}{{ end }}
{{- end -}}

{{- define "assay.serviceAccountName" -}}
{{- ((include "assay.componentValues" . | fromJson).serviceAccount).name | default (include "assay.componentName" .) -}}
{{- end -}}

{{/* As the API server names the account, for admission policies. */}}
{{- define "assay.username" -}}
system:serviceaccount:{{ include "assay.namespace" (first .) }}:{{ include "assay.serviceAccountName" . }}
{{- end -}}

{{/* For a binding. */}}
{{- define "assay.subjects" -}}
{{- list (dict "kind" "ServiceAccount" "name" (include "assay.serviceAccountName" .) "namespace" (include "assay.namespace" (first .))) | toJson -}}
{{- end -}}

{{/* The whole object, unless the admin makes it. */}}
{{- define "assay.serviceAccount" -}}
{{- $root := first . -}}
{{- $component := last . -}}
{{- $name := include "assay.serviceAccountName" . -}}
{{- range without (include "assay.components" $root | splitList " ") $component -}}
{{- if eq $name (include "assay.serviceAccountName" (list $root .)) -}}
{{- fail (printf "serviceAccount.name: the components %s and %s would both use %q; give each its own, since the admission policies tell them apart by it" $component . $name) -}}
{{- end -}}
{{- end -}}
{{- $account := (include "assay.componentValues" . | fromJson).serviceAccount | default dict -}}
{{- if dig "create" true $account -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "assay.componentMetadata" (list $root $component (dict "name" $name "annotations" $account.annotations)) | nindent 2 }}
{{- end -}}
{{- end -}}

{{/* Of the pod template. Optionally takes the chart's own annotations as well. */}}
{{- define "assay.podMetadata" -}}
{{- $root := first . -}}
{{- $component := slice . 0 2 -}}
{{- $values := include "assay.componentValues" $component | fromJson -}}
{{- $selector := include "assay.componentSelector" $component | fromYaml -}}
{{- dict "labels" (mergeOverwrite dict ($root.Values.commonLabels | default dict) ($values.podLabels | default dict) $selector) | toYaml }}
{{- with mergeOverwrite dict ($values.podAnnotations | default dict) (ternary (last .) dict (eq (len .) 3)) }}
{{ dict "annotations" . | toYaml }}
{{- end }}
{{- end -}}

{{/* A pod's spec, but for its containers and volumes. */}}
{{- define "assay.podSpec" -}}
{{- $values := include "assay.componentValues" . | fromJson -}}
{{- $spec := pick $values "priorityClassName" "nodeSelector" "affinity" "tolerations" -}}
{{- $_ := set $spec "imagePullSecrets" (first .).Values.imagePullSecrets -}}
{{- $_ := set $spec "securityContext" $values.podSecurityContext -}}
{{- if ne (last .) "daemon" -}}
{{- $_ := set $spec "nodeSelector" ($values.nodeSelector | default (dict "kubernetes.io/os" "linux")) -}}
{{- $byNode := dict "maxSkew" 1 "topologyKey" "kubernetes.io/hostname" "whenUnsatisfiable" "ScheduleAnyway" -}}
{{- $constraints := $values.topologySpreadConstraints | default (list $byNode) -}}
{{- range $constraint := $constraints -}}
{{- $_ := set $constraint "labelSelector" ($constraint.labelSelector | default (dict "matchLabels" (include "assay.componentSelector" $ | fromYaml))) -}}
{{- end -}}
{{- $_ := set $spec "topologySpreadConstraints" $constraints -}}
{{- end -}}
serviceAccountName: {{ include "assay.serviceAccountName" . | toYaml }}
# The account may be an admin's, with tokens turned off.
automountServiceAccountToken: true
enableServiceLinks: false
{{- range $key, $value := $spec }}
{{- if $value }}
{{ dict $key $value | toYaml }}
{{- end }}
{{- end }}
{{- end -}}

{{/* The security context of a container that needs nothing of its node, with the component's own laid over it. */}}
{{- define "assay.unprivileged" -}}
{{- $values := include "assay.componentValues" . | fromJson -}}
{{- $context := dict "runAsNonRoot" true "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true -}}
{{- $_ := set $context "capabilities" (dict "drop" (list "ALL")) -}}
{{- /* A container's setting would hide the pod's. OpenShift chooses the ids from the namespace's range. */ -}}
{{- $defaults := dict "seccompProfile" (dict "type" "RuntimeDefault") -}}
{{- if not (include "assay.onOpenShift" (first .)) }}{{ $defaults = merge $defaults (dict "runAsUser" 65532 "runAsGroup" 65532) }}{{ end -}}
{{- range $key, $value := $defaults -}}
{{- if not (hasKey ($values.podSecurityContext | default dict) $key) }}{{ $_ := set $context $key $value }}{{ end -}}
{{- end -}}
{{- /* The API server refuses the two together. */ -}}
{{- if ($values.securityContext).privileged }}{{ $_ := unset $context "allowPrivilegeEscalation" }}{{ end -}}
{{- range $key, $value := $values.securityContext }}{{ $_ := set $context $key $value }}{{ end -}}
{{- toYaml $context -}}
{{- end -}}

{{/* What the containers of all components but the daemon have in common. Each must name its port 8081 `metrics`. */}}
{{- define "assay.container" -}}
{{- $root := first . -}}
{{- $values := include "assay.componentValues" . | fromJson -}}
image: {{ include "assay.image" $root | quote }}
imagePullPolicy: {{ $root.Values.image.pullPolicy }}
command: [/usr/bin/{{ ternary "assayd" "assay-extender" (eq (last .) "nfd-controller") }}]
{{- with $values.extraEnv }}
{{ dict "env" . | toYaml }}
{{- end }}
livenessProbe:
  httpGet: {path: /healthz, port: metrics}
  periodSeconds: 30
  timeoutSeconds: 10
  failureThreshold: 4
readinessProbe:
  httpGet: {path: /readyz, port: metrics}
  periodSeconds: 2
  timeoutSeconds: 5
terminationMessagePolicy: FallbackToLogsOnError
{{ dict "resources" ($values.resources | default dict) | toYaml }}
securityContext:
  {{- include "assay.unprivileged" . | nindent 2 }}
{{- end -}}

{{/* Items for the end of `args`. */}}
{{- define "assay.extraArgs" -}}
{{- with (include "assay.componentValues" . | fromJson).extraArgs }}{{ toYaml . }}{{ end -}}
{{- end -}}

{{/* The key `volumeMounts`, if there are any. Also takes the chart's own, as the text of a YAML list. */}}
{{- define "assay.volumeMounts" -}}
{{- $extra := (include "assay.componentValues" (slice . 0 2) | fromJson).extraVolumeMounts -}}
{{- with concat (last . | fromYamlArray) ($extra | default list) }}{{ dict "volumeMounts" . | toYaml }}{{ end -}}
{{- end -}}

{{/* The same for `volumes`. */}}
{{- define "assay.volumes" -}}
{{- $extra := (include "assay.componentValues" (slice . 0 2) | fromJson).extraVolumes -}}
{{- with concat (last . | fromYamlArray) ($extra | default list) }}{{ dict "volumes" . | toYaml }}{{ end -}}
{{- end -}}
