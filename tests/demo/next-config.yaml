# config.yaml with two changes, for `assay diff --all --config`.
cores:
  isolation: containers
labels:
  exclude: [feature.node.kubernetes.io/storage-*]  # new
pools:
- name: gpu
  nodeSelector: {node.kubernetes.io/instance-type: gpu-8x}
  config:
    cores: {keepShared: 4}  # was 2
