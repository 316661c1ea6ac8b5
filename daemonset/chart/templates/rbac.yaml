{{ include "assay.serviceAccount" (list . "daemon") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "assay.clusterMetadata" (list . (include "assay.name" .)) | nindent 2 }}
rules:
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list, watch, patch]
- apiGroups: [""]
  resources: [nodes/status]
  verbs: [patch]
{{- if not .Values.labelsOnly }}
# The runtime does not say which containers require cores. Each daemon watches only its own node's pods, and gets
# one that the runtime starts before the watch has brought it.
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch]
- apiGroups: [resource.k8s.io]
  resources: [resourceslices]
  verbs: [list, watch, create, update, delete]
# The kubelet names a claim, and does not say what was allocated to it.
- apiGroups: [resource.k8s.io]
  resources: [resourceclaims]
  verbs: [get]
{{- end }}
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create]
- apiGroups: [assay.node]
  resources: [nodeinventories]
  verbs: [list, watch, create, update]
- apiGroups: [nfd.k8s-sigs.io]
  resources: [nodefeaturerules, nodefeatures]
  verbs: [list, watch]
# Also with nfd.resourceTopology off, since the daemon then deletes the one that it had kept.
- apiGroups: [topology.node.k8s.io]
  resources: [noderesourcetopologies]
  verbs: [get, delete{{ if include "assay.hasResourceTopology" . }}, list, watch, create, update{{ end }}]
# To wait for those four to be defined, without polling.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames:
  - nodefeaturerules.nfd.k8s-sigs.io
  - nodefeatures.nfd.k8s-sigs.io
  - nodeinventories.assay.node
  - noderesourcetopologies.topology.node.k8s.io
  verbs: [watch]
{{- if without (include "assay.setting" (list . "nfd.master.restrictions.nodeFeatureNamespaceSelector" "none") | fromJsonArray) "none" }}
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get]
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "assay.clusterMetadata" (list . (include "assay.name" .)) | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "assay.name" . | toYaml }}
subjects: {{ include "assay.subjects" (list . "daemon") }}
