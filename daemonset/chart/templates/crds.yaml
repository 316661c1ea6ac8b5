{{- /*
Node Feature Discovery may own these already, and users' rules go with them when they are deleted. So one is rendered
only where it is missing or this release's, and neither Helm, Argo CD nor Flux deletes it.
*/ -}}
{{- if .Values.crds.install }}
{{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" "kustomize.toolkit.fluxcd.io/prune" "disabled" }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $live := lookup $crd.apiVersion $crd.kind "" $crd.metadata.name }}
{{- $notes := dig "metadata" "annotations" dict $live }}
{{- $ours := and (eq (get $notes "meta.helm.sh/release-name") $.Release.Name) (eq (get $notes "meta.helm.sh/release-namespace") $.Release.Namespace) }}
{{- $wanted := or (eq $crd.spec.group "assay.node") (dig "nfd" true $.Values.crds) }}
{{- $unused := and (eq $crd.spec.group "topology.node.k8s.io") (not (include "assay.hasResourceTopology" $)) }}
{{- if and $wanted (not $unused) (or (not $live) $ours) }}
{{- $own := dict "name" $crd.metadata.name "annotations" (mergeOverwrite dict ($crd.metadata.annotations | default dict) $keep) }}
---
{{ set $crd "metadata" (include "assay.objectMetadata" (list $ $own) | fromYaml) | toYaml }}
{{- end }}
{{- end }}
{{- end }}
