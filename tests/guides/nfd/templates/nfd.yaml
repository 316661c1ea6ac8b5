{{- $name := printf "%s-node-feature-discovery" .Release.Name }}
{{- range $role, $kind := dict "master" "Deployment" "gc" "Deployment" "worker" "DaemonSet" }}
---
apiVersion: apps/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}-{{ $role }}
  labels: {helm.sh/chart: node-feature-discovery-0.19.0}
spec:
  selector:
    matchLabels: {role: {{ $role }}}
  template:
    metadata:
      labels: {role: {{ $role }}}
    spec:
      containers:
      - name: {{ $role }}
        image: nfd.example/node-feature-discovery:v0.19.0
        command: [nfd-{{ $role }}]
        {{- if eq $role "worker" }}
        volumeMounts:
        - {name: features, mountPath: /etc/kubernetes/node-feature-discovery/features.d/}
        - {name: conf, mountPath: /etc/kubernetes/node-feature-discovery}
      volumes:
      - {name: features, hostPath: {path: /etc/kubernetes/node-feature-discovery/features.d/}}
      - {name: conf, configMap: {name: {{ $name }}-worker-conf}}
        {{- end }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-worker-conf
data:
  nfd-worker.conf: {{ .Files.Get "nfd-worker.conf" | quote }}
---
# In place of the Job that strips the nodes.
apiVersion: v1
kind: ConfigMap
metadata:
  name: hook-ran
  annotations: {helm.sh/hook: post-delete}
