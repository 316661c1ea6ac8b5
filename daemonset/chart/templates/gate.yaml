{{- if (.Values.gate).enabled -}}
{{- $name := printf "%s-gate" (include "assay.name" .) -}}
{{- $values := .Values.gate -}}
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
        - --image-config=/etc/assay-images/images.yaml
        - --listen=:{{ $values.port }}
        {{- if $values.certManager.enabled }}
        - --external-certificate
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
        volumeMounts:
        - {name: tls, mountPath: /run/assay-gate}
        {{- include "assay.imageMounts" . | nindent 8 }}
      volumes:
      - name: tls
        {{- if $values.certManager.enabled }}
        secret: {secretName: {{ $name }}-tls}
        {{- else }}
        emptyDir: {medium: Memory, sizeLimit: 1Mi}
        {{- end }}
      {{- include "assay.imageVolumes" . | nindent 6 }}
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
