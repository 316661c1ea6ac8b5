# Each series is expected to carry the labels `node` and `container`, as the chart's PodMonitor arranges.
groups:
- name: assay
  rules:
  - alert: AssayAbsent
    expr: absent(assay_build_info)
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: No assay daemon is being scraped.
      description: Labels stay, but follow no change. Look at the DaemonSet and the PodMonitor.
  - alert: AssayDaemonDown
    expr: max by (node) (up{container="assayd"}) == 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: The daemon on {{ $labels.node }} does not answer.
      description: The node's labels stay, but follow no change. Look at its pod.
  - alert: AssayProbeFailing
    expr: min by (node, probe) (assay_probe_up) == 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: The {{ $labels.probe }} probe fails on {{ $labels.node }}.
      description: Its labels keep their last values. The node's AssayReady condition has the reason.
  - alert: AssayWritesFailing
    expr: min by (node, target) (assay_published) == 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: The daemon on {{ $labels.node }} cannot publish its {{ $labels.target }}.
      description: The daemon's log has the API server's answer.
  - alert: AssayConfigurationInvalid
    expr: min by (node) (assay_config_valid) == 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: The daemon on {{ $labels.node }} refused its new configuration.
      description: It runs on the last good one, and would not start again. Its log names the key.
  - alert: AssayRuntimeHandlerBroken
    expr: max by (node, handler) (assay_runtime_handler{state="broken"}) == 1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: The runtime handler {{ $labels.handler }} is broken on {{ $labels.node }}.
      description: It is configured, but can run no pod. `assay runtimes` on the node has the reason.
  # The series may be gone with the last GPU, so this asks for no series that is as high as before.
  - alert: AssayGpuCountFell
    expr: |
      (
        max by (node, vendor) (max_over_time(assay_accelerators{kind="gpu"}[1d])) > 0
        unless
        max by (node, vendor) (assay_accelerators{kind="gpu"})
          >= max by (node, vendor) (max_over_time(assay_accelerators{kind="gpu"}[1d]))
      ) and on (node) assay_build_info
    for: 10m
    labels: {severity: critical}
    annotations:
      summary: "{{ $labels.node }} has fewer {{ $labels.vendor }} GPUs than the {{ $value }} that it had in the last day."
      description: A card may have fallen off the bus. Look at the node's kernel log.
  - alert: AssayDeviceUnhealthy
    expr: max by (node, kind) (assay_devices_unhealthy) > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: A device of the kind {{ $labels.kind }} on {{ $labels.node }} is sick, has vanished or has lost its driver.
      description: It is offered again when it recovers. The command assay doctor tells the reason.
  - alert: AssayDeviceContested
    expr: max by (node, kind) (assay_devices_contested) > 0
    for: 1m
    labels: {severity: critical}
    annotations:
      summary: Another plugin on {{ $labels.node }} may hand out a device of the kind {{ $labels.kind }} that a claim holds.
      description: Two pods could get one device. `assay doctor` names the claim and the plugin.
  - alert: AssayNriDisconnected
    expr: |
      min by (node) (assay_nri_connected) == 0
      and on (node) sum by (node) (max_over_time(assay_held_reserved_cores[1h])) > 0
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: The daemon on {{ $labels.node }} has lost the container runtime, and cores are reserved there.
      description: Containers that require cores cannot start, and others may start on reserved cores that are not exclusive. The daemon's log has the reason.
  - alert: AssayRequiredCoresMissing
    expr: max by (node) (assay_unpinned_containers) > 0
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: Containers on {{ $labels.node }} require cores and are running without them.
      description: Their pods have the event CoresMissing, with the reason.
  - alert: AssayCoresNotExclusive
    expr: |
      max by (node) (assay_misplaced_containers) > 0
      or max by (node) (increase(assay_cpuset_drift_total[5m])) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Containers on {{ $labels.node }} do not stay on their CPUs.
      description: Something else sets cpusets, or the runtime refuses to. The daemon's log names the containers.
  # It counts only what the holder's level is meant to keep off.
  - alert: AssayCoresDisturbed
    expr: |
      sum by (node) (
        rate(assay_noise_foreign_cpu_seconds_total{isolation="exclusive", kind=~"process|container|kernel_thread"}[10m])
        or rate(assay_noise_foreign_cpu_seconds_total{isolation="isolated", kind!="per_cpu"}[10m])
      ) > 0.01
      or sum by (node) (rate(assay_noise_interrupts_total{isolation="isolated", kind="movable"}[10m])) > 0
      or sum by (node) (rate(assay_noise_throttled_seconds_total[10m])) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Reserved cores on {{ $labels.node }} are being disturbed.
      description: "`assay noise --root /host` in the daemon's pod names the holders, the sources and the fixes."
  - alert: AssayLedgerFailing
    expr: max by (node) (increase(assay_ledger_failures_total{operation="write"}[5m])) > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: The daemon on {{ $labels.node }} cannot write its ledger.
      description: It grants nothing new. Look for a full or read-only disk under /var/lib/assay.
