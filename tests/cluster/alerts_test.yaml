# For `promtool test rules`. In each case node a has the fault, and the others have something that only resembles it.
rule_files: [../../daemonset/chart/files/alerts.yaml]
evaluation_interval: 1m
tests:
- name: nothing is scraped any more
  interval: 1m
  input_series:
  - {series: 'assay_build_info{node="a"}', values: 1x20 stale}
  promql_expr_test:
  - {expr: ALERTS, eval_time: 20m, exp_samples: []}
  alert_rule_test:
  - alertname: AssayAbsent
    eval_time: 40m
    exp_alerts:
    - exp_labels: {severity: warning}
      exp_annotations:
        summary: No assay daemon is being scraped.
        description: Labels stay, but follow no change. Look at the DaemonSet and the PodMonitor.
- name: a daemon stays away
  interval: 1m
  input_series:
  - {series: 'up{node="a", container="assayd"}', values: 1x5 0x20}
  - {series: 'up{node="restarted", container="assayd"}', values: 1x15 0x10}
  - {series: 'up{node="c", container="other"}', values: 0x25}
  alert_rule_test:
  - alertname: AssayDaemonDown
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: warning, node: a}
      exp_annotations:
        summary: The daemon on a does not answer.
        description: The node's labels stay, but follow no change. Look at its pod.
- name: a probe, writes and the configuration fail for long
  interval: 1m
  input_series:
  - {series: 'assay_probe_up{node="a", probe="pci"}', values: 0x20}
  - {series: 'assay_probe_up{node="a", probe="cpu"}', values: 1x20}
  - {series: 'assay_probe_up{node="brief", probe="pci"}', values: 1x15 0x5}
  - {series: 'assay_published{node="a", target="slices"}', values: 0x20}
  - {series: 'assay_published{node="a", target="node"}', values: 1x20}
  - {series: 'assay_published{node="brief", target="node"}', values: 1x15 0x5}
  - {series: 'assay_config_valid{node="a"}', values: 0x20}
  - {series: 'assay_config_valid{node="mended"}', values: 0x15 1x5}
  alert_rule_test:
  - alertname: AssayProbeFailing
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: warning, node: a, probe: pci}
      exp_annotations:
        summary: The pci probe fails on a.
        description: Its labels keep their last values. The node's AssayReady condition has the reason.
  - alertname: AssayWritesFailing
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: warning, node: a, target: slices}
      exp_annotations:
        summary: The daemon on a cannot publish its slices.
        description: The daemon's log has the API server's answer.
  - alertname: AssayConfigurationInvalid
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: warning, node: a}
      exp_annotations:
        summary: The daemon on a refused its new configuration.
        description: It runs on the last good one, and would not start again. Its log names the key.
- name: a handler stays broken
  interval: 1m
  input_series:
  - {series: 'assay_runtime_handler{node="a", handler="kata", state="broken"}', values: 1x20}
  - {series: 'assay_runtime_handler{node="a", handler="runc", state="ready"}', values: 1x20}
  - {series: 'assay_runtime_handler{node="installing", handler="kata", state="broken"}', values: _x10 1x10}
  alert_rule_test:
  - alertname: AssayRuntimeHandlerBroken
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: warning, node: a, handler: kata}
      exp_annotations:
        summary: The runtime handler kata is broken on a.
        description: It is configured, but can run no pod. `assay runtimes` on the node has the reason.
- name: one GPU goes, or the last
  interval: 1m
  input_series:
  - {series: 'assay_accelerators{node="a", kind="gpu", vendor="nvidia"}', values: 8x10 7x30}
  - {series: 'assay_accelerators{node="a", kind="gpu", vendor="amd"}', values: 1x10 stale}
  - {series: 'assay_accelerators{node="a", kind="gpu", vendor="intel"}', values: 1x10 2x30}
  - {series: 'assay_accelerators{node="a", kind="rdma", vendor="nvidia"}', values: 2x10 1x30}
  - {series: 'assay_accelerators{node="upgraded", pod="old", kind="gpu", vendor="nvidia"}', values: 8x10 stale}
  - {series: 'assay_accelerators{node="upgraded", pod="new", kind="gpu", vendor="nvidia"}', values: _x12 8x30}
  - {series: 'assay_accelerators{node="removed", kind="gpu", vendor="nvidia"}', values: 8x10 stale}
  - {series: 'assay_build_info{node="a"}', values: 1x40}
  - {series: 'assay_build_info{node="upgraded"}', values: 1x40}
  - {series: 'assay_build_info{node="removed"}', values: 1x10 stale}
  alert_rule_test:
  - alertname: AssayGpuCountFell
    eval_time: 30m
    exp_alerts:
    - exp_labels: {severity: critical, node: a, vendor: nvidia}
      exp_annotations:
        summary: a has fewer nvidia GPUs than the 8 that it had in the last day.
        description: A card may have fallen off the bus. Look at the node's kernel log.
    - exp_labels: {severity: critical, node: a, vendor: amd}
      exp_annotations:
        summary: a has fewer amd GPUs than the 1 that it had in the last day.
        description: A card may have fallen off the bus. Look at the node's kernel log.
- name: reserved cores are in danger
  interval: 1m
  input_series:
  - {series: 'assay_nri_connected{node="a"}', values: 1x5 0x25}
  - {series: 'assay_held_reserved_cores{node="a", class="required"}', values: 2x7 stale}
  - {series: 'assay_nri_connected{node="never-had-nri"}', values: 0x30}
  - {series: 'assay_cpuset_drift_total{node="a"}', values: 0+1x30}
  - {series: 'assay_cpuset_drift_total{node="once"}', values: 0x10 1x20}
  - {series: 'assay_misplaced_containers{node="brief"}', values: 0x25 3x5}
  - {series: 'assay_ledger_failures_total{node="a", operation="write"}', values: 0+6x30}
  - {series: 'assay_ledger_failures_total{node="rebuilt", operation="read"}', values: 0+1x30}
  - {series: 'assay_devices_unhealthy{node="a", kind="gpu"}', values: 0x10 1x20}
  - {series: 'assay_devices_unhealthy{node="brief", kind="gpu"}', values: 0x25 1x5}
  - {series: 'assay_devices_contested{node="a", kind="gpu"}', values: 0x27 1x3}
  - {series: 'assay_devices_contested{node="ended", kind="gpu"}', values: 1x25 0x5}
  - {series: 'assay_unpinned_containers{node="a"}', values: 0x26 1x4}
  - {series: 'assay_unpinned_containers{node="being-pinned"}', values: 0x29 1}
  alert_rule_test:
  - alertname: AssayDeviceContested
    eval_time: 30m
    exp_alerts:
    - exp_labels: {severity: critical, node: a, kind: gpu}
      exp_annotations:
        summary: Another plugin on a may hand out a device of the kind gpu that a claim holds.
        description: Two pods could get one device. `assay doctor` names the claim and the plugin.
  - alertname: AssayRequiredCoresMissing
    eval_time: 30m
    exp_alerts:
    - exp_labels: {severity: critical, node: a}
      exp_annotations:
        summary: Containers on a require cores and are running without them.
        description: Their pods have the event CoresMissing, with the reason.
  - alertname: AssayDeviceUnhealthy
    eval_time: 30m
    exp_alerts:
    - exp_labels: {severity: warning, node: a, kind: gpu}
      exp_annotations:
        summary: A device of the kind gpu on a is sick, has vanished or has lost its driver.
        description: It is offered again when it recovers. The command assay doctor tells the reason.
  - alertname: AssayNriDisconnected
    eval_time: 30m
    exp_alerts:
    - exp_labels: {severity: critical, node: a}
      exp_annotations:
        summary: The daemon on a has lost the container runtime, and cores are reserved there.
        description: Containers that require cores cannot start, and others may start on reserved cores that are not exclusive. The daemon's log has the reason.
  - alertname: AssayCoresNotExclusive
    eval_time: 30m
    exp_alerts:
    - exp_labels: {severity: warning, node: a}
      exp_annotations:
        summary: Containers on a do not stay on their CPUs.
        description: Something else sets cpusets, or the runtime refuses to. The daemon's log names the containers.
  - alertname: AssayLedgerFailing
    eval_time: 30m
    exp_alerts:
    - exp_labels: {severity: warning, node: a}
      exp_annotations:
        summary: The daemon on a cannot write its ledger.
        description: It grants nothing new. Look for a full or read-only disk under /var/lib/assay.
- name: reserved cores are disturbed for long
  interval: 1m
  input_series:
  - {series: 'assay_noise_foreign_cpu_seconds_total{node="a", isolation="exclusive", kind="process"}', values: 0+6x30}
  - {series: 'assay_noise_interrupts_total{node="a2", isolation="isolated", kind="movable"}', values: 0+1x30}
  - {series: 'assay_noise_throttled_seconds_total{node="a3", isolation="containers"}', values: 0+0.1x30}
  - {series: 'assay_noise_foreign_cpu_seconds_total{node="slight", isolation="isolated", kind="workqueue"}', values: 0+0.1x30}
  - {series: 'assay_noise_foreign_cpu_seconds_total{node="stays", isolation="exclusive", kind="workqueue"}', values: 0+30x30}
  - {series: 'assay_noise_foreign_cpu_seconds_total{node="stays", isolation="isolated", kind="per_cpu"}', values: 0+30x30}
  - {series: 'assay_noise_foreign_cpu_seconds_total{node="shared", isolation="containers", kind="process"}', values: 0+30x30}
  - {series: 'assay_noise_interrupts_total{node="allowed", isolation="exclusive", kind="movable"}', values: 0+900x30}
  - {series: 'assay_noise_interrupts_total{node="ticks", isolation="isolated", kind="timer"}', values: 0+900x30}
  - {series: 'assay_noise_interrupts_total{node="once", isolation="isolated", kind="movable"}', values: 0x21 5x9}
  alert_rule_test:
  - alertname: AssayCoresDisturbed
    eval_time: 30m
    exp_alerts:
    - exp_labels: {severity: warning, node: a}
      exp_annotations:
        summary: Reserved cores on a are being disturbed.
        description: "`assay noise --root /host` in the daemon's pod names the holders, the sources and the fixes."
    - exp_labels: {severity: warning, node: a2}
      exp_annotations:
        summary: Reserved cores on a2 are being disturbed.
        description: "`assay noise --root /host` in the daemon's pod names the holders, the sources and the fixes."
    - exp_labels: {severity: warning, node: a3}
      exp_annotations:
        summary: Reserved cores on a3 are being disturbed.
        description: "`assay noise --root /host` in the daemon's pod names the holders, the sources and the fixes."
