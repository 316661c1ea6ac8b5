{{/* What the schema cannot say of `config`: names in a list must differ. Takes the settings and their path. */}}
{{- define "assay.checkNames" -}}
{{- $config := first . | default dict -}}
{{- $path := last . -}}
{{- range $section, $key := dict "devices" "declared" "runtimes" "classes" -}}
{{- $seen := dict -}}
{{- range get (get $config $section | default dict) $key | default list -}}
{{- if hasKey $seen .name -}}
{{- fail (printf "%s.%s.%s: two entries are named %q; rename one" $path $section $key .name) -}}
{{- end -}}
{{- $_ := set $seen .name true -}}
{{- end -}}
{{- end -}}
{{- end -}}

{{/*
Helm reads an unquoted 0200 as 128 and 5.10 as 5.1, before any template sees it. This refuses a number where its spelling
matters. Takes a value, its path, and whether it lies below a key for ids.
*/}}
{{- define "assay.checkNumbers" -}}
{{- $value := first . -}}
{{- $path := index . 1 -}}
{{- $isId := last . -}}
{{- if kindIs "map" $value -}}
{{- $idKeys := list "deviceclasswhitelist" "class" "vendor" "device" "subsystem_vendor" "subsystem_device" "serial" -}}
{{- range $key, $member := $value -}}
{{- include "assay.checkNumbers" (list $member (printf "%s.%s" $path $key) (or $isId (has (lower $key) $idKeys))) -}}
{{- end -}}
{{- else if kindIs "slice" $value -}}
{{- range $index, $item := $value -}}
{{- include "assay.checkNumbers" (list $item (printf "%s[%d]" $path $index) $isId) -}}
{{- end -}}
{{- else if or (kindIs "float64" $value) (kindIs "int64" $value) -}}
{{- if or $isId (ne (float64 $value) (floor $value)) -}}
{{- fail (printf "%s: Helm has read this as the number %v, which may not be what was written; put it in quotes" $path $value) -}}
{{- end -}}
{{- end -}}
{{- end -}}

{{/* The namespaces that may have isolated cores on some node, as a JSON list of regular expressions. */}}
{{- define "assay.isolatedNamespaces" -}}
{{- $sections := list (.Values.config).cores -}}
{{- range (.Values.config).pools -}}
{{- $sections = append $sections (.config).cores -}}
{{- end -}}
{{- $patterns := list -}}
{{- range compact $sections -}}
{{- range ternary (list "*") (.isolatedNamespaces | default list) (eq (toString .isolation) "isolated") -}}
{{- $patterns = append $patterns (printf "^%s$" (regexQuoteMeta . | replace "\\*" ".*")) -}}
{{- end -}}
{{- end -}}
{{- toJson (uniq $patterns) -}}
{{- end -}}

{{/* Refuses the values that ask for more than labelsOnly gives. */}}
{{- define "assay.checkLabelsOnly" -}}
{{- if hasKey (.Values.config | default dict) "labelsOnly" -}}
{{- fail "config.labelsOnly: set labelsOnly at the top of the values, which also takes the daemon's privileges away" -}}
{{- end -}}
{{- if .Values.labelsOnly -}}
{{- if include "assay.hasResourceTopology" . -}}
{{- fail "config.nfd.resourceTopology needs the kubelet's socket, which labelsOnly does not mount; turn one of them off" -}}
{{- end -}}
{{- range $path := list "extender.enabled" "scheduler.enabled" "gate.enabled" "immediateAllocation.enabled" "deviceClasses.kinds" "deviceClasses.extendedResources" -}}
{{- $keys := splitList "." $path -}}
{{- if get (get $.Values (first $keys) | default dict) (last $keys) -}}
{{- fail (printf "labelsOnly runs no webhook or extender and offers no device; turn off %s, or labelsOnly" $path) -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end -}}
