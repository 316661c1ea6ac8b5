{{/* Takes the root context and a component's name. */}}
{{- define "assay.componentSelector" -}}
app.kubernetes.io/name: assay
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{/* The metadata of the namespaced object NAME-SUFFIX. Takes the root context and the suffix, which is its component. */}}
{{- define "assay.componentMetadata" -}}
{{- $metadata := include "assay.metadata" (list (first .) (dict "app.kubernetes.io/component" (last .))) | fromYaml -}}
{{- set $metadata "name" (printf "%s-%s" $metadata.name (last .)) | toYaml -}}
{{- end -}}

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

{{/*
The cluster's version as vMAJOR.MINOR.PATCH, or nothing if Helm was not told it. With no cluster and no --kube-version,
`helm template` gives the first release of the Kubernetes that Helm was built with: 1.(N+15) for 3.N, 1.(N+34) for 4.N.
*/}}
{{- define "assay.clusterVersion" -}}
{{- $version := semver .Capabilities.KubeVersion.Version -}}
{{- $known := .Capabilities.APIVersions.Has "apps/v1/Deployment" -}}
{{- if not $known -}}
{{- $helm := semver .Capabilities.HelmVersion.Version -}}
{{- $builtIn := printf "v1.%d.0" (add $helm.Minor (ternary 15 34 (eq (int $helm.Major) 3))) -}}
{{- $known = ne .Capabilities.KubeVersion.Version $builtIn -}}
{{- end -}}
{{- if $known -}}
v{{ $version.Major }}.{{ $version.Minor }}.{{ $version.Patch }}
{{- end -}}
{{- end -}}

{{- define "assay.unprivileged" -}}
runAsNonRoot: true
runAsUser: 65532
runAsGroup: 65532
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
seccompProfile: {type: RuntimeDefault}
{{- end -}}

{{/* A Deployment's pod, but for its containers and volumes. Takes the root context and the component. */}}
{{- define "assay.extenderPod" -}}
{{- $root := first . -}}
serviceAccountName: {{ include "assay.name" $root }}-extender
enableServiceLinks: false
{{- $placement := pick $root.Values.extender "priorityClassName" "nodeSelector" "affinity" "tolerations" }}
{{- range $key, $value := set $placement "imagePullSecrets" $root.Values.imagePullSecrets }}
{{- if $value }}
{{ dict $key $value | toYaml }}
{{- end }}
{{- end }}
topologySpreadConstraints:
- maxSkew: 1
  topologyKey: kubernetes.io/hostname
  whenUnsatisfiable: ScheduleAnyway
  labelSelector:
    matchLabels:
      {{- include "assay.componentSelector" . | nindent 6 }}
{{- end -}}

{{/* Takes the root context and the arguments that depend on where it runs. */}}
{{- define "assay.extenderContainer" -}}
{{- $root := first . -}}
{{- $values := $root.Values.extender -}}
name: extender
image: {{ include "assay.image" $root | quote }}
imagePullPolicy: {{ $root.Values.image.pullPolicy }}
command: [/usr/bin/assay-extender]
args:
- --metrics-listen=:8081
- --lease={{ $root.Release.Namespace }}/{{ include "assay.name" $root }}-extender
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
resources:
  {{- toYaml ($values.resources | default dict) | nindent 2 }}
securityContext:
  {{- include "assay.unprivileged" . | nindent 2 }}
{{- end -}}
