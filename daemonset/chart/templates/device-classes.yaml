{{- $settings := .Values.deviceClasses | default dict -}}
{{- if and (dig "install" true $settings) (include "assay.hasDra" .) (include "assay.ownsNodeResources" .) -}}
{{- $vendorKinds := include "assay.vendorKinds" . | splitList " " -}}
{{- $kinds := include "assay.claimableKinds" . | splitList " " | compact -}}
{{- $tests := dict -}}
{{- range concat $kinds (list "declared" "cores") -}}
{{- $_ := set $tests . (printf "device.attributes['assay.node'].kind == '%s'" .) -}}
{{- end -}}
{{- /* A declaration can match a GPU, which must not become claimable that way. */ -}}
{{- if ne (len $kinds) (len $vendorKinds) -}}
{{- $allowed := "!has(device.attributes['assay.node'].hardwareKind)" -}}
{{- if $kinds -}}
{{- $allowed = printf "(%s || device.attributes['assay.node'].hardwareKind in %s)" $allowed (toJson $kinds) -}}
{{- end -}}
{{- $_ := set $tests "declared" (printf "%s && %s" $tests.declared $allowed) -}}
{{- end -}}
{{- range include "assay.settingItems" (list . "devices.declared") | fromJsonArray -}}
{{- $_ := set $tests (printf "%s.declared" .name) (printf "%s && device.attributes['assay.node'].name == '%s'" $tests.declared .name) -}}
{{- end -}}
{{- $withControlNodes := $settings.controlNodes | default list -}}
{{- /* A class can serve only one resource, so each gets its own. */ -}}
{{- $resources := dict -}}
{{- $mapped := list -}}
{{- $classes := deepCopy $tests -}}
{{- range $resource, $written := $settings.extendedResources -}}
{{- if $written -}}
{{- $target := trimSuffix ".assay.node" $written -}}
{{- $parts := splitList "." $target -}}
{{- $test := "" -}}
{{- if and (hasSuffix "declared" $target) (hasKey $classes $target) -}}
{{- $test = get $classes $target -}}
{{- else if and (has (first $parts) $vendorKinds) (le (len $parts) 2) (not (hasSuffix "declared" $target)) -}}
{{- $test = printf "device.attributes['assay.node'].kind == '%s'" (first $parts) -}}
{{- range rest $parts -}}
{{- $test = printf "%s && device.attributes['assay.node'].vendor == '%s'" $test . -}}
{{- end -}}
{{- $target = first $parts -}}
{{- if ne $target "vfio" -}}
{{- $test = print $test (include "assay.resourceMeaning" (list $resource (include "assay.setting" (list $ "devices.migStrategy" "mixed") | fromJsonArray | first))) -}}
{{- end -}}
{{- else -}}
{{- fail (printf "deviceClasses.extendedResources: %s cannot be served by %s; write one of %s, a family such as gpu.nvidia, or NAME.declared for an entry of config.devices.declared" $resource $written (join ", " $vendorKinds)) -}}
{{- end -}}
{{- $name := include "assay.resourceClass" (list $resource $written) -}}
{{- if hasKey $tests $name -}}
{{- fail (printf "deviceClasses.extendedResources: %s differs from another name only in case or punctuation; rename one" $resource) -}}
{{- end -}}
{{- $_ := set $tests $name $test -}}
{{- $_ := set $resources $name $resource -}}
{{- $mapped = append $mapped $target -}}
{{- /* AMD's and Intel's plugins always give dri/cardN. */ -}}
{{- $pluginGivesThem := and (eq $target "gpu") (has (dir $resource) (list "amd.com" "gpu.intel.com")) -}}
{{- if or $pluginGivesThem (has $target $withControlNodes) -}}
{{- $withControlNodes = append $withControlNodes $name -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- range $settings.controlNodes -}}
{{- if and (has . $vendorKinds) (not (has . $kinds)) (not (has . $mapped)) -}}
{{- fail (printf "deviceClasses.controlNodes: there is no class %s until deviceClasses.kinds lists it or deviceClasses.extendedResources maps a resource to it" .) -}}
{{- else if not (or (hasKey $tests .) (has . $mapped)) -}}
{{- fail (printf "deviceClasses.controlNodes: there is no class %s; there are %s" . (keys $tests | sortAlpha | join ", ")) -}}
{{- end -}}
{{- end -}}
{{- range $name, $test := $tests }}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  {{- include "assay.clusterMetadata" (list $ (printf "%s.assay.node" $name)) | nindent 2 }}
spec:
  selectors:
  - cel:
      expression: device.driver == 'assay.node' && {{ $test }}
  {{- with get $resources $name }}
  extendedResourceName: {{ . }}
  {{- end }}
  {{- if has $name $withControlNodes }}
  config:
  - opaque:
      driver: assay.node
      {{- /* All extended resources of a pod are in one claim, so these parameters must say whose they are. */}}
      parameters: {apiVersion: assay.node/v1, kind: ClassParameters, controlNodes: true
        {{- if hasKey $resources $name }}, deviceClassName: {{ $name }}.assay.node{{ end }}}
  {{- end }}
{{- end }}
{{- end }}
