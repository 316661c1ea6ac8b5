{{- if eq (include "assay.extenderHome" .) "scheduler" -}}
{{- $name := printf "%s-scheduler" (include "assay.name" .) -}}
{{- $values := .Values.scheduler -}}
{{- $election := dict "leaderElect" true "resourceNamespace" (include "assay.namespace" .) "resourceName" $name -}}
{{- $configuration := dict "apiVersion" "kubescheduler.config.k8s.io/v1" "kind" "KubeSchedulerConfiguration" "leaderElection" (deepCopy $election) -}}
{{- $configuration = mergeOverwrite $configuration ($values.configuration | default dict | deepCopy) -}}
{{- $_ := set $configuration "profiles" (include "assay.schedulerProfiles" . | fromJsonArray) -}}
{{- $_ := set $configuration "extenders" (include "assay.schedulerExtenders" . | fromJsonArray) -}}
{{- range $key, $value := $election -}}
{{- if ne (toString (get ($configuration.leaderElection | default dict) $key)) (toString $value) -}}
{{- fail (printf "scheduler.configuration.leaderElection.%s: the extender serves only while its scheduler holds the Lease %s; leave this out" $key $name) -}}
{{- end -}}
{{- end -}}
{{- $schedulesAll := $values.allPods -}}
{{- range $configuration.profiles -}}
{{- if eq .schedulerName "default-scheduler" }}{{ $schedulesAll = true }}{{ end -}}
{{- end -}}
{{- /* Beside the default scheduler, both would give a victim's room away: one to the preemptor, one to the replacement. */ -}}
{{- if not $schedulesAll -}}
{{- range $profile := $configuration.profiles -}}
{{- $disabled := append ((($profile.plugins).multiPoint).disabled | default list) (dict "name" "DefaultPreemption") | uniq -}}
{{- $_ := mergeOverwrite $profile (dict "plugins" (dict "multiPoint" (dict "disabled" $disabled))) -}}
{{- end -}}
{{- end -}}
{{- $configuration = toYaml $configuration -}}
{{- $tag := $values.image.tag | default (include "assay.clusterVersion" .) -}}
{{- if not $tag -}}
{{- fail "the second scheduler must have the cluster's version, which Helm cannot see; set scheduler.image.tag or kubeVersionOverride" -}}
{{- end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "assay.componentMetadata" (list . "scheduler") | nindent 2 }}
data:
  scheduler.yaml: |
    {{- $configuration | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "assay.componentMetadata" (list . "scheduler") | nindent 2 }}
spec:
  replicas: {{ $values.replicas }}
  selector:
    matchLabels:
      {{- include "assay.componentSelector" (list . "extender") | nindent 6 }}
  template:
    metadata:
      {{- /* The scheduler reads its configuration once. */}}
      {{- include "assay.podMetadata" (list . "extender" (dict "assay.node/configuration" (sha256sum $configuration))) | nindent 6 }}
    spec:
      {{- include "assay.podSpec" (list . "extender") | nindent 6 }}
      containers:
      {{- $arguments := list "--listen=127.0.0.1:8888" (printf "--follow-lease=%s/%s" (include "assay.namespace" .) $name) (printf "--scheduler-name=%s" $values.name) }}
      - {{ include "assay.extenderContainer" (list . $arguments) | nindent 8 | trim }}
        {{- include "assay.volumeMounts" (list . "extender" "") | nindent 8 }}
      - name: scheduler
        image: {{ printf "%s:%s" $values.image.repository $tag | quote }}
        command: [kube-scheduler]
        args:
        - --config=/etc/assay/scheduler.yaml
        {{- range $values.extraArgs }}
        - {{ quote . }}
        {{- end }}
        # /livez and /readyz came with Kubernetes 1.31.
        livenessProbe:
          httpGet: {path: /healthz, port: 10259, scheme: HTTPS}
          periodSeconds: 30
          timeoutSeconds: 10
          failureThreshold: 4
        readinessProbe:
          httpGet: {path: /healthz, port: 10259, scheme: HTTPS}
          timeoutSeconds: 10
        terminationMessagePolicy: FallbackToLogsOnError
        resources:
          {{- toYaml ($values.resources | default dict) | nindent 10 }}
        securityContext:
          {{- include "assay.unprivileged" (list . "extender") | nindent 10 }}
        {{- include "assay.volumeMounts" (list . "extender" "- {name: configuration, mountPath: /etc/assay, readOnly: true}") | nindent 8 }}
      {{- include "assay.volumes" (list . "extender" (printf "- {name: configuration, configMap: {name: %s}}" $name)) | nindent 6 }}
{{- $subjects := include "assay.subjects" (list . "extender") }}
{{- range list "kube-scheduler" "volume-scheduler" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "assay.clusterMetadata" (list $ (printf "%s-%s" (include "assay.name" $) .)) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:{{ . }}"}
subjects: {{ $subjects }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "assay.objectMetadata" (list . (dict "name" $name "namespace" "kube-system")) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects: {{ $subjects }}
{{- end }}
