{{/* Not empty if the daemons look images up. */}}
{{- define "assay.nodesReadImages" -}}
{{- if and (include "assay.checksImages" .) ((.Values.images).nodes).registries }}yes{{ end -}}
{{- end -}}

{{/* Not empty if the webhook keeps the certificates for that. */}}
{{- define "assay.keepsNodeCertificates" -}}
{{- if and (include "assay.nodesReadImages" .) (not (.Values.images.nodes.tlsSecrets).server) }}yes{{ end -}}
{{- end -}}

{{/* Takes the root context, and "server" or "client". */}}
{{- define "assay.nodeTlsSecret" -}}
{{- $root := first . -}}
{{- get ($root.Values.images.nodes.tlsSecrets | default dict) (last .) | default (printf "%s-images-%s" (include "assay.name" $root) (last .)) -}}
{{- end -}}

{{/* The Secrets that a container that reads images mounts, as a JSON list. */}}
{{- define "assay.imageSecrets" -}}
{{- concat (.Values.images.credentialSecrets | default list) (.Values.images.fileSecrets | default list) | uniq | toJson -}}
{{- end -}}

{{/* For a container that reads images: its mounts, and their volumes. */}}
{{- define "assay.imageMounts" -}}
- {name: images, mountPath: /etc/assay-images, readOnly: true}
{{- range $index, $name := include "assay.imageSecrets" . | fromJsonArray }}
- {name: image-secret-{{ $index }}, mountPath: {{ printf "/etc/assay-secrets/%s" $name | quote }}, readOnly: true}
{{- end }}
{{- if and (include "assay.nodesReadImages" .) (.Values.images.nodes.tlsSecrets).client }}
- {name: node-tls, mountPath: /etc/assay-node-tls, readOnly: true}
{{- end }}
{{- end -}}

{{- define "assay.imageVolumes" -}}
- name: images
  configMap: {name: {{ include "assay.name" . }}-images}
{{- range $index, $name := include "assay.imageSecrets" . | fromJsonArray }}
- name: image-secret-{{ $index }}
  secret: {secretName: {{ quote $name }}}
{{- end }}
{{- if and (include "assay.nodesReadImages" .) (.Values.images.nodes.tlsSecrets).client }}
- name: node-tls
  secret: {secretName: {{ include "assay.nodeTlsSecret" (list . "client") | quote }}}
{{- end }}
{{- end -}}
