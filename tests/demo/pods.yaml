# The demo's workloads. No image is pulled. Each names its node only so that the picture is the same every time.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: one-gpu, namespace: demo}
spec:
  spec:
    devices:
      requests:
      - {name: gpu, exactly: {deviceClassName: gpu.assay.node}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: four-gpus, namespace: demo}
spec:
  spec:
    devices:
      requests:
      - {name: gpus, exactly: {deviceClassName: gpu.assay.node, count: 4}}
      - {name: fabric, exactly: {deviceClassName: rdma.assay.node}}
---
apiVersion: v1
kind: Pod
metadata:
  name: trainer-0
  namespace: demo
  annotations: {assay.node/cores-alignment: numa}
spec:
  nodeSelector: {kubernetes.io/hostname: gpu-1}
  resourceClaims: [{name: devices, resourceClaimTemplateName: four-gpus}]
  containers:
  - name: app
    image: busybox
    resources:
      requests: {cpu: 24}
      limits: {assay.node/reserved-cores: 12}
      claims: [{name: devices}]
---
apiVersion: v1
kind: Pod
metadata:
  name: trainer-1
  namespace: demo
  annotations: {assay.node/cores-alignment: numa}
spec:
  nodeSelector: {kubernetes.io/hostname: gpu-1}
  resourceClaims: [{name: devices, resourceClaimTemplateName: four-gpus}]
  containers:
  - name: app
    image: busybox
    resources:
      requests: {cpu: 24}
      limits: {assay.node/reserved-cores: 12}
      claims: [{name: devices}]
---
apiVersion: v1
kind: Pod
metadata:
  name: inference
  namespace: demo
  annotations: {assay.node/cores-alignment: numa}
spec:
  nodeSelector: {kubernetes.io/hostname: gpu-2}
  resourceClaims: [{name: devices, resourceClaimTemplateName: one-gpu}]
  containers:
  - name: app
    image: busybox
    resources:
      requests: {cpu: 8}
      limits: {assay.node/reserved-cores: 4}
      claims: [{name: devices}]
---
apiVersion: v1
kind: Pod
metadata:
  name: notebook
  namespace: demo
spec:
  nodeSelector: {kubernetes.io/hostname: gpu-3}
  resourceClaims: [{name: devices, resourceClaimTemplateName: one-gpu}]
  containers:
  - name: app
    image: busybox
    resources:
      requests: {cpu: 2}
      claims: [{name: devices}]
---
# It takes every core beside four free GPUs, which are then stranded.
apiVersion: v1
kind: Pod
metadata:
  name: etl
  namespace: demo
  annotations: {assay.node/cores-alignment: numa}
spec:
  nodeSelector: {kubernetes.io/hostname: gpu-4}
  containers:
  - name: app
    image: busybox
    resources:
      requests: {cpu: 32}
      limits: {assay.node/reserved-cores: 16}
---
apiVersion: v1
kind: Pod
metadata:
  name: router
  namespace: demo
  annotations: {assay.node/cores-alignment: numa, assay.node/cores-near: ens3}
spec:
  nodeSelector: {kubernetes.io/hostname: net-1}
  containers:
  - name: app
    image: busybox
    resources:
      requests: {cpu: 12}
      limits: {assay.node/reserved-cores: 6}
---
# At best effort.
apiVersion: v1
kind: Pod
metadata:
  name: cache
  namespace: demo
  annotations: {reserved-cores.assay.node/app: "4"}
spec:
  nodeSelector: {kubernetes.io/hostname: arm-1}
  containers:
  - name: app
    image: busybox
    resources:
      requests: {cpu: 4}
---
# Two nodes have that many cores free, but none has them in one NUMA node.
apiVersion: v1
kind: Pod
metadata:
  name: too-wide
  namespace: demo
  annotations: {assay.node/cores-alignment: numa}
spec:
  nodeSelector: {node.kubernetes.io/instance-type: gpu-8x}
  containers:
  - name: app
    image: busybox
    resources:
      requests: {cpu: 40}
      limits: {assay.node/reserved-cores: 20}
