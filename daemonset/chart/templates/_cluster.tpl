{{/*
What the chart knows of the cluster. `helm install`, Flux and Argo CD give it the cluster's version and kinds. A plain
`helm template` gives Helm's own defaults, which say nothing of any cluster.
*/}}

{{/* Not empty if .Capabilities.APIVersions is a cluster's: Helm's defaults name no kinds. */}}
{{- define "assay.seesCluster" -}}
{{- if .Capabilities.APIVersions.Has "apps/v1/Deployment" }}yes{{ end -}}
{{- end -}}

{{/*
The cluster's version as vMAJOR.MINOR.PATCH, or nothing if Helm was not told it. Helm's default is the first release of
the Kubernetes that it was built with, 1.(N+15) for 3.N and 1.(N+34) for 4.N, or 1.20 in some distributions' builds.
A --kube-version that equals it cannot be told from it, which is what kubeVersionOverride is for.
*/}}
{{- define "assay.clusterVersion" -}}
{{- $version := semver (.Values.kubeVersionOverride | default .Capabilities.KubeVersion.Version) -}}
{{- $known := or .Values.kubeVersionOverride (include "assay.seesCluster" .) -}}
{{- if not $known -}}
{{- $helm := semver .Capabilities.HelmVersion.Version -}}
{{- $builtIn := printf "v1.%d.0" (add $helm.Minor (ternary 15 34 (eq (int $helm.Major) 3))) -}}
{{- $known = not (has .Capabilities.KubeVersion.Version (list $builtIn "v1.20.0")) -}}
{{- end -}}
{{- if $known -}}
v{{ $version.Major }}.{{ $version.Minor }}.{{ $version.Patch }}
{{- end -}}
{{- end -}}

{{/*
Not empty if the version meets a constraint. Takes the root context and the constraint. An unknown version counts as
1.34, which has every feature that the chart uses and every fault that it guards against.
*/}}
{{- define "assay.versionIs" -}}
{{- if semverCompare (last .) (include "assay.clusterVersion" (first .) | default "v1.34.0") }}yes{{ end -}}
{{- end -}}

{{/* Not empty if the cluster serves resource.k8s.io/v1. */}}
{{- define "assay.hasDra" -}}
{{- if .Capabilities.APIVersions.Has "resource.k8s.io/v1/DeviceClass" -}}
yes
{{- else if not (include "assay.seesCluster" .) -}}
{{- include "assay.versionIs" (list . ">=1.34.0") -}}
{{- end -}}
{{- end -}}

{{/* Not empty on OpenShift. */}}
{{- define "assay.onOpenShift" -}}
{{- $enabled := (.Values.openshift).enabled -}}
{{- if ternary $enabled (.Capabilities.APIVersions.Has "security.openshift.io/v1") (kindIs "bool" $enabled) }}yes{{ end -}}
{{- end -}}

{{/* Not empty on GKE. Argo CD gives the version without its suffix. */}}
{{- define "assay.onGke" -}}
{{- $version := .Values.kubeVersionOverride | default .Capabilities.KubeVersion.GitVersion -}}
{{- if or (contains "-gke" $version) (.Capabilities.APIVersions.Has "networking.gke.io/v1") }}yes{{ end -}}
{{- end -}}
