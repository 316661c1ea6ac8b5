# A GPU of NVIDIA's DRA driver, and two of assay's cores on its NUMA node. It needs nodes with cores.offerAs: claims.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: cores-beside-gpu
spec:
  spec:
    devices:
      requests:
      - name: gpu
        exactly: {deviceClassName: gpu.nvidia.com}
      - name: cores
        exactly:
          deviceClassName: cores.assay.node
          capacity:
            requests: {cores: 2}
      constraints:
      - matchAttribute: resource.kubernetes.io/numaNode
---
apiVersion: v1
kind: Pod
metadata:
  name: cores-beside-gpu
spec:
  resourceClaims:
  - {name: devices, resourceClaimTemplateName: cores-beside-gpu}
  containers:
  - name: app
    image: busybox
    command: [sh, -c, "env | grep -e _DEVICES -e _NODES -e _CPUS; sleep inf"]
    resources:
      requests: {cpu: 4}    # one for each thread
      claims: [{name: devices}]
