{{- if .Values.admissionPolicy.enabled -}}
{{ include "assay.policy" (list . "own-topology") }}
  matchConstraints:
    resourceRules:
    - apiGroups: [topology.node.k8s.io]
      apiVersions: ["*"]
      operations: [CREATE, UPDATE, DELETE]
      resources: [noderesourcetopologies]
  validations:
  - expression: request.name in variables.ownNode
    reason: Forbidden
    message: the daemon may change only the NodeResourceTopology of the Node that its pod runs on
{{- end }}
