# Four GPUs that NVLink or XGMI joins.
# The chart needs the value deviceClasses.kinds: [gpu].
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: linked-gpus
spec:
  spec:
    devices:
      requests:
      - name: gpu
        exactly: {deviceClassName: gpu.assay.node, count: 4}
      constraints:
      - matchAttribute: assay.node/linkGroup
---
apiVersion: v1
kind: Pod
metadata:
  name: linked-gpus
spec:
  resourceClaims:
  - {name: devices, resourceClaimTemplateName: linked-gpus}
  containers:
  - name: app
    image: busybox
    command: [sh, -c, "env | grep -e _DEVICES -e _NODES -e _CPUS; sleep inf"]
    resources:
      claims: [{name: devices}]
