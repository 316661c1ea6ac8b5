{{- if eq (include "assay.extenderHome" .) "scheduler" -}}
{{- $name := printf "%s-scheduler" (include "assay.name" .) -}}
{{- $values := .Values.scheduler -}}
{{- $configuration := include "assay.extenderEntries" (list . (dict "urlPrefix" "http://127.0.0.1:8888/v1")) | fromYaml -}}
{{- $_ := set $configuration "apiVersion" "kubescheduler.config.k8s.io/v1" -}}
{{- $_ := set $configuration "kind" "KubeSchedulerConfiguration" -}}
{{- $_ := set $configuration "profiles" (list (dict "schedulerName" $values.name)) -}}
{{- $_ := set $configuration "leaderElection" (dict "leaderElect" true "resourceNamespace" .Release.Namespace "resourceName" $name) -}}
{{- $configuration = mergeOverwrite $configuration ($values.configuration | default dict | deepCopy) -}}
{{- $schedulesAll := $values.allPods -}}
{{- range $configuration.profiles -}}
{{- if eq (.schedulerName | default "default-scheduler") "default-scheduler" }}{{ $schedulesAll = true }}{{ end -}}
{{- end -}}
{{- /* Beside the default scheduler, both would give a victim's room away: one to the preemptor, one to the replacement. */ -}}
{{- if not $schedulesAll -}}
{{- range $profile := $configuration.profiles -}}
{{- $disabled := append (dig "plugins" "multiPoint" "disabled" list $profile) (dict "name" "DefaultPreemption") | uniq -}}
{{- $_ := mergeOverwrite $profile (dict "plugins" (dict "multiPoint" (dict "disabled" $disabled))) -}}
{{- end -}}
{{- end -}}
{{- $configuration = toYaml $configuration -}}
{{- $tag := $values.image.tag | default (include "assay.clusterVersion" .) -}}
{{- if not $tag -}}
{{- fail "the second scheduler must have the cluster's version, which Helm cannot see; set scheduler.image.tag" -}}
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
      {{- include "assay.componentSelector" (list . "scheduler") | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "assay.componentSelector" (list . "scheduler") | nindent 8 }}
      annotations:
        # The scheduler reads its configuration once.
        assay.node/configuration: {{ sha256sum $configuration }}
    spec:
      {{- include "assay.extenderPod" (list . "scheduler") | nindent 6 }}
      containers:
      {{- $arguments := list "--listen=127.0.0.1:8888" (printf "--follow-lease=%s/%s" .Release.Namespace $name) (printf "--scheduler-name=%s" $values.name) }}
      - {{ include "assay.extenderContainer" (list . $arguments) | nindent 8 | trim }}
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
          {{- include "assay.unprivileged" . | nindent 10 }}
        volumeMounts:
        - {name: configuration, mountPath: /etc/assay, readOnly: true}
      volumes:
      - name: configuration
        configMap: {name: {{ $name }}}
{{- $subjects := list (dict "kind" "ServiceAccount" "name" (printf "%s-extender" (include "assay.name" .)) "namespace" .Release.Namespace) | toJson }}
{{- range list "kube-scheduler" "volume-scheduler" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "assay.name" $ }}-{{ . }}
  labels:
    {{- include "assay.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:{{ . }}"}
subjects: {{ $subjects }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: kube-system
  labels:
    {{- include "assay.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects: {{ $subjects }}
{{- end }}
