{{- define "assay.daemonSecurityContext" -}}
{{- $security := deepCopy (.Values.securityContext | default dict) -}}
{{- if .Values.privileged -}}
{{- $security = set (omit $security "allowPrivilegeEscalation" "capabilities" "seccompProfile") "privileged" true -}}
{{- end -}}
{{- toYaml $security -}}
{{- end -}}

{{/* The host's folders that the daemon writes, as a JSON map from the volume's name to the path. */}}
{{- define "assay.writableHostPaths" -}}
{{- $config := .Values.config | default dict -}}
{{- $kubelets := list ($config.kubeletDir | default "/var/lib/kubelet" | clean) -}}
{{- range $config.pools -}}
{{- $kubelets = append $kubelets (dig "config" "kubeletDir" "" . | default (first $kubelets) | clean) -}}
{{- end -}}
{{- $writable := dict "state" "/var/lib/assay" -}}
{{- if not $config.instance -}}
{{- /* The first is the one in use where /var/run is a link, as it mostly is. */ -}}
{{- $_ := set $writable "cdi" "/run/cdi" -}}
{{- $_ := set $writable "cdi-var" "/var/run/cdi" -}}
{{- range $index, $kubelet := uniq $kubelets -}}
{{- $_ := set $writable (printf "plugin-%d" $index) (printf "%s/plugins/assay.node" $kubelet) -}}
{{- $_ := set $writable (printf "registration-%d" $index) (printf "%s/plugins_registry" $kubelet) -}}
{{- end -}}
{{- end -}}
{{- toJson $writable -}}
{{- end -}}

{{- define "assay.daemonMounts" -}}
# With propagation, so that a driver that is mounted later is seen.
- {name: host, mountPath: /host, readOnly: true, mountPropagation: HostToContainer}
{{- range $name, $path := include "assay.writableHostPaths" . | fromJson }}
- {name: {{ $name }}, mountPath: {{ printf "/host%s" $path | quote }}}
{{- end }}
- {name: config, mountPath: /etc/assay, readOnly: true}
{{- if include "assay.nodesReadImages" . }}
- {name: images, mountPath: /etc/assay-images, readOnly: true}
- {name: node-tls, mountPath: /etc/assay-node-tls, readOnly: true}
{{- end }}
{{- end -}}

{{- define "assay.daemonVolumes" -}}
{{- if include "assay.nodesReadImages" . }}
- name: images
  configMap: {name: {{ include "assay.name" . }}-images}
- name: node-tls
  secret: {secretName: {{ include "assay.nodeTlsSecret" (list . "server") | quote }}}
{{- end }}
- name: host
  hostPath: {path: /, type: Directory}
{{- range $name, $path := include "assay.writableHostPaths" . | fromJson }}
- name: {{ $name }}
  hostPath: {path: {{ quote $path }}, type: DirectoryOrCreate}
{{- end }}
- name: config
  configMap: {name: {{ include "assay.name" . | quote }}}
{{- end -}}
