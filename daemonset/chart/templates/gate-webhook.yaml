{{- /* What the entries have in common. Takes the root context and the path. */ -}}
{{- define "assay.webhookEntry" -}}
{{- $root := first . -}}
admissionReviewVersions: [v1]
sideEffects: None
reinvocationPolicy: IfNeeded
timeoutSeconds: {{ $root.Values.gate.timeoutSeconds }}
clientConfig:
  service: {namespace: {{ include "assay.namespace" $root | quote }}, name: {{ include "assay.serviceName" (list $root "gate") }}, path: {{ last . }}}
rules:
- {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods], scope: Namespaced}
{{- end -}}

{{- define "assay.notExempt" -}}
- name: not-exempt
  expression: |-
    !({{ include "assay.podIsExempt" . | indent 6 | trim }})
{{- end -}}

{{- if include "assay.hasWebhook" . -}}
{{- $name := printf "%s-gate" (include "assay.name" .) -}}
{{- $values := .Values.gate -}}
{{- $certManager := ($values.certManager).enabled | default false -}}
{{- $admits := include "assay.admits" . -}}
{{- $latches := include "assay.latches" . -}}
{{- $images := include "assay.checksImages" . -}}
{{- $system := list "kube-system" "kube-public" "kube-node-lease" -}}
{{- $ungated := include "assay.ungatedNamespaces" . | fromJsonArray -}}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- $injection := dict "cert-manager.io/inject-ca-from" (printf "%s/%s" (include "assay.namespace" .) $name) }}
  {{- include "assay.objectMetadata" (list . (dict "name" $name "annotations" (ternary $injection dict $certManager))) | nindent 2 }}
webhooks:
{{- if $latches }}
# A pod that requires cores is not admitted without its latch.
- name: cores.assay.node
  failurePolicy: Fail
  {{- include "assay.webhookEntry" (list . "/cores") | nindent 2 }}
  namespaceSelector:
    matchExpressions:
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: [{{ include "assay.namespace" . | quote }}]}
  matchConditions:
  {{- include "assay.notExempt" . | nindent 2 }}
  - name: requires-cores
    expression: |-
      {{- include "assay.podRequiresCores" . | nindent 6 }}
{{- end }}
{{- if $admits }}
# Any other pod is admitted as it is while no replica answers.
- name: gate.assay.node
  failurePolicy: Ignore
  {{- include "assay.webhookEntry" (list . "/gate") | nindent 2 }}
  matchConditions:
  {{- include "assay.notExempt" . | nindent 2 }}
  {{- if $latches }}
  - name: not-latched-above
    expression: |-
      request.namespace == '{{ include "assay.namespace" . }}' || !('assay.node/latched' in object.metadata.?labels.orValue({})) ||
      !{{ include "assay.podRequiresCores" . | indent 6 | trim }}
  {{- end }}
  - name: concerns-assay
    expression: |-
      {{- if $images }}
      {{- $skipped := ternary $ungated (concat $ungated $system | uniq) (not (empty (include "assay.checksImagesInFull" .))) }}
      (!has(object.spec.nodeName) && !(request.namespace in {{ toJson $skipped }}) &&
        object.metadata.?labels[?'assay.node/check-images'].orValue('') != 'false') ||
      object.spec.?schedulingGates.orValue([]).exists(gate, gate.name == 'assay.node/images') ||
      {{- end }}
      {{- if include "assay.marks" . }}
      has(object.spec.runtimeClassName) ||
      {{- end }}
      {{- if include "assay.followsClaims" . }}
      has(object.spec.resourceClaims) ||
      {{- end }}
      'assay.node/latched' in object.metadata.?labels.orValue({}) ||
      object.metadata.?annotations.orValue({})
        .exists(key, key.startsWith('reserved-cores.assay.node/') || key.startsWith('assay.node/cores-')) ||
      {{ include "assay.podContainers" . }}.exists(c,
        c.?resources.?limits.orValue({}).exists(key, key in ['assay.node/reserved-cores', 'assay.node/placement']) ||
        c.?env.orValue([]).exists(variable,
          variable.name in ['ASSAY_RESERVED_CPUS', 'ASSAY_LATCH', 'ASSAY_LATCH_BLOCK', 'ASSAY_CLAIM_LATCH']))
{{- end }}
{{- if include "assay.redirectsPods" . }}
# The second scheduler preempts, so the default one must not get a victim's replacement. A pod that an entry above has
# moved no longer matches.
- name: scheduler.assay.node
  failurePolicy: Fail
  {{- include "assay.webhookEntry" (list . "/scheduler") | nindent 2 }}
  namespaceSelector:
    matchExpressions:
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ list "kube-system" (include "assay.namespace" .) | uniq | toJson }}}
  matchConditions:
  {{- include "assay.notExempt" . | nindent 2 }}
  - name: for-the-default-scheduler
    expression: |-
      !has(object.spec.nodeName) && object.spec.?schedulerName.orValue('') == 'default-scheduler'
{{- end }}
{{- if and $images (or (not $admits) (eq $values.failurePolicy "Fail")) }}
# Images alone. Its selectors keep it from the pods that a cluster needs in order to start.
- name: {{ if $admits }}images{{ else }}gate{{ end }}.assay.node
  failurePolicy: {{ $values.failurePolicy }}
  {{- include "assay.webhookEntry" (list . "/gate") | nindent 2 }}
  namespaceSelector:
    matchExpressions:
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ concat $system $ungated | uniq | toJson }}}
    - {key: assay.node/check-images, operator: NotIn, values: ["false"]}
  objectSelector:
    matchExpressions:
    - {key: assay.node/check-images, operator: NotIn, values: ["false"]}
  {{- if $admits }}
  matchConditions:
  {{- include "assay.notExempt" . | nindent 2 }}
  {{- end }}
{{- end }}
---
{{- if $certManager }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "assay.componentMetadata" (list . "gate") | nindent 2 }}
spec:
  secretName: {{ $name }}-tls
  dnsNames: [{{ include "assay.serviceHost" (list . "gate") }}]
  issuerRef: {{ $values.certManager.issuerRef | default (dict "kind" "Issuer" "name" $name) | toJson }}
{{- if not $values.certManager.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "assay.componentMetadata" (list . "gate") | nindent 2 }}
spec:
  ca: {secretName: {{ $name }}-ca}
---
# An authority that outlasts the certificate: at a renewal, the caBundle would change long before the mounted files do.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "assay.componentMetadata" (list . "gate-ca") | nindent 2 }}
spec:
  isCA: true
  commonName: assay gate authority
  duration: 87600h
  privateKey: {rotationPolicy: Never}
  secretName: {{ $name }}-ca
  issuerRef: {kind: Issuer, name: {{ $name }}-ca}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "assay.componentMetadata" (list . "gate-ca") | nindent 2 }}
spec:
  selfSigned: {}
{{- end }}
{{- else }}
# The webhook fills it in. Made here, so that it needs no right to create Secrets.
{{ include "assay.certificateSecret" (list . "gate") }}
{{- end }}
{{- end }}
