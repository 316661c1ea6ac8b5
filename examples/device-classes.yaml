# Made from daemonset/chart by `./dev generate`; do not edit. In place of daemonset/manifests/device-classes.yaml,
# these let pods claim every kind of device. Use them only where no vendor's plugin hands out the same devices.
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
      expression: device.driver == 'assay.node' && device.attributes['assay.node'].kind == 'declared'
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: fpga.assay.node
  labels:
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
spec:
  selectors:
  - cel:
      expression: device.driver == 'assay.node' && device.attributes['assay.node'].kind == 'fpga'
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: gpu.assay.node
  labels:
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
spec:
  selectors:
  - cel:
      expression: device.driver == 'assay.node' && device.attributes['assay.node'].kind == 'gpu'
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: npu.assay.node
  labels:
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
spec:
  selectors:
  - cel:
      expression: device.driver == 'assay.node' && device.attributes['assay.node'].kind == 'npu'
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: rdma.assay.node
  labels:
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
spec:
  selectors:
  - cel:
      expression: device.driver == 'assay.node' && device.attributes['assay.node'].kind == 'rdma'
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: vfio.assay.node
  labels:
    app.kubernetes.io/instance: assay
    app.kubernetes.io/name: assay
    app.kubernetes.io/version: 0.2.0
spec:
  selectors:
  - cel:
      expression: device.driver == 'assay.node' && device.attributes['assay.node'].kind == 'vfio'
