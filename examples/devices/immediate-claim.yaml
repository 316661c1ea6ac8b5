# A GPU that is allocated now, and stays so with or without pods. It needs the chart value immediateAllocation.enabled.
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata:
  name: team-gpu
  annotations: {assay.node/allocate: immediate}
spec:
  devices:
    requests:
    - name: gpu
      exactly: {deviceClassName: gpu.assay.node}
