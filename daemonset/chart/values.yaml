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

deviceClasses:
  # Where the cluster serves resource.k8s.io/v1: KIND.assay.node for each kind of device, and NAME.declared.assay.node
  # for each entry of config.devices.declared.
  install: true
  # The classes whose devices come with their control nodes, such as [gpu, display.declared].
  controlNodes: []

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

# The scheduler extender. Turn on either this, for the cluster's own scheduler, or `scheduler`. All but the settings
# under "On its own" apply to both.
extender:
  enabled: false
  # Whether pods with cores fill nodes (pack) or go to the emptiest (spread).
  strategy: pack
  # A point of its score, of 10, counts 10 times this. Each of the scheduler's own plugins gives up to 100 to 300.
  weight: 10
  # Have the scheduler call only for pods that require cores. Other pods then cost it nothing, and go unchecked.
  onlyRequiredCores: false
  # Runtime handlers that a node is taken to have until assay reports on it.
  usualHandlers: [runc]
  resources:
    requests: {cpu: 100m, memory: 64Mi}
    limits: {memory: 512Mi}
  priorityClassName: system-cluster-critical
  nodeSelector: {kubernetes.io/os: linux}
  affinity: {}
  tolerations: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]
  extraArgs: []

  # On its own. Further replicas stand by, and are not Ready.
  replicas: 1
  # For a scheduler that cannot resolve a Service's name, as a static pod cannot: a free address of the service range.
  clusterIP: ""
  # A Secret with tls.crt, tls.key, and ca.crt for the scheduler's certificate. If empty, the chart makes both ends'.
  tlsSecret: ""
  # Patterns for the names in the certificates that may bind pods. Set it if ca.crt signs for others too.
  clientNames: []
  # Where the scheduler finds its kubeconfig, and ca.crt, tls.crt and tls.key for the extender.
  schedulerKubeconfig: /etc/kubernetes/scheduler.conf
  schedulerTlsDir: /etc/kubernetes/assay

# A second kube-scheduler with the extender beside it, for the pods that have this schedulerName.
scheduler:
  enabled: false
  name: assay
  replicas: 2
  # The tag is the cluster's version if empty.
  image: {repository: registry.k8s.io/kube-scheduler, tag: ""}
  # Laid over its KubeSchedulerConfiguration, such as clientConnection: {qps: 200}.
  configuration: {}
  resources:
    requests: {cpu: 100m, memory: 128Mi}
  extraArgs: []

# Keeps pods to the architectures of their images by node affinity, with no change to the scheduler.
gate:
  enabled: false
  replicas: 2
  # While no replica answers, new pods are placed unchecked (Ignore) or refused (Fail).
  failurePolicy: Ignore
  timeoutSeconds: 3
  # What else to narrow by. An autoscaler's templates must declare the labels behind the last two.
  byOs: false
  byVariant: false
  byHandler: false
  # Patterns, beside Kubernetes' own namespaces and the release's.
  skipNamespaces: []
  # In place of the gate's own certificates. Without an issuerRef, the chart makes an authority.
  certManager: {enabled: false, issuerRef: {}}
  # The API server must be able to reach it.
  port: 8443
  resources:
    requests: {cpu: 20m, memory: 32Mi}
    limits: {memory: 512Mi}
  priorityClassName: system-cluster-critical
  nodeSelector: {kubernetes.io/os: linux}
  affinity: {}
  tolerations: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]

# How the gate and the extender read images; see docs/architectures.md. A change needs no restart.
images:
  # Whether the extender does, where there is one. It then contacts the registries that pods name.
  inExtender: true
  # How long a pod waits for its images to be read.
  deadline: 20s
  # Patterns of images that constrain nothing.
  ignore: []
  # Weights from 1 to 100, such as {arm64: 50}.
  prefer: {}
  allow32Bit: false
  # Registries, mirrors, authorities, the proxy, time-outs and the cache.
  lookup: {}
  pullSecrets:
    # Reads the pull secrets that pods name. RBAC cannot tell those from other Secrets, so whoever takes over the gate
    # or the extender can then get any Secret whose name they know.
    enabled: false
    # Grants that only in these namespaces; in all if empty.
    namespaces: []
  # Pull secrets of the release's namespace, used for every pod.
  credentialSecrets: []
  # Mounted at /etc/assay-secrets/NAME, for the keys of `lookup` that name files.
  fileSecrets: []
  nodes:
    # Patterns of registries that the daemons look up, with the nodes' own credentials. None by default.
    registries: []
    # A label selector for the nodes to ask.
    nodeSelector: ""
    # When the registry fails them too, ask which platforms the nodes' own copies of the image have.
    localImages: true
    port: 8444
    # The host's paths; taken from the kubelet's command line if empty.
    credentialProviderConfig: ""
    credentialProviderDirectory: ""
    # The daemons' own, laid over what the runtime's certs.d says.
    lookup: {}
    # Secrets with ca.crt, tls.crt and tls.key, for the names assay-node and assay-extender. If empty, the chart makes them.
    tlsSecrets: {server: "", client: ""}

monitoring:
  # The first two need the Prometheus Operator; `labels` are for its selectors.
  podMonitor: {enabled: false, interval: 60s, labels: {}}
  alerts: {enabled: false, labels: {}}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: {enabled: false, labels: {grafana_dashboard: "1"}}
