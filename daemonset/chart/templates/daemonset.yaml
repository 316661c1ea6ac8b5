{{- $security := deepCopy (.Values.securityContext | default dict) -}}
{{- if .Values.privileged -}}
{{- $security = set (omit $security "allowPrivilegeEscalation" "capabilities" "seccompProfile") "privileged" true -}}
{{- end -}}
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
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "assay.metadata" (list . dict) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "assay.selector" . | nindent 6 }}
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: {{ .Values.maxUnavailable | default 1 }}
  template:
    metadata:
      labels:
        {{- merge (include "assay.selector" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "assay.name" . }}
      enableServiceLinks: false
      {{- range $key, $value := pick .Values "priorityClassName" "imagePullSecrets" "nodeSelector" "affinity" "tolerations" }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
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
        {{- if .Values.privileged }}
        - --isolate-cores
        {{- end }}
        {{- if include "assay.nodesReadImages" . }}
        - --image-config=/etc/assay-images/node.yaml
        {{- end }}
        {{- range .Values.extraArgs }}
        - {{ quote . }}
        {{- end }}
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
          {{- toYaml $security | nindent 10 }}
        volumeMounts:
        # With propagation, so that a driver that is mounted later is seen.
        - {name: host, mountPath: /host, readOnly: true, mountPropagation: HostToContainer}
        {{- range $name, $path := $writable }}
        - {name: {{ $name }}, mountPath: {{ printf "/host%s" $path | quote }}}
        {{- end }}
        - {name: config, mountPath: /etc/assay, readOnly: true}
        {{- if include "assay.nodesReadImages" . }}
        - {name: images, mountPath: /etc/assay-images, readOnly: true}
        - {name: node-tls, mountPath: /etc/assay-node-tls, readOnly: true}
        {{- end }}
      volumes:
      {{- if include "assay.nodesReadImages" . }}
      - name: images
        configMap: {name: {{ include "assay.name" . }}-images}
      - name: node-tls
        secret: {secretName: {{ include "assay.nodeTlsSecret" (list . "server") | quote }}}
      {{- end }}
      - name: host
        hostPath: {path: /, type: Directory}
      {{- range $name, $path := $writable }}
      - name: {{ $name }}
        hostPath: {path: {{ quote $path }}, type: DirectoryOrCreate}
      {{- end }}
      - name: config
        configMap:
          name: {{ include "assay.name" . }}
{{- if and (contains "-gke" .Capabilities.KubeVersion.GitVersion) (hasPrefix "system-" (toString .Values.priorityClassName)) }}
---
# GKE admits a system priority class outside kube-system only under a quota.
apiVersion: v1
kind: ResourceQuota
metadata:
  {{- include "assay.metadata" (list . dict) | nindent 2 }}
spec:
  hard: {pods: 1M}
  scopeSelector:
    matchExpressions:
    - {scopeName: PriorityClass, operator: In, values: [{{ quote .Values.priorityClassName }}]}
{{- end }}
