{{/* An upgrade with --reuse-values from a release before these keys has neither `images` nor `gate`. */}}

{{/* Not empty if the extender reads images. */}}
{{- define "assay.extenderReadsImages" -}}
{{- if and (include "assay.extenderHome" .) (.Values.images).inExtender }}yes{{ end -}}
{{- end -}}

{{/* The service accounts that read images, as a JSON list of subjects; empty if there are none. */}}
{{- define "assay.imageReaders" -}}
{{- if and (or (.Values.gate).enabled (include "assay.extenderReadsImages" .)) (not (and (.Values.gate).port (.Values.images).nodes)) -}}
{{- fail "the defaults of gate and images are missing; upgrade with --reset-then-reuse-values in place of --reuse-values" -}}
{{- end -}}
{{- $subjects := list -}}
{{- range $suffix, $reads := dict "extender" (include "assay.extenderReadsImages" .) "gate" (.Values.gate).enabled -}}
{{- if $reads -}}
{{- $name := printf "%s-%s" (include "assay.name" $) $suffix -}}
{{- $subjects = append $subjects (dict "kind" "ServiceAccount" "name" $name "namespace" $.Release.Namespace) -}}
{{- end -}}
{{- end -}}
{{- with $subjects }}{{ toJson . }}{{ end -}}
{{- end -}}

{{/* Not empty if the daemons look images up. */}}
{{- define "assay.nodesReadImages" -}}
{{- if and (include "assay.imageReaders" .) ((.Values.images).nodes).registries }}yes{{ end -}}
{{- end -}}

{{/* Takes the root context, and "server" or "client". */}}
{{- define "assay.nodeTlsSecret" -}}
{{- $root := first . -}}
{{- get $root.Values.images.nodes.tlsSecrets (last .) | default (printf "%s-images-%s" (include "assay.name" $root) (last .)) -}}
{{- end -}}

{{/* For a container that reads images: its mounts, and their volumes. */}}
{{- define "assay.imageMounts" -}}
- {name: images, mountPath: /etc/assay-images, readOnly: true}
{{- range $index, $name := concat .Values.images.credentialSecrets .Values.images.fileSecrets | uniq }}
- {name: image-secret-{{ $index }}, mountPath: {{ printf "/etc/assay-secrets/%s" $name | quote }}, readOnly: true}
{{- end }}
{{- if include "assay.nodesReadImages" . }}
- {name: node-tls, mountPath: /etc/assay-node-tls, readOnly: true}
{{- end }}
{{- end -}}

{{- define "assay.imageVolumes" -}}
- name: images
  configMap: {name: {{ include "assay.name" . }}-images}
{{- range $index, $name := concat .Values.images.credentialSecrets .Values.images.fileSecrets | uniq }}
- name: image-secret-{{ $index }}
  secret: {secretName: {{ quote $name }}}
{{- end }}
{{- if include "assay.nodesReadImages" . }}
- name: node-tls
  secret: {secretName: {{ include "assay.nodeTlsSecret" (list . "client") | quote }}}
{{- end }}
{{- end -}}
