# Made from daemonset/chart by `./dev generate`; do not edit.
# The CRDs are apart, in daemonset/crds, so that deleting these objects deletes nobody's rules.
apiVersion: v1
kind: Namespace
metadata:
  name: assay
  labels:
    # The daemon is privileged, and mounts the host's root.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: assay-gate
  namespace: assay
  labels:
    app.kubernetes.io/component: gate
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: assay-nfd-controller
  namespace: assay
  labels:
    app.kubernetes.io/component: nfd-controller
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: assay
  namespace: assay
  labels:
    app.kubernetes.io/component: daemon
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
---
# The webhook fills it in. Made here, so that it needs no right to create Secrets.
apiVersion: v1
kind: Secret
metadata:
  name: assay-gate
  namespace: assay
  labels:
    app.kubernetes.io/component: gate
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: assay
  namespace: assay
  labels:
    app.kubernetes.io/component: daemon
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
data:
  config.yaml: '{}'
  nfd-worker.conf: '{}'
---
# The controller writes here what groups need to know of each machine, and the daemons answer in their inventories.
apiVersion: v1
kind: ConfigMap
metadata:
  name: assay-group-needs
  namespace: assay
  labels:
    app.kubernetes.io/component: nfd-controller
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: assay-gate
  labels:
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
rules:
- apiGroups: [""]
  resources: [nodes, pods]
  verbs: [list, watch]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create]
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations]
  resourceNames: [assay-gate]
  verbs: [list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: assay-nfd-controller
  labels:
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
rules:
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list, watch]
- apiGroups: [nfd.k8s-sigs.io]
  resources: [nodefeatures]
  verbs: [list, watch, delete]
- apiGroups: [topology.node.k8s.io]
  resources: [noderesourcetopologies]
  verbs: [list, watch, delete]
- apiGroups: [nfd.k8s-sigs.io]
  resources: [nodefeaturegroups]
  verbs: [get, list, watch]
- apiGroups: [nfd.k8s-sigs.io]
  resources: [nodefeaturegroups/status]
  verbs: [update]
- apiGroups: [assay.node]
  resources: [nodeinventories]
  verbs: [list, watch]
# For nodeFeatureNamespaceSelector.
- apiGroups: [""]
  resources: [namespaces]
  verbs: [list, watch]
# To see whether an NFD master still serves a group.
- apiGroups: [apps]
  resources: [deployments]
  verbs: [list]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create]
# To wait for these to be defined, without polling.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames:
  - nodefeaturegroups.nfd.k8s-sigs.io
  - nodefeatures.nfd.k8s-sigs.io
  - nodeinventories.assay.node
  - noderesourcetopologies.topology.node.k8s.io
  verbs: [watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: assay
  labels:
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
rules:
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list, watch, patch]
- apiGroups: [""]
  resources: [nodes/status]
  verbs: [patch]
# The runtime does not say which containers require cores. Each daemon watches only its own node's pods, and gets
# one that the runtime starts before the watch has brought it.
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch]
- apiGroups: [resource.k8s.io]
  resources: [resourceslices]
  verbs: [list, watch, create, update, delete]
# The kubelet names a claim, and does not say what was allocated to it.
- apiGroups: [resource.k8s.io]
  resources: [resourceclaims]
  verbs: [get]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create]
- apiGroups: [assay.node]
  resources: [nodeinventories]
  verbs: [list, watch, create, update]
- apiGroups: [nfd.k8s-sigs.io]
  resources: [nodefeaturerules, nodefeatures]
  verbs: [list, watch]
# Also with nfd.resourceTopology off, since the daemon then deletes the one that it had kept.
- apiGroups: [topology.node.k8s.io]
  resources: [noderesourcetopologies]
  verbs: [get, delete]
# To wait for those four to be defined, without polling.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames:
  - nodefeaturerules.nfd.k8s-sigs.io
  - nodefeatures.nfd.k8s-sigs.io
  - nodeinventories.assay.node
  - noderesourcetopologies.topology.node.k8s.io
  verbs: [watch]
---
# For people: all that `assay nodes`, `assay changes` and the commands with --node, -l or --all read. Bound to nobody.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: assay-viewer
  labels:
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
rules:
- apiGroups: [assay.node]
  resources: [nodeinventories]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list]
# To name who holds cores and the devices of vendors' plugins, and to see where a daemon runs.
- apiGroups: [""]
  resources: [pods]
  verbs: [list]
- apiGroups: [resource.k8s.io]
  resources: [resourceslices, resourceclaims]
  verbs: [list]
# For `assay diff`.
- apiGroups: [nfd.k8s-sigs.io]
  resources: [nodefeaturerules, nodefeatures]
  verbs: [list]
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: assay-gate
  labels:
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: assay-gate}
subjects: [{"kind":"ServiceAccount","name":"assay-gate","namespace":"assay"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: assay-nfd-controller
  labels:
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "assay-nfd-controller"}
subjects: [{"kind":"ServiceAccount","name":"assay-nfd-controller","namespace":"assay"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: assay
  labels:
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: assay
subjects: [{"kind":"ServiceAccount","name":"assay","namespace":"assay"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: assay-gate
  namespace: assay
  labels:
    app.kubernetes.io/component: gate
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [assay-gate]
  verbs: [get, update]
- apiGroups: [""]
  resources: [secrets]
  resourceNames: ["assay-gate"]
  verbs: [list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: assay-group-needs-reader
  namespace: assay
  labels:
    app.kubernetes.io/component: daemon
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
rules:
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: ["assay-group-needs"]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: assay-group-needs-writer
  namespace: assay
  labels:
    app.kubernetes.io/component: nfd-controller
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
rules:
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: ["assay-group-needs"]
  verbs: [list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: assay-gate
  namespace: assay
  labels:
    app.kubernetes.io/component: gate
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: assay-gate}
subjects: [{"kind":"ServiceAccount","name":"assay-gate","namespace":"assay"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: assay-group-needs-reader
  namespace: assay
  labels:
    app.kubernetes.io/component: daemon
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "assay-group-needs-reader"}
subjects: [{"kind":"ServiceAccount","name":"assay","namespace":"assay"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: assay-group-needs-writer
  namespace: assay
  labels:
    app.kubernetes.io/component: nfd-controller
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "assay-group-needs-writer"}
subjects: [{"kind":"ServiceAccount","name":"assay-nfd-controller","namespace":"assay"}]
---
apiVersion: v1
kind: Service
metadata:
  name: assay-gate
  namespace: assay
  labels:
    app.kubernetes.io/component: gate
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
spec:
  selector:
    app.kubernetes.io/name: assay
    app.kubernetes.io/instance: "assay"
    app.kubernetes.io/component: gate
  ports:
  - {name: https, port: 443, targetPort: webhook}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: assay
  namespace: assay
  labels:
    app.kubernetes.io/component: daemon
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: assay
      app.kubernetes.io/instance: "assay"
      app.kubernetes.io/component: daemon
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/component: daemon
        app.kubernetes.io/instance: assay
        app.kubernetes.io/name: assay
    spec:
      serviceAccountName: assay
      # The account may be an admin's, with tokens turned off.
      automountServiceAccountToken: true
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      priorityClassName: system-node-critical
      tolerations:
      - operator: Exists
      containers:
      - name: assayd
        image: "localhost/assay:0.2.0"
        imagePullPolicy: IfNotPresent
        command: [/usr/bin/assayd]
        args:
        - --root=/host
        - --config=/etc/assay/config.yaml
        - --nfd-config=/etc/assay/nfd-worker.conf
        - --listen=:8080
        - --isolate-cores
        - --group-needs=assay/assay-group-needs
        env:
        - name: NODE_NAME
          valueFrom:
            fieldRef: {fieldPath: spec.nodeName}
        ports:
        - {name: metrics, containerPort: 8080}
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
          limits:
            memory: 128Mi
          requests:
            cpu: 5m
            memory: 32Mi
        securityContext:
          privileged: true
          readOnlyRootFilesystem: true
          runAsGroup: 0
          runAsUser: 0
          seLinuxOptions:
            type: spc_t
        volumeMounts:
        - mountPath: /host
          mountPropagation: HostToContainer
          name: host
          readOnly: true
        - mountPath: /host/run/cdi
          name: cdi
        - mountPath: /host/var/run/cdi
          name: cdi-var
        - mountPath: /host/var/lib/kubelet/plugins/assay.node
          name: plugin-0
        - mountPath: /host/var/lib/kubelet/plugins_registry
          name: registration-0
        - mountPath: /host/var/lib/assay
          name: state
        - mountPath: /etc/assay
          name: config
          readOnly: true
      volumes:
      - hostPath:
          path: /
          type: Directory
        name: host
      - hostPath:
          path: /run/cdi
          type: DirectoryOrCreate
        name: cdi
      - hostPath:
          path: /var/run/cdi
          type: DirectoryOrCreate
        name: cdi-var
      - hostPath:
          path: /var/lib/kubelet/plugins/assay.node
          type: DirectoryOrCreate
        name: plugin-0
      - hostPath:
          path: /var/lib/kubelet/plugins_registry
          type: DirectoryOrCreate
        name: registration-0
      - hostPath:
          path: /var/lib/assay
          type: DirectoryOrCreate
        name: state
      - configMap:
          name: assay
        name: config
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: assay-gate
  namespace: assay
  labels:
    app.kubernetes.io/component: gate
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: assay
      app.kubernetes.io/instance: "assay"
      app.kubernetes.io/component: gate
  template:
    metadata:
      labels:
        app.kubernetes.io/component: gate
        app.kubernetes.io/instance: assay
        app.kubernetes.io/name: assay
    spec:
      serviceAccountName: assay-gate
      # The account may be an admin's, with tokens turned off.
      automountServiceAccountToken: true
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      priorityClassName: system-cluster-critical
      tolerations:
      - effect: NoSchedule
        key: node-role.kubernetes.io/control-plane
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/component: gate
            app.kubernetes.io/instance: assay
            app.kubernetes.io/name: assay
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      containers:
      - name: gate
        image: "localhost/assay:0.2.0"
        imagePullPolicy: IfNotPresent
        command: [/usr/bin/assay-extender]
        livenessProbe:
          httpGet: {path: /healthz, port: metrics}
          periodSeconds: 30
          timeoutSeconds: 10
          failureThreshold: 4
        readinessProbe:
          httpGet: {path: /readyz, port: metrics}
          periodSeconds: 2
          timeoutSeconds: 5
        terminationMessagePolicy: FallbackToLogsOnError
        resources:
          limits:
            memory: 512Mi
          requests:
            cpu: 20m
            memory: 32Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsGroup: 65532
          runAsNonRoot: true
          runAsUser: 65532
          seccompProfile:
            type: RuntimeDefault
        args:
        - --gate
        - --name=assay-gate
        - --namespace=assay
        - --listen=:8443
        - --latch
        - --daemon-selector=app.kubernetes.io/instance=assay,app.kubernetes.io/component=daemon
        - --min-page-kib=4
        - --mark
        # Every pod has this in memory. An emptyDir would make kubectl drain refuse the node.
        - --tls-directory=/dev/shm/assay-gate
        ports:
        - {name: webhook, containerPort: 8443}
        - {name: metrics, containerPort: 8081}
        # API servers go on calling for a moment after a pod is told to stop.
        lifecycle:
          preStop:
            sleep: {seconds: 5}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: assay-nfd-controller
  namespace: assay
  labels:
    app.kubernetes.io/component: nfd-controller
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
spec:
  # Labels do not depend on it, and groups keep their members while it is away. Two would each write every status.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      app.kubernetes.io/name: assay
      app.kubernetes.io/instance: "assay"
      app.kubernetes.io/component: nfd-controller
  template:
    metadata:
      labels:
        app.kubernetes.io/component: nfd-controller
        app.kubernetes.io/instance: assay
        app.kubernetes.io/name: assay
    spec:
      serviceAccountName: assay-nfd-controller
      # The account may be an admin's, with tokens turned off.
      automountServiceAccountToken: true
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
      - effect: NoSchedule
        key: node-role.kubernetes.io/control-plane
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/component: nfd-controller
            app.kubernetes.io/instance: assay
            app.kubernetes.io/name: assay
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      containers:
      - name: nfd-controller
        image: "localhost/assay:0.2.0"
        imagePullPolicy: IfNotPresent
        command: [/usr/bin/assayd]
        livenessProbe:
          httpGet: {path: /healthz, port: metrics}
          periodSeconds: 30
          timeoutSeconds: 10
          failureThreshold: 4
        readinessProbe:
          httpGet: {path: /readyz, port: metrics}
          periodSeconds: 2
          timeoutSeconds: 5
        terminationMessagePolicy: FallbackToLogsOnError
        resources:
          limits:
            memory: 512Mi
          requests:
            cpu: 5m
            memory: 32Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsGroup: 65532
          runAsNonRoot: true
          runAsUser: 65532
          seccompProfile:
            type: RuntimeDefault
        args:
        - --nfd-controller
        - --group-needs=assay/assay-group-needs
        ports:
        - {name: metrics, containerPort: 8081}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: assay-gate
  labels:
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
webhooks:
# A pod that requires cores is not admitted without its latch.
- name: cores.assay.node
  failurePolicy: Fail
  admissionReviewVersions: [v1]
  sideEffects: None
  reinvocationPolicy: IfNeeded
  timeoutSeconds: 3
  clientConfig:
    service: {namespace: "assay", name: assay-gate, path: /cores}
  rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods], scope: Namespaced}
  namespaceSelector:
    matchExpressions:
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["assay"]}
  matchConditions:
  - name: not-exempt
    expression: |-
      !('kubernetes.io/config.mirror' in dyn(object).metadata.?annotations.orValue({}))
  - name: requires-cores
    expression: |-
      (object.metadata.?annotations[?'assay.node/cores-isolation'].orValue('') == 'isolated' ||
        (dyn(object).spec.?initContainers.orValue([]) + (dyn(object).spec.?containers.orValue(null) == null ? [] : dyn(object).spec.containers))
          .exists(c, string(c.?resources.?limits[?'assay.node/reserved-cores'].orValue('0')) != '0'))
# Any other pod is admitted as it is while no replica answers.
- name: gate.assay.node
  failurePolicy: Ignore
  admissionReviewVersions: [v1]
  sideEffects: None
  reinvocationPolicy: IfNeeded
  timeoutSeconds: 3
  clientConfig:
    service: {namespace: "assay", name: assay-gate, path: /gate}
  rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods], scope: Namespaced}
  matchConditions:
  - name: not-exempt
    expression: |-
      !('kubernetes.io/config.mirror' in dyn(object).metadata.?annotations.orValue({}))
  - name: not-latched-above
    expression: |-
      request.namespace == 'assay' || !('assay.node/latched' in object.metadata.?labels.orValue({})) ||
      !(object.metadata.?annotations[?'assay.node/cores-isolation'].orValue('') == 'isolated' ||
        (dyn(object).spec.?initContainers.orValue([]) + (dyn(object).spec.?containers.orValue(null) == null ? [] : dyn(object).spec.containers))
          .exists(c, string(c.?resources.?limits[?'assay.node/reserved-cores'].orValue('0')) != '0'))
  - name: concerns-assay
    expression: |-
      has(object.spec.runtimeClassName) ||
      'assay.node/latched' in object.metadata.?labels.orValue({}) ||
      object.metadata.?annotations.orValue({})
        .exists(key, key.startsWith('reserved-cores.assay.node/') || key.startsWith('assay.node/cores-')) ||
      (dyn(object).spec.?initContainers.orValue([]) + (dyn(object).spec.?containers.orValue(null) == null ? [] : dyn(object).spec.containers)).exists(c,
        c.?resources.?limits.orValue({}).exists(key, key in ['assay.node/reserved-cores', 'assay.node/placement']) ||
        c.?env.orValue([]).exists(variable,
          variable.name in ['ASSAY_RESERVED_CPUS', 'ASSAY_LATCH', 'ASSAY_LATCH_BLOCK', 'ASSAY_CLAIM_LATCH']))
---
# A request for several devices of cores crashes the scheduler of Kubernetes 1.34.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: assay-core-claims
  labels:
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
    - apiGroups: [resource.k8s.io]
      apiVersions: [v1]
      operations: [CREATE]
      resources: [resourceclaims, resourceclaimtemplates]
  variables:
  - name: requests
    expression: dyn(object).spec.?spec.orValue(dyn(object).spec).?devices.?requests.orValue([])
  validations:
  - expression: |-
      variables.requests.all(request, (has(request.exactly) ? [request.exactly] : request.firstAvailable).all(choice,
        choice.deviceClassName != 'cores.assay.node' || choice.allocationMode == 'ExactCount' && choice.count == 1))
    message: ask cores.assay.node for a number of cores under capacity.requests.cores, with one request for each NUMA node
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: assay-core-requests
  labels:
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
spec:
  # The daemon checks all this again, and a fault here must stop no pod.
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [CREATE]
      resources: [pods]
  variables:
  - name: annotations
    expression: object.metadata.?annotations.orValue({})
  - name: containers
    expression: object.spec.?initContainers.orValue([]) + object.spec.containers
  - name: bestEffort
    expression: variables.annotations.filter(key, key.startsWith('reserved-cores.assay.node/'))
  - name: notCounts
    expression: |-
      variables.bestEffort.filter(key,
        !variables.annotations[key].matches('^[0-9]{1,4}$') || int(variables.annotations[key]) > 8192)
  - name: orphans
    expression: |-
      variables.bestEffort.filter(key,
        !variables.containers.exists(container, key == 'reserved-cores.assay.node/' + container.name))
  - name: podCpu
    expression: quantity(string(dyn(object).spec.?resources.?requests[?'cpu'].orValue('0')))
  # How many threads a core has depends on the node, but it has at least one. A container without a cpu request of its
  # own draws on the pod's.
  - name: uncovered
    expression: |-
      variables.containers.filter(container,
        (dyn(container).?resources.?requests[?'cpu'].hasValue() || !variables.podCpu.isGreaterThan(quantity('0'))) &&
        quantity(string(dyn(container).?resources.?requests[?'cpu'].orValue('0'))).isLessThan(
          quantity(string(dyn(container).?resources.?requests[?'assay.node/reserved-cores'].orValue('0')))))
  # The most that run at once: all app containers, or one init container.
  - name: cores
    expression: |-
      ([object.spec.containers.map(container, quantity(string(
          dyn(container).?resources.?requests[?'assay.node/reserved-cores'].orValue('0'))).asInteger()).sum()] +
       object.spec.?initContainers.orValue([]).map(container, quantity(string(
          dyn(container).?resources.?requests[?'assay.node/reserved-cores'].orValue('0'))).asInteger())).max()
  validations:
  - expression: size(variables.notCounts) == 0
    messageExpression: "'the annotation ' + variables.notCounts[0] + ' must be a whole number of cores up to 8192'"
  - expression: size(variables.orphans) == 0
    messageExpression: "'the annotation ' + variables.orphans[0] + ' names no container of this pod'"
  - expression: size(variables.uncovered) == 0
    messageExpression: >-
      'container ' + variables.uncovered[0].name + ' must request one cpu for each thread of its assay.node/reserved-cores'
  - expression: >-
      !variables.podCpu.isGreaterThan(quantity('0')) || !variables.podCpu.isLessThan(quantity(string(variables.cores)))
    message: the pod's spec.resources must request one cpu for each thread of its containers' assay.node/reserved-cores
  - expression: >-
      variables.annotations[?'assay.node/cores-near'].orValue('0').matches('^ *([0-9]{1,4}|([0-9a-fA-F]{4,8}:)?[0-9a-fA-F]{2}:[0-9a-fA-F]{2}[.][0-7]|[a-zA-Z][a-zA-Z0-9_.-]{0,14}) *(, *([0-9]{1,4}|([0-9a-fA-F]{4,8}:)?[0-9a-fA-F]{2}:[0-9a-fA-F]{2}[.][0-7]|[a-zA-Z][a-zA-Z0-9_.-]{0,14}) *){0,7}$')
    message: >-
      the annotation assay.node/cores-near must list up to 8 interfaces, PCI addresses or NUMA nodes, such as
      "eth0, 0000:3b:00.0, 1"
  - expression: >-
      variables.annotations[?'assay.node/cores-isolation'].orValue('exclusive') in ['containers', 'exclusive', 'isolated']
    message: the annotation assay.node/cores-isolation must be containers, exclusive or isolated
  - expression: >-
      !(variables.annotations[?'assay.node/cores-isolation'].orValue('') == 'isolated') ||
      variables.cores > 0 || size(object.spec.?resourceClaims.orValue([])) > 0
    message: only cores that a container requires, by assay.node/reserved-cores, or claims can be isolated
  # The list is the namespaces of cores.isolatedNamespaces, as regular expressions.
  - expression: >-
      !(variables.annotations[?'assay.node/cores-isolation'].orValue('') == 'isolated') ||
      [].exists(pattern, request.namespace.matches(pattern))
    messageExpression: >-
      'the namespace ' + request.namespace + ' may not have isolated cores; an admin can add it to cores.isolatedNamespaces'
  - expression: variables.annotations[?'assay.node/cores-alignment'].orValue('numa') in ["numa","cache"]
    message: the annotation assay.node/cores-alignment must be numa or cache
  - expression: variables.annotations[?'assay.node/cores-bind-memory'].orValue('true') in ["true","false"]
    message: the annotation assay.node/cores-bind-memory must be true or false
  - expression: variables.annotations[?'assay.node/cores-kind'].orValue('performance') in ["performance","efficiency"]
    message: the annotation assay.node/cores-kind must be performance or efficiency
  # The API server does not call a webhook late for a pod that did not match it at first.
  - expression: |-
      request.namespace == 'assay' ||
      'kubernetes.io/config.mirror' in dyn(object).metadata.?annotations.orValue({}) ||
      (dyn(object).spec.?initContainers.orValue([]) + (dyn(object).spec.?containers.orValue(null) == null ? [] : dyn(object).spec.containers)).all(c,
        !(string(c.?resources.?limits[?'assay.node/reserved-cores'].orValue('0')) != '0') ||
        c.?env.orValue([]).exists(variable,
          variable.name == 'ASSAY_RESERVED_CPUS' && variable.?value.orValue('').startsWith('$(ASSAY_LATCH_BLOCK)')))
    message: >-
      a container that requires cores has no latch; if a webhook that runs after assay's adds the resource, give the
      pod the annotation assay.node/cores-bind-memory: "false", so that assay's is called again
---
# A holder's cpu request must go on covering its threads. The API server cannot see how many a core has on the pod's
# node, so the request may be lowered only to what covers the most that any processor has, which is 8.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: assay-core-resizes
  labels:
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
spec:
  # The daemon has the runtime refuse such a resize too, and a fault here must stop no other.
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [UPDATE]
      resources: [pods/resize]
  variables:
  - name: annotations
    expression: dyn(oldObject).metadata.?annotations.orValue({})
  # Of each container that asks for cores: its name, its cores, and its cpu request before and after.
  - name: holders
    expression: |-
      (dyn(oldObject).spec.?initContainers.orValue([]) + dyn(oldObject).spec.containers).map(container, {
        'name': string(container.name),
        'required': string(container.?resources.?requests[?'assay.node/reserved-cores'].orValue('0')),
        'bestEffort': string(variables.annotations[?('reserved-cores.assay.node/' + container.name)].orValue('0')),
        'before': string(container.?resources.?requests[?'cpu'].orValue('0'))
      }).filter(it, it.required != '0' || it.bestEffort.matches('^0*[1-9][0-9]{0,3}$')).map(it, {
        'name': it.name,
        'cores': it.required != '0' ? it.required : it.bestEffort,
        'before': it.before,
        'after': string((dyn(object).spec.?initContainers.orValue([]) + dyn(object).spec.containers)
          .filter(container, container.name == it.name)[0].?resources.?requests[?'cpu'].orValue('0'))
      })
  - name: podCpuBefore
    expression: quantity(string(dyn(oldObject).spec.?resources.?requests[?'cpu'].orValue('0')))
  - name: podCpuAfter
    expression: quantity(string(dyn(object).spec.?resources.?requests[?'cpu'].orValue('0')))
  # A pod that is not bound holds nothing yet, and is held to the rule for new pods.
  - name: threadsPerCore
    expression: "dyn(oldObject).spec.?nodeName.orValue('') == '' ? 1 : 8"
  # A container without a request of its own draws on the pod's, and would cease to if it were given one.
  - name: lowered
    expression: |-
      variables.holders.filter(it, it.after != it.before &&
        quantity(it.after).isLessThan(quantity(string(quantity(it.cores).asInteger() * variables.threadsPerCore))) &&
        quantity(it.after).isLessThan(it.before == '0' ? variables.podCpuBefore : quantity(it.before)))
  validations:
  - expression: size(variables.lowered) == 0
    messageExpression: >-
      'container ' + variables.lowered[0].name + ' asks for reserved cores, so its cpu request must go on covering ' +
      'their threads; to lower it, replace the pod'
  - expression: >-
      !variables.podCpuAfter.isLessThan(variables.podCpuBefore) || variables.holders.all(it, it.after != '0')
    message: the pod's cpu request covers the threads of reserved cores; to lower it, replace the pod
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: assay-own-node
  labels:
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
spec:
  failurePolicy: Fail
  matchConditions:
  - name: daemon
    expression: request.userInfo.username == 'system:serviceaccount:assay:assay'
  variables:
  - name: ownNode
    expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([])
  - name: newLabels
    expression: dyn(object).metadata.?labels.orValue({})
  - name: oldLabels
    expression: dyn(oldObject).metadata.?labels.orValue({})
  - name: changedLabels
    expression: |-
      variables.newLabels.filter(key, variables.oldLabels[?key] != variables.newLabels[?key]) +
      variables.oldLabels.filter(key, !(key in variables.newLabels))
  - name: deniedLabels
    expression: |-
      variables.changedLabels.filter(key, !(
        ('.' + key).contains('.feature.node.kubernetes.io/') ||
        !(('.' + key).contains('.kubernetes.io/') || ('.' + key).contains('.k8s.io/')) ||
        ('.' + key).contains('.profile.node.kubernetes.io/')))
  - name: newAnnotations
    expression: dyn(object).metadata.?annotations.orValue({})
  - name: oldAnnotations
    expression: dyn(oldObject).metadata.?annotations.orValue({})
  - name: changedAnnotations
    expression: |-
      variables.newAnnotations.filter(key, variables.oldAnnotations[?key] != variables.newAnnotations[?key]) +
      variables.oldAnnotations.filter(key, !(key in variables.newAnnotations))
  # Node Feature Discovery's records of ownership may be removed, once what they list is adopted.
  - name: deniedAnnotations
    expression: |-
      variables.changedAnnotations.filter(key, !(
        ('.' + key).contains('.feature.node.kubernetes.io/') ||
        !(('.' + key).contains('.kubernetes.io/') || ('.' + key).contains('.k8s.io/')) ||
        ('.' + key).contains('.nfd.node.kubernetes.io/') && !(key in variables.newAnnotations)))
  - name: newCapacity
    expression: dyn(object).status.?capacity.orValue({})
  - name: oldCapacity
    expression: dyn(oldObject).status.?capacity.orValue({})
  - name: changedCapacity
    expression: |-
      variables.newCapacity.filter(key, variables.oldCapacity[?key] != variables.newCapacity[?key]) +
      variables.oldCapacity.filter(key, !(key in variables.newCapacity))
  - name: newAllocatable
    expression: dyn(object).status.?allocatable.orValue({})
  - name: oldAllocatable
    expression: dyn(oldObject).status.?allocatable.orValue({})
  - name: changedAllocatable
    expression: |-
      variables.newAllocatable.filter(key, variables.oldAllocatable[?key] != variables.newAllocatable[?key]) +
      variables.oldAllocatable.filter(key, !(key in variables.newAllocatable))
  - name: deniedResources
    expression: |-
      (variables.changedCapacity + variables.changedAllocatable).filter(key, !key.contains('/') || !(
        ('.' + key).contains('.feature.node.kubernetes.io/') ||
        !(('.' + key).contains('.kubernetes.io/') || ('.' + key).contains('.k8s.io/'))))
  - name: newTaints
    expression: object.spec.?taints.orValue([]).map(taint, [taint.key, taint.?value.orValue(''), taint.effect])
  - name: oldTaints
    expression: oldObject.spec.?taints.orValue([]).map(taint, [taint.key, taint.?value.orValue(''), taint.effect])
  - name: deniedTaints
    expression: |-
      (variables.newTaints.filter(taint, !(taint in variables.oldTaints)) +
       variables.oldTaints.filter(taint, !(taint in variables.newTaints))
      ).map(taint, taint[0]).filter(key, !key.contains('/') || !(
        ('.' + key).contains('.feature.node.kubernetes.io/') ||
        !(('.' + key).contains('.kubernetes.io/') || ('.' + key).contains('.k8s.io/'))))
  - name: newConditions
    expression: object.status.?conditions.orValue([])
  - name: oldConditions
    expression: oldObject.status.?conditions.orValue([])
  - name: deniedConditions
    expression: |-
      (variables.newConditions.filter(condition, !(condition in variables.oldConditions)) +
       variables.oldConditions.filter(condition, !(condition in variables.newConditions))
      ).map(condition, condition.type).filter(name, name != 'AssayReady' && !name.startsWith('AssayReady.'))
  # By what may change, so that a field of a later Kubernetes is refused too.
  - name: newSpec
    expression: dyn(object).?spec.orValue({})
  - name: oldSpec
    expression: dyn(oldObject).?spec.orValue({})
  - name: changedSpec
    expression: |-
      variables.newSpec.filter(key, variables.oldSpec[?key] != variables.newSpec[?key]) +
      variables.oldSpec.filter(key, !(key in variables.newSpec))
  - name: newStatus
    expression: dyn(object).?status.orValue({})
  - name: oldStatus
    expression: dyn(oldObject).?status.orValue({})
  - name: changedStatus
    expression: |-
      variables.newStatus.filter(key, variables.oldStatus[?key] != variables.newStatus[?key]) +
      variables.oldStatus.filter(key, !(key in variables.newStatus))
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [UPDATE]
      resources: [nodes, nodes/status]
  validations:
  - expression: object.metadata.name in variables.ownNode
    reason: Forbidden
    message: the daemon may change only the Node that its pod runs on
  - expression: size(variables.deniedLabels) == 0
    reason: Forbidden
    messageExpression: >-
      'the daemon may not change the label ' + variables.deniedLabels[0] +
      '; to allow it, list its prefix in config.nfd.master.extraLabelNs'
  - expression: size(variables.deniedAnnotations) == 0
    reason: Forbidden
    messageExpression: "'the daemon may not change the annotation ' + variables.deniedAnnotations[0]"
  - expression: size(variables.deniedResources) == 0
    reason: Forbidden
    messageExpression: "'the daemon may not change the resource ' + variables.deniedResources[0]"
  - expression: size(variables.deniedTaints) == 0
    reason: Forbidden
    messageExpression: "'the daemon may not change the taint ' + variables.deniedTaints[0]"
  - expression: size(variables.deniedConditions) == 0
    reason: Forbidden
    messageExpression: "'the daemon may not change the condition ' + variables.deniedConditions[0]"
  - expression: |-
      dyn(object.metadata).?ownerReferences == dyn(oldObject.metadata).?ownerReferences &&
      dyn(object.metadata).?finalizers == dyn(oldObject.metadata).?finalizers &&
      variables.changedSpec.all(field, field == 'taints') &&
      variables.changedStatus.all(field, field in ['capacity', 'allocatable', 'conditions'])
    reason: Forbidden
    message: the daemon may change only labels, annotations, taints, extended resources and its own condition
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: assay-own-inventory
  labels:
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
spec:
  failurePolicy: Fail
  matchConditions:
  - name: daemon
    expression: request.userInfo.username == 'system:serviceaccount:assay:assay'
  variables:
  - name: ownNode
    expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([])
  matchConstraints:
    resourceRules:
    - apiGroups: [assay.node]
      apiVersions: ["*"]
      operations: [CREATE, UPDATE]
      resources: [nodeinventories]
  validations:
  - expression: object.metadata.name in variables.ownNode
    reason: Forbidden
    message: the daemon may change only the NodeInventory of the Node that its pod runs on
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: assay-own-slices
  labels:
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
spec:
  failurePolicy: Fail
  matchConditions:
  - name: daemon
    expression: request.userInfo.username == 'system:serviceaccount:assay:assay'
  variables:
  - name: ownNode
    expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([])
  - name: slices
    expression: "[dyn(object), dyn(oldObject)].filter(slice, slice != null)"
  matchConstraints:
    resourceRules:
    - apiGroups: [resource.k8s.io]
      apiVersions: ["*"]
      operations: [CREATE, UPDATE, DELETE]
      resources: [resourceslices]
  validations:
  - expression: variables.slices.all(slice, slice.spec.?nodeName.orValue('') in variables.ownNode)
    reason: Forbidden
    message: the daemon may change only ResourceSlices of the Node that its pod runs on
  - expression: variables.slices.all(slice, ('.' + slice.spec.driver).endsWith('.assay.node'))
    reason: Forbidden
    message: the daemon may change only ResourceSlices of the driver assay.node
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: assay-own-topology
  labels:
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
spec:
  failurePolicy: Fail
  matchConditions:
  - name: daemon
    expression: request.userInfo.username == 'system:serviceaccount:assay:assay'
  variables:
  - name: ownNode
    expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([])
  matchConstraints:
    resourceRules:
    - apiGroups: [topology.node.k8s.io]
      apiVersions: ["*"]
      operations: [CREATE, UPDATE, DELETE]
      resources: [noderesourcetopologies]
  validations:
  - expression: request.name in variables.ownNode
    reason: Forbidden
    message: the daemon may change only the NodeResourceTopology of the Node that its pod runs on
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: assay-core-claims
  labels:
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
spec:
  policyName: assay-core-claims
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: assay-core-requests
  labels:
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
spec:
  policyName: assay-core-requests
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: assay-core-resizes
  labels:
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
spec:
  policyName: assay-core-resizes
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: assay-own-node
  labels:
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
spec:
  policyName: assay-own-node
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: assay-own-inventory
  labels:
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
spec:
  policyName: assay-own-inventory
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: assay-own-slices
  labels:
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
spec:
  policyName: assay-own-slices
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: assay-own-topology
  labels:
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
spec:
  policyName: assay-own-topology
  validationActions: [Deny]
