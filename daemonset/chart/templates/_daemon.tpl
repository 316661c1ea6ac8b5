{{/* Not empty if this release's daemons may offer cores and devices. */}}
{{- define "assay.ownsNodeResources" -}}
{{- if not (or .Values.labelsOnly (.Values.config).instance) }}yes{{ end -}}
{{- end -}}

{{/* How the webhook finds this release's daemons. */}}
{{- define "assay.daemonSelector" -}}
app.kubernetes.io/instance={{ .Release.Name }},app.kubernetes.io/component=daemon
{{- end -}}

{{/* Not empty if the daemon is privileged. securityContext.privileged, where it is set, takes the place of `privileged`. */}}
{{- define "assay.daemonIsPrivileged" -}}
{{- $security := .Values.securityContext | default dict -}}
{{- if .Values.labelsOnly -}}
{{- else if not (kindIs "bool" $security.privileged) -}}
{{- if .Values.privileged }}yes{{ end -}}
{{- else if $security.privileged -}}
{{- /* Values that also allow escalation ask for it twice, and a reused `privileged: false` may be only an old default. */ -}}
{{- if and (eq (toString .Values.privileged) "false") (eq (toString $security.allowPrivilegeEscalation) "false") -}}
{{- fail "privileged is false and securityContext.privileged is true; set only privileged" -}}
{{- end -}}
yes
{{- end -}}
{{- end -}}

{{- define "assay.daemonSecurityContext" -}}
{{- $security := deepCopy (.Values.securityContext | default dict) -}}
{{- /* A container's profile would hide the pod's, so these defaults of values.yaml give way to podSecurityContext. */ -}}
{{- $pod := .Values.podSecurityContext | default dict -}}
{{- if and $pod.seccompProfile (eq (toJson $security.seccompProfile) `{"type":"RuntimeDefault"}`) -}}
{{- $_ := unset $security "seccompProfile" -}}
{{- end -}}
{{- if and $pod.seLinuxOptions (eq (toJson $security.seLinuxOptions) `{"type":"spc_t"}`) -}}
{{- $_ := set $security "seLinuxOptions" (merge (deepCopy $pod.seLinuxOptions) $security.seLinuxOptions) -}}
{{- end -}}
{{- if .Values.labelsOnly -}}
{{- $security = omit $security "privileged" -}}
{{- range $id := list "runAsUser" "runAsGroup" -}}
{{- $_ := set $security $id (get $security $id | default (get $pod $id) | default 65532) -}}
{{- end -}}
{{- $_ := set $security "runAsNonRoot" true -}}
{{- $_ := set $security "allowPrivilegeEscalation" false -}}
{{- $_ := set $security "capabilities" (dict "drop" (list "ALL")) -}}
{{- else if include "assay.daemonIsPrivileged" . -}}
{{- $security = set (omit $security "allowPrivilegeEscalation" "capabilities" "seccompProfile") "privileged" true -}}
{{- end -}}
{{- toYaml $security -}}
{{- end -}}

{{/* The host's folders that the daemon writes, as a JSON map from the volume's name to the path. */}}
{{- define "assay.writableHostPaths" -}}
{{- $kubelets := list -}}
{{- range include "assay.setting" (list . "kubeletDir" "") | fromJsonArray -}}
{{- $kubelets = append $kubelets (. | default "/var/lib/kubelet" | clean) -}}
{{- end -}}
{{- $writable := dict "state" "/var/lib/assay" -}}
{{- if not (.Values.config).instance -}}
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

{{/*
All that the daemon sees of the host with labelsOnly, as a JSON map from the path to its type of hostPath. A read-only
mount does not keep a process from connecting to a socket, so no folder that holds one may be here.
*/}}
{{- define "assay.readOnlyHostPaths" -}}
{{- /* Without a type, a node that lacks the folder still gets its pod. */ -}}
{{- $paths := dict "/sys" "Directory" "/etc/os-release" "File" "/boot" "" "/usr/lib" "" "/lib/modules" "" -}}
{{- /* Before containerd 2, a mount below a read-only one stays writable. */ -}}
{{- $_ := set $paths "/sys/fs/cgroup" "Directory" -}}
{{- $folders := list "/etc/kubernetes/node-feature-discovery/features.d" "/etc/kubernetes/node-feature-discovery/custom.d" -}}
{{- range list "nfd.featuresDir" "nfd.rulesDir" -}}
{{- $folders = concat $folders (include "assay.setting" (list $ . "") | fromJsonArray | compact) | uniq -}}
{{- end -}}
{{- $withSockets := list "/run" "/var/run" "/proc" "/dev" "/var/lib/kubelet" "/var/lib/k0s/kubelet" "/var/snap/microk8s/common/var/lib/kubelet" -}}
{{- $withSockets = concat $withSockets (include "assay.setting" (list . "kubeletDir" "") | fromJsonArray) | uniq -}}
{{- range $folder := $folders -}}
{{- $within := printf "%s/" (clean $folder | trimSuffix "/") -}}
{{- range compact $withSockets -}}
{{- $other := printf "%s/" (clean . | trimSuffix "/") -}}
{{- if or (hasPrefix $within $other) (hasPrefix $other $within) -}}
{{- fail (printf "config.nfd: with labelsOnly, featuresDir and rulesDir are mounted, and %q could lead to the sockets under %s; move the files elsewhere" $folder .) -}}
{{- end -}}
{{- end -}}
{{- $_ := set $paths (clean $folder) "DirectoryOrCreate" -}}
{{- end -}}
{{- toJson $paths -}}
{{- end -}}

{{/* A volume's name for a path of the host. */}}
{{- define "assay.hostVolume" -}}
host-{{ regexReplaceAll "[^a-z0-9]" (base . | lower) "-" | trunc 40 }}-{{ sha256sum . | trunc 6 }}
{{- end -}}

{{- define "assay.daemonMounts" -}}
{{- if .Values.labelsOnly }}
{{- range $path, $_ := include "assay.readOnlyHostPaths" . | fromJson }}
- name: {{ include "assay.hostVolume" $path }}
  mountPath: {{ printf "/host%s" $path | quote }}
  readOnly: true
  {{- if include "assay.versionIs" (list $ ">=1.31.0") }}
  recursiveReadOnly: IfPossible
  {{- end }}
{{- end }}
{{- else }}
# With propagation, so that a driver that is mounted later is seen.
- {name: host, mountPath: /host, readOnly: true, mountPropagation: HostToContainer}
{{- range $name, $path := include "assay.writableHostPaths" . | fromJson }}
- {name: {{ $name }}, mountPath: {{ printf "/host%s" $path | quote }}}
{{- end }}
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
{{- if .Values.labelsOnly }}
{{- range $path, $type := include "assay.readOnlyHostPaths" . | fromJson }}
- name: {{ include "assay.hostVolume" $path }}
  hostPath: {path: {{ quote $path }}, type: {{ quote $type }}}
{{- end }}
{{- else }}
- name: host
  hostPath: {path: /, type: Directory}
{{- range $name, $path := include "assay.writableHostPaths" . | fromJson }}
- name: {{ $name }}
  hostPath: {path: {{ quote $path }}, type: DirectoryOrCreate}
{{- end }}
{{- end }}
- name: config
  configMap: {name: {{ include "assay.name" . | quote }}}
{{- end -}}
