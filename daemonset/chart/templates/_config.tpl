{{/*
A setting of `config` as the nodes have it: a JSON list with the common value, and then each pool's. A null, at any
level, counts as not set, as it does for the daemon. Takes the root context, the setting's path and its default.
*/}}
{{- define "assay.setting" -}}
{{- $config := (first .).Values.config | default dict -}}
{{- $keys := splitList "." (index . 1) -}}
{{- $fallback := last . -}}
{{- $values := list -}}
{{- range $index, $pool := prepend ($config.pools | default list) (dict "config" $config) -}}
{{- $value := $pool.config -}}
{{- range $keys }}{{ $value = index ($value | default dict) . }}{{ end -}}
{{- if kindIs "invalid" $value }}{{ $value = $fallback }}{{ end -}}
{{- if eq $index 0 }}{{ $fallback = $value }}{{ end -}}
{{- $values = append $values $value -}}
{{- end -}}
{{- toJson $values -}}
{{- end -}}

{{/* The same for a boolean, which the daemon also takes as a word in quotes. */}}
{{- define "assay.booleanSetting" -}}
{{- $values := list -}}
{{- range include "assay.setting" . | fromJsonArray -}}
{{- $values = append $values (has (toString . | lower) (list "true" "yes" "on")) -}}
{{- end -}}
{{- toJson $values -}}
{{- end -}}

{{/* The items that a list in `config` has on any node, as a JSON list. Takes the root context and the setting's path. */}}
{{- define "assay.settingItems" -}}
{{- $items := list -}}
{{- range include "assay.setting" (append . list) | fromJsonArray }}{{ $items = concat $items . }}{{ end -}}
{{- uniq $items | default list | toJson -}}
{{- end -}}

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
{{- $namespaces := include "assay.settingItems" (list . "cores.isolatedNamespaces") | fromJsonArray -}}
{{- if has "isolated" (include "assay.setting" (list . "cores.isolation" "") | fromJsonArray) }}{{ $namespaces = list "*" }}{{ end -}}
{{- $patterns := list -}}
{{- range $namespaces -}}
{{- $patterns = append $patterns (printf "^%s$" (regexQuoteMeta . | replace "\\*" ".*")) -}}
{{- end -}}
{{- toJson $patterns -}}
{{- end -}}

{{/* Refuses the values that ask for more than labelsOnly gives. */}}
{{- define "assay.checkLabelsOnly" -}}
{{- if has true (include "assay.booleanSetting" (list . "labelsOnly" false) | fromJsonArray) -}}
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
