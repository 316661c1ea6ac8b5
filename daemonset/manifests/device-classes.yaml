# Made from daemonset/chart by `./dev generate`; do not edit. These need Kubernetes 1.34.
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: cores.assay.node
  labels:
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
spec:
  selectors:
  - cel:
      expression: device.driver == 'assay.node' && device.attributes['assay.node'].kind == 'cores'
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: declared.assay.node
  labels:
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
spec:
  selectors:
  - cel:
      expression: device.driver == 'assay.node' && device.attributes['assay.node'].kind == 'declared' && !has(device.attributes['assay.node'].hardwareKind)
