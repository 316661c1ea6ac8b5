# Two virtual functions on one NUMA node. It needs a declaration named "vf", such as:
#   devices: {declared: [{name: vf, pci: {vendor: "8086", device: "154c"}}]}
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: same-numa-node
spec:
  spec:
    devices:
      requests:
      - name: nic
        exactly: {deviceClassName: vf.declared.assay.node, count: 2}
      constraints:
      - matchAttribute: assay.node/numaNode
---
apiVersion: v1
kind: Pod
metadata:
  name: same-numa-node
spec:
  resourceClaims:
  - {name: devices, resourceClaimTemplateName: same-numa-node}
  containers:
  - name: app
    image: busybox
    command: [sh, -c, "env | grep -e _DEVICES -e _NODES -e _CPUS; sleep inf"]
    resources:
      claims: [{name: devices}]
