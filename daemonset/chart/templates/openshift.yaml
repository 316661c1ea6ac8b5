{{- /* The other components need no more than OpenShift's restricted-v2. */ -}}
{{- if include "assay.onOpenShift" . -}}
{{- $name := include "assay.name" . -}}
{{- $security := include "assay.daemonSecurityContext" . | fromYaml -}}
{{- $privileged := $security.privileged | default false -}}
{{- $volumes := list "configMap" "downwardAPI" "hostPath" "projected" "secret" -}}
{{- range .Values.extraVolumes }}{{ $volumes = concat $volumes (without (keys .) "name") }}{{ end -}}
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata:
  {{- include "assay.clusterMetadata" (list . $name) | nindent 2 }}
priority: 0
allowHostDirVolumePlugin: true
allowHostIPC: false
allowHostNetwork: false
allowHostPID: false
allowHostPorts: false
allowPrivilegedContainer: {{ $privileged }}
allowPrivilegeEscalation: {{ dig "allowPrivilegeEscalation" true $security }}
allowedCapabilities: {{ dig "capabilities" "add" list $security | toJson }}
defaultAddCapabilities: []
requiredDropCapabilities: {{ dig "capabilities" "drop" list $security | toJson }}
readOnlyRootFilesystem: {{ $security.readOnlyRootFilesystem | default false }}
runAsUser: {type: {{ if $security.runAsNonRoot }}MustRunAsNonRoot{{ else }}RunAsAny{{ end }}}
seLinuxContext: {type: RunAsAny}
fsGroup: {type: RunAsAny}
supplementalGroups: {type: RunAsAny}
seccompProfiles: ["*"]
volumes: {{ uniq $volumes | sortAlpha | toJson }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "assay.componentMetadata" (list . "daemon" (dict "name" (printf "%s-scc" $name))) | nindent 2 }}
rules:
- apiGroups: [security.openshift.io]
  resources: [securitycontextconstraints]
  resourceNames: [{{ quote $name }}]
  verbs: [use]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "assay.componentMetadata" (list . "daemon" (dict "name" (printf "%s-scc" $name))) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-scc}
subjects: {{ include "assay.subjects" (list . "daemon") }}
{{- end }}
