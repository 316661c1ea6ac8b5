image:
  # Where `./dev image --push` put it. The default is the name under which its archive is imported on a node.
  repository: localhost/assay
  # The chart's appVersion if empty.
  tag: ""
  # "sha256:..."; takes the place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The daemon's configuration file. A change reaches running daemons, without a restart.
#   config:
#     startupTaint: assay.node/not-ready
#     nfd:
#       master: {enableTaints: true, extraLabelNs: [node-role.kubernetes.io]}
#     pools:
#     - name: edge
#       nodeSelector: {pool: edge}
#       config: {slices: {publish: false}}
config: {}

# Node Feature Discovery's worker configuration: its chart's `worker.config`, or the text of nfd-worker.conf.
nfdWorkerConfig: null

crds:
  # Installs NodeFeatureRule and NodeFeature where the cluster lacks them. They are never deleted.
  install: true

admissionPolicy:
  # Holds each daemon to its own Node and ResourceSlices, and refuses malformed requests for cores. Needs Kubernetes 1.30.
  enabled: true
  # Prefixes below kubernetes.io or k8s.io that the policy lets through, besides config.nfd.master.extraLabelNs.
  extraPrefixes: []

# Lets the daemon open the host's devices. NVIDIA's library needs that, for GPU memory, compute capability and MIG.
privileged: false
securityContext:
  # The container runtime's socket and some of sysfs are for root alone.
  runAsUser: 0
  runAsGroup: 0
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
  seccompProfile: {type: RuntimeDefault}
  # Under SELinux, the usual container type may not read the host's files.
  seLinuxOptions: {type: spc_t}

# No CPU limit: the daemon idles, and throttling would only delay its answer to a change.
resources:
  requests: {cpu: 5m, memory: 32Mi}
  limits: {memory: 128Mi}

priorityClassName: system-node-critical
nodeSelector: {kubernetes.io/os: linux}
affinity: {}
# Every taint, since the daemon must outlast those that it sets itself, and lifts the start-up taint.
tolerations: [{operator: Exists}]
# How many nodes an upgrade works on at a time. Two daemons never run on one node.
maxUnavailable: 10%

# Of /metrics, /healthz and /readyz.
port: 8080
podLabels: {}
podAnnotations: {}
extraArgs: []
extraEnv: []
fullnameOverride: ""

monitoring:
  # The first two need the Prometheus Operator; `labels` are for its selectors.
  podMonitor: {enabled: false, interval: 60s, labels: {}}
  alerts: {enabled: false, labels: {}}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: {enabled: false, labels: {grafana_dashboard: "1"}}
