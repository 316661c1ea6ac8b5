{{- if include "assay.hasWebhook" . -}}
{{- $name := printf "%s-gate" (include "assay.name" .) -}}
{{- $values := .Values.gate -}}
{{- $images := include "assay.checksImages" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "assay.componentMetadata" (list . "gate") | nindent 2 }}
spec:
  replicas: {{ $values.replicas }}
  selector:
    matchLabels:
      {{- include "assay.componentSelector" (list . "gate") | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "assay.componentSelector" (list . "gate") | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      enableServiceLinks: false
      {{- $placement := pick $values "priorityClassName" "nodeSelector" "affinity" "tolerations" }}
      {{- range $key, $value := set $placement "imagePullSecrets" .Values.imagePullSecrets }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            {{- include "assay.componentSelector" (list . "gate") | nindent 12 }}
      containers:
      - name: gate
        image: {{ include "assay.image" . | quote }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        command: [/usr/bin/assay-extender]
        args:
        - --gate
        - --name={{ $name }}
        - --namespace={{ .Release.Namespace }}
        - --listen=:{{ $values.port }}
        {{- if include "assay.latches" . }}
        - --latch
        - --daemon-selector=app.kubernetes.io/instance={{ .Release.Name }},app.kubernetes.io/component=daemon
        - --min-page-kib={{ (.Values.admission).minPageKib | default 4 }}
        {{- end }}
        {{- if include "assay.followsClaims" . }}
        - --cores-as-claims
        {{- end }}
        {{- if include "assay.marks" . }}
        - --mark
        {{- end }}
        {{- if include "assay.redirectsPods" . }}
        - --scheduler-name={{ .Values.scheduler.name }}
        {{- end }}
        {{- if $images }}
        - --image-config=/etc/assay-images/images.yaml
        {{- end }}
        {{- if $values.certManager.enabled }}
        - --external-certificate
        {{- else }}
        # Every pod has this in memory. An emptyDir would make kubectl drain refuse the node.
        - --tls-directory=/dev/shm/assay-gate
        {{- end }}
        ports:
        - {name: webhook, containerPort: {{ $values.port }}}
        - {name: metrics, containerPort: 8081}
        livenessProbe:
          httpGet: {path: /healthz, port: metrics}
          periodSeconds: 30
          timeoutSeconds: 10
          failureThreshold: 4
        readinessProbe:
          httpGet: {path: /readyz, port: metrics}
          periodSeconds: 2
          timeoutSeconds: 5
        {{- if semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version }}
        # API servers go on calling for a moment after a pod is told to stop.
        lifecycle:
          preStop:
            sleep: {seconds: 5}
        {{- end }}
        terminationMessagePolicy: FallbackToLogsOnError
        resources:
          {{- toYaml ($values.resources | default dict) | nindent 10 }}
        securityContext:
          {{- include "assay.unprivileged" . | nindent 10 }}
      {{- if or $images $values.certManager.enabled }}
        volumeMounts:
        {{- if $values.certManager.enabled }}
        - {name: tls, mountPath: /run/assay-gate}
        {{- end }}
        {{- if $images }}
        {{- include "assay.imageMounts" . | nindent 8 }}
        {{- end }}
      volumes:
      {{- if $values.certManager.enabled }}
      - name: tls
        secret: {secretName: {{ $name }}-tls}
      {{- end }}
      {{- if $images }}
      {{- include "assay.imageVolumes" . | nindent 6 }}
      {{- end }}
      {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "assay.componentMetadata" (list . "gate") | nindent 2 }}
spec:
  selector:
    {{- include "assay.componentSelector" (list . "gate") | nindent 4 }}
  ports:
  - {name: https, port: 443, targetPort: webhook}
{{- if and (contains "-gke" .Capabilities.KubeVersion.GitVersion) (hasPrefix "system-" (toString $values.priorityClassName)) }}
---
# GKE admits a system priority class outside kube-system only under a quota.
apiVersion: v1
kind: ResourceQuota
metadata:
  {{- include "assay.componentMetadata" (list . "gate") | nindent 2 }}
spec:
  hard: {pods: 1M}
  scopeSelector:
    matchExpressions:
    - {scopeName: PriorityClass, operator: In, values: [{{ quote $values.priorityClassName }}]}
{{- end }}
{{- /* Not by default: a cluster of one node could never be drained. */}}
{{- if $values.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "assay.componentMetadata" (list . "gate") | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "assay.componentSelector" (list . "gate") | nindent 6 }}
{{- end }}
{{- if .Values.monitoring.podMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- $metadata := include "assay.metadata" (list . .Values.monitoring.podMonitor.labels) | fromYaml }}
  {{- set $metadata "name" $name | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "assay.componentSelector" (list . "gate") | nindent 6 }}
  podMetricsEndpoints:
  - {port: metrics, interval: {{ .Values.monitoring.podMonitor.interval }}}
{{- end }}
{{- end }}
