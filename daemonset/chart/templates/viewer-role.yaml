# For people: all that `assay nodes`, `assay changes` and the commands with --node, -l or --all read. Bound to nobody.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "assay.clusterMetadata" (list . (printf "%s-viewer" (include "assay.name" .))) | nindent 2 }}
rules:
- apiGroups: [assay.node]
  resources: [nodeinventories]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list]
# To name who holds cores and the devices of vendors' plugins, and to see where a daemon runs.
- apiGroups: [""]
  resources: [pods]
  verbs: [list]
- apiGroups: [resource.k8s.io]
  resources: [resourceslices, resourceclaims]
  verbs: [list]
# For `assay diff`.
- apiGroups: [nfd.k8s-sigs.io]
  resources: [nodefeaturerules, nodefeatures]
  verbs: [list]
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get]
