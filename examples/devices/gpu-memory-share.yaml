# 4 GiB of a shared GPU. Nothing holds the pod to that. It needs DRAConsumableCapacity, and nodes with a setting such as:
#   devices: {share: {gpu: 4}}
# The chart needs the value deviceClasses.kinds: [gpu].
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: gpu-memory-share
spec:
  spec:
    devices:
      requests:
      - name: gpu
        exactly:
          deviceClassName: gpu.assay.node
          capacity:
            requests: {memory: 4Gi}
---
apiVersion: v1
kind: Pod
metadata:
  name: gpu-memory-share
spec:
  resourceClaims:
  - {name: devices, resourceClaimTemplateName: gpu-memory-share}
  containers:
  - name: app
    image: busybox
    command: [sh, -c, "env | grep -e _DEVICES -e _NODES -e _CPUS; sleep inf"]
    resources:
      claims: [{name: devices}]
