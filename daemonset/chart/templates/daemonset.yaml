apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "assay.componentMetadata" (list . "daemon") | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "assay.componentSelector" (list . "daemon") | nindent 6 }}
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: {{ .Values.maxUnavailable | default 1 }}
  template:
    metadata:
      {{- include "assay.podMetadata" (list . "daemon") | nindent 6 }}
    spec:
      {{- include "assay.podSpec" (list . "daemon") | nindent 6 }}
      containers:
      - name: assayd
        image: {{ include "assay.image" . | quote }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        command: [/usr/bin/assayd]
        args:
        - --root=/host
        - --config=/etc/assay/config.yaml
        - --nfd-config=/etc/assay/nfd-worker.conf
        - --listen=:{{ .Values.port }}
        {{- if include "assay.daemonIsPrivileged" . }}
        - --isolate-cores
        {{- end }}
        {{- if include "assay.servesNvidiaGpus" . }}
        - --watch-idle-gpus
        {{- end }}
        {{- if include "assay.nodesReadImages" . }}
        - --image-config=/etc/assay-images/node.yaml
        {{- end }}
        {{- if include "assay.nfdControllerDoes" (list . "groups") }}
        - {{ include "assay.groupNeedsFlag" . }}
        {{- end }}
        {{- include "assay.extraArgs" (list . "daemon") | nindent 8 }}
        env:
        - name: NODE_NAME
          valueFrom:
            fieldRef: {fieldPath: spec.nodeName}
        {{- with .Values.extraEnv }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
        ports:
        - {name: metrics, containerPort: {{ .Values.port }}}
        {{- if include "assay.nodesReadImages" . }}
        - {name: images, containerPort: {{ .Values.images.nodes.port }}}
        {{- end }}
        livenessProbe:
          httpGet: {path: /healthz, port: metrics}
          periodSeconds: 30
          timeoutSeconds: 10
          failureThreshold: 4
        readinessProbe:
          httpGet: {path: /readyz, port: metrics}
          periodSeconds: 10
          timeoutSeconds: 10
        terminationMessagePolicy: FallbackToLogsOnError
        resources:
          {{- toYaml (.Values.resources | default dict) | nindent 10 }}
        securityContext:
          {{- include "assay.daemonSecurityContext" . | nindent 10 }}
        {{- include "assay.volumeMounts" (list . "daemon" (include "assay.daemonMounts" .)) | nindent 8 }}
      {{- include "assay.volumes" (list . "daemon" (include "assay.daemonVolumes" .)) | nindent 6 }}
