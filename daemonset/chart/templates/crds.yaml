{{- /*
Node Feature Discovery may own these already, and users' rules go with them when they are deleted. So one is rendered
only where it is missing or this release's, and is kept on uninstall.
*/ -}}
{{- if .Values.crds.install }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $live := lookup $crd.apiVersion $crd.kind "" $crd.metadata.name }}
{{- $notes := dig "metadata" "annotations" dict $live }}
{{- $ours := and (eq (get $notes "meta.helm.sh/release-name") $.Release.Name) (eq (get $notes "meta.helm.sh/release-namespace") $.Release.Namespace) }}
{{- if or (not $live) $ours }}
---
{{ merge $crd (dict "metadata" (dict "annotations" (dict "helm.sh/resource-policy" "keep"))) | toYaml }}
{{- end }}
{{- end }}
{{- end }}
