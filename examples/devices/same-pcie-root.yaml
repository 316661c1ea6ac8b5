# Two virtual functions behind one PCIe root. It needs the declaration of same-numa-node.yaml.
# The attribute is a standard one, so the second request could be for a device of another driver.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: same-pcie-root
spec:
  spec:
    devices:
      requests:
      - name: inbound
        exactly: {deviceClassName: vf.declared.assay.node}
      - name: outbound
        exactly: {deviceClassName: vf.declared.assay.node}
      constraints:
      - matchAttribute: resource.kubernetes.io/pcieRoot
---
apiVersion: v1
kind: Pod
metadata:
  name: same-pcie-root
spec:
  resourceClaims:
  - {name: devices, resourceClaimTemplateName: same-pcie-root}
  containers:
  - name: app
    image: busybox
    command: [sh, -c, "env | grep -e _DEVICES -e _NODES -e _CPUS; sleep inf"]
    resources:
      claims: [{name: devices}]
