{{- if include "assay.hasNfdController" . -}}
{{- $component := list . "nfd-controller" -}}
{{- $name := include "assay.componentName" $component -}}
{{- $groups := include "assay.nfdControllerDoes" (list . "groups") -}}
{{- $gc := include "assay.nfdControllerDoes" (list . "gc") -}}
{{ include "assay.serviceAccount" $component }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "assay.clusterMetadata" (list . $name) | nindent 2 }}
rules:
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list, watch]
- apiGroups: [nfd.k8s-sigs.io]
  resources: [nodefeatures]
  verbs: [list, watch{{ if $gc }}, delete{{ end }}]
{{- if $gc }}
- apiGroups: [topology.node.k8s.io]
  resources: [noderesourcetopologies]
  verbs: [list, watch, delete]
{{- end }}
{{- if $groups }}
- apiGroups: [nfd.k8s-sigs.io]
  resources: [nodefeaturegroups]
  verbs: [get, list, watch]
- apiGroups: [nfd.k8s-sigs.io]
  resources: [nodefeaturegroups/status]
  verbs: [update]
- apiGroups: [assay.node]
  resources: [nodeinventories]
  verbs: [list, watch]
# For nodeFeatureNamespaceSelector.
- apiGroups: [""]
  resources: [namespaces]
  verbs: [list, watch]
# To see whether an NFD master still serves a group.
- apiGroups: [apps]
  resources: [deployments]
  verbs: [list]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create]
{{- end }}
# To wait for these to be defined, without polling.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames:
  - nodefeaturegroups.nfd.k8s-sigs.io
  - nodefeatures.nfd.k8s-sigs.io
  - nodeinventories.assay.node
  - noderesourcetopologies.topology.node.k8s.io
  verbs: [watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "assay.clusterMetadata" (list . $name) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $name }}}
subjects: {{ include "assay.subjects" $component }}
{{- if $groups }}
{{- $needs := printf "%s-group-needs" (include "assay.name" .) }}
---
# The controller writes here what groups need to know of each machine, and the daemons answer in their inventories.
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "assay.componentMetadata" (list . "nfd-controller" (dict "name" $needs)) | nindent 2 }}
{{- range $holder, $verbs := dict "nfd-controller" "list, watch, patch" "daemon" "list, watch" }}
{{- $role := printf "%s-%s" $needs (ternary "reader" "writer" (eq $holder "daemon")) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "assay.componentMetadata" (list $ $holder (dict "name" $role)) | nindent 2 }}
rules:
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [{{ quote $needs }}]
  verbs: [{{ $verbs }}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "assay.componentMetadata" (list $ $holder (dict "name" $role)) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ quote $role }}}
subjects: {{ include "assay.subjects" (list $ $holder) }}
{{- end }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "assay.componentMetadata" $component | nindent 2 }}
spec:
  # Labels do not depend on it, and groups keep their members while it is away. Two would each write every status.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "assay.componentSelector" $component | nindent 6 }}
  template:
    metadata:
      {{- include "assay.podMetadata" $component | nindent 6 }}
    spec:
      {{- include "assay.podSpec" $component | nindent 6 }}
      containers:
      - name: nfd-controller
        {{- include "assay.container" $component | nindent 8 }}
        args:
        - --nfd-controller
        - {{ if $groups }}{{ include "assay.groupNeedsFlag" . }}{{ else }}--no-groups{{ end }}
        {{- if not $gc }}
        - --no-gc
        {{- end }}
        {{- include "assay.extraArgs" $component | nindent 8 }}
        ports:
        - {name: metrics, containerPort: 8081}
        {{- include "assay.volumeMounts" (list . "nfd-controller" "") | nindent 8 }}
      {{- include "assay.volumes" (list . "nfd-controller" "") | nindent 6 }}
{{- end }}
