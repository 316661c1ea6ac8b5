{{/* The kinds of device that vendors' plugins hand out too. */}}
{{- define "assay.vendorKinds" -}}
gpu npu fpga rdma vfio
{{- end -}}

{{/*
Those of them that pods may claim, separated by spaces. Unless deviceClasses.kinds is set, they are the ones whose class
this release has in the cluster, since deleting a class would strand the workloads that name it.
*/}}
{{- define "assay.claimableKinds" -}}
{{- $listed := (.Values.deviceClasses | default dict).kinds -}}
{{- $kinds := list -}}
{{- range $kind := include "assay.vendorKinds" . | splitList " " -}}
{{- if kindIs "slice" $listed -}}
{{- if has $kind $listed -}}
{{- $kinds = append $kinds $kind -}}
{{- end -}}
{{- else if include "assay.hasDra" $ -}}
{{- $live := lookup "resource.k8s.io/v1" "DeviceClass" "" (printf "%s.assay.node" $kind) -}}
{{- $notes := dig "metadata" "annotations" dict $live -}}
{{- if and (eq (get $notes "meta.helm.sh/release-name") $.Release.Name) (eq (get $notes "meta.helm.sh/release-namespace") $.Release.Namespace) -}}
{{- $kinds = append $kinds $kind -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- join " " $kinds -}}
{{- end -}}

{{/* Not empty if one of the chart's classes lets pods claim NVIDIA's GPUs. */}}
{{- define "assay.servesNvidiaGpus" -}}
{{- $settings := .Values.deviceClasses | default dict -}}
{{- $served := include "assay.claimableKinds" . | splitList " " -}}
{{- range $resource, $target := $settings.extendedResources -}}
{{- $terms := include "assay.resourceMeaning" (list $resource "mixed") -}}
{{- if or (not (contains "vendor ==" $terms)) (contains "'nvidia'" $terms) -}}
{{- $served = append $served ($target | default "" | trimSuffix ".assay.node") -}}
{{- end -}}
{{- end -}}
{{- if or (has "gpu" $served) (has "gpu.nvidia" $served) }}true{{ end -}}
{{- end -}}

{{/* The name of the DeviceClass that serves an extended resource. Takes the resource, and what it is mapped to. */}}
{{- define "assay.resourceClass" -}}
{{- $target := last . | trimSuffix ".assay.node" -}}
{{- /* The extender takes the first word for the kind of device. */ -}}
{{- $kind := ternary "declared" (splitList "." $target | first) (hasSuffix "declared" $target) -}}
{{- printf "%s.%s" $kind (regexReplaceAll "[^a-z0-9]" (first . | lower) "-") -}}
{{- end -}}

{{/*
What a vendor's plugin means by a resource's name, as further terms of a CEL selector. Takes the resource, and the MIG
strategy.
*/}}
{{- define "assay.resourceMeaning" -}}
{{- $name := first . -}}
{{- $own := "device.attributes['assay.node']" -}}
{{- $vendors := dict "nvidia.com" "nvidia" "amd.com" "amd" "gpu.intel.com" "intel" "npu.intel.com" "intel" "habana.ai" "habana" "google.com" "google" "aws.amazon.com" "amazon" -}}
{{- with get $vendors (dir $name) }} && {{ $own }}.vendor == '{{ . }}'{{ end -}}
{{- if hasPrefix "nvidia.com/mig-" $name -}}
{{- $profile := trimPrefix "nvidia.com/mig-" $name | trimSuffix ".shared" | replace "gb." "gb+" }} && has({{ $own }}.profile) && {{ $own }}.profile == '{{ $profile }}'
{{- else if and (hasPrefix "nvidia.com/gpu" $name) (ne (last .) "single") }} && {{ $own }}.partition != 'mig'
{{- else if regexMatch "^amd.com/[dtqc]px_nps" $name }} && has({{ $own }}.profile) && {{ $own }}.profile == '{{ base $name | trunc 3 }}'
{{- else if hasPrefix "amd.com/spx_nps" $name }} && {{ $own }}.partition == 'none'
{{- else if has $name (list "gpu.intel.com/i915" "gpu.intel.com/xe") }} && {{ $own }}.driver == '{{ base $name }}'
{{- end -}}
{{- end -}}
