{{- if include "assay.checksImages" . -}}
{{- $subjects := include "assay.subjects" (list . "gate") -}}
{{- $name := printf "%s-images" (include "assay.name" $) -}}
{{- $values := $.Values.images -}}
{{- $nodes := $values.nodes -}}
{{- $settings := pick $values "deadline" "ignore" "prefer" "allow32Bit" | deepCopy -}}
{{- $_ := set $settings "pullSecrets" (($values.pullSecrets).enabled | default false) -}}
{{- $_ := set $settings "gate" (pick $.Values.gate "byOs" "byVariant" "byHandler" "skipNamespaces") -}}
{{- if include "assay.checksImagesInFull" . -}}
{{- range list "byOs" "byVariant" "systemPods" }}{{ $_ := set $settings.gate . true }}{{ end -}}
{{- end -}}
{{- $_ := set $settings "lookup" ($values.lookup | default dict | deepCopy) -}}
{{- range $values.credentialSecrets -}}
{{- $files := append ($settings.lookup.credentialFiles | default list) (printf "/etc/assay-secrets/%s/.dockerconfigjson" .) -}}
{{- $_ := set $settings.lookup "credentialFiles" $files -}}
{{- end -}}
{{- $_ := set $settings "nodes" (pick $nodes "registries" "localImages" "nodeSelector") -}}
{{- $_ := set (set $settings.nodes "daemonNamespace" (include "assay.namespace" $)) "daemonSelector" (include "assay.daemonSelector" $) -}}
{{- if include "assay.keepsNodeCertificates" . }}{{ $_ := set $settings.nodes "tlsDirectory" "/dev/shm/assay-node-tls" }}{{ end -}}
{{- $onNodes := set (pick $nodes "registries" "localImages" "credentialProviderConfig" "credentialProviderDirectory") "listen" (printf ":%d" (int $nodes.port)) -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "assay.componentMetadata" (list $ "images") | nindent 2 }}
data:
  {{- dict "images.yaml" (toYaml $settings) "node.yaml" (toYaml (dict "nodes" $onNodes "lookup" $nodes.lookup)) | toYaml | nindent 2 }}
{{- if $settings.pullSecrets }}
---
# RBAC cannot tell a pull secret from any other: whoever takes over this account can get each Secret that they can name.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "assay.clusterMetadata" (list $ (printf "%s-pull-secrets" $name)) | nindent 2 }}
rules:
- apiGroups: [""]
  resources: [secrets]
  verbs: [get]
{{- range $values.pullSecrets.namespaces | default (list "") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if . }}RoleBinding{{ else }}ClusterRoleBinding{{ end }}
metadata:
  {{- include "assay.objectMetadata" (list $ (dict "name" (printf "%s-pull-secrets" $name) "namespace" .)) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}-pull-secrets}
subjects: {{ $subjects }}
{{- end }}
{{- end }}
{{- if ne (empty ($nodes.tlsSecrets).server) (empty ($nodes.tlsSecrets).client) }}
{{- fail "set both images.nodes.tlsSecrets.server and .client, or neither" }}
{{- end }}
{{- if include "assay.keepsNodeCertificates" . }}
---
{{ include "assay.certificateSecret" (list . "images-server") }}
---
{{ include "assay.certificateSecret" (list . "images-client") }}
{{- end }}
{{- end }}
