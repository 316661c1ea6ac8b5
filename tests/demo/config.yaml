# The configuration of the demo's daemons.
cores:
  isolation: containers  # a made-up machine has no kernel to isolate cores in
pools:
- name: gpu
  nodeSelector: {node.kubernetes.io/instance-type: gpu-8x}
  config:
    cores: {keepShared: 2}
