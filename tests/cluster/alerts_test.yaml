# For `promtool test rules`, on the rules that the chart renders. In each case the node or namespace `a` has the fault, and
# the others have something that only resembles it.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
- name: no daemon is scraped any more, and the controller for NFD's objects still is
  interval: 1m
  input_series:
  - {series: 'assay_build_info{node="a"}', values: 1x20 stale}
  - {series: 'up{node="b", assay_component="nfd-controller"}', values: 1x40}
  - {series: 'assay_api_requests_total{node="b", assay_component="nfd-controller"}', values: 0+1x40}
  - {series: 'assay_groups{node="b", assay_component="nfd-controller", state="current"}', values: 1x40}
  alert_rule_test:
  - {alertname: AssayAbsent, eval_time: 20m, exp_alerts: []}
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
  - {series: 'assay_config_valid{node="fixed"}', values: 0x15 1x5}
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
        summary: A device of the kind gpu on a is unhealthy, has vanished or has lost its driver.
        description: It is offered again when it recovers. `assay doctor` gives the reason.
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
- name: rules are skipped for long
  interval: 1m
  input_series:
  - {series: 'assay_problems{node="a", origin="rule/gpus/large"}', values: 2x40}
  - {series: 'assay_problems{node="b", origin="rule/gpus/large"}', values: 1x40}
  - {series: 'assay_problems{node="a", origin="rule/being/edited"}', values: _x30 1x10}
  - {series: 'assay_problems{node="a", origin="devices"}', values: 1x40}
  - {series: 'assay_problems{node="a", origin="file/fixed"}', values: 1x30 stale}
  alert_rule_test:
  - alertname: AssayRulesSkipped
    eval_time: 40m
    exp_alerts:
    - exp_labels: {severity: warning, origin: rule/gpus/large}
      exp_annotations:
        summary: A rule, file or key of rule/gpus/large is being skipped on 2 node(s).
        description: Labels that it should give may be missing or out of date. `assay doctor` gives the reason.
- name: claims cannot be served
  interval: 1m
  input_series:
  - {series: 'assay_claim_failures_total{node="a", operation="prepare"}', values: 0+0.5x40}
  - {series: 'assay_claim_failures_total{node="once", operation="prepare"}', values: 0x27 1x13}
  - {series: 'assay_claim_failures_total{node="a", operation="unprepare"}', values: 0x40}
  - {series: 'assay_kubelet_registered{node="a"}', values: 0x40}
  - {series: 'assay_devices{node="a", kind="gpu"}', values: 8x40}
  - {series: 'assay_kubelet_registered{node="no-devices"}', values: 0x40}
  - {series: 'assay_devices{node="no-devices", kind="gpu"}', values: 0x40}
  - {series: 'assay_kubelet_registered{node="kubelet-restarted"}', values: 1x36 0x4}
  - {series: 'assay_devices{node="kubelet-restarted", kind="gpu"}', values: 8x40}
  - {series: 'assay_immediate_claims{namespace="a", state="pending"}', values: 2x40}
  - {series: 'assay_immediate_claims{namespace="held", state="held"}', values: 2x40}
  - {series: 'assay_immediate_claims{namespace="waits-for-a-node", state="pending"}', values: 0x20 1x20}
  - {series: 'up{namespace="a", assay_component="claims"}', values: 0x40}
  - {series: 'up{namespace="restarted", assay_component="claims"}', values: 1x35 0x5}
  - {series: 'up{namespace="another-program"}', values: 0x40}
  - {series: 'up{namespace="a", assay_component="daemon"}', values: 0x40}
  alert_rule_test:
  - alertname: AssayClaimsFailing
    eval_time: 40m
    exp_alerts:
    - exp_labels: {severity: warning, node: a, operation: prepare}
      exp_annotations:
        summary: The daemon on a keeps failing to prepare a claim.
        description: A pod there cannot start or cannot end. Its events and the daemon's log have the reason.
  - alertname: AssayDraDriverUnregistered
    eval_time: 40m
    exp_alerts:
    - exp_labels: {severity: warning, node: a}
      exp_annotations:
        summary: The kubelet on a has not accepted assay as a DRA driver.
        description: No claim for its devices can be prepared. Look at the daemon's log and at kubeletDir.
  - alertname: AssayImmediateClaimsPending
    eval_time: 40m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: a}
      exp_annotations:
        summary: 2 claim(s) that ask for immediate allocation hold no device.
        description: The claims' events have the reason. `assay doctor` names them.
  - alertname: AssayControllerDown
    eval_time: 40m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: a, assay_component: claims}
      exp_annotations:
        summary: The controller claims does not answer.
        description: What it has written stays, but follows no change. Look at its pod.
- name: the extender is away, or is not used
  interval: 1m
  input_series:
  - {series: 'up{namespace="a", pod="crashed", assay_component="extender"}', values: 0x40}
  - {series: 'up{namespace="a2", pod="no-lease", assay_component="extender"}', values: 1x40}
  - {series: 'assay_extender_serving{namespace="a2", pod="no-lease"}', values: 0x40}
  - {series: 'up{namespace="standby", pod="leader", assay_component="extender"}', values: 1x40}
  - {series: 'assay_extender_serving{namespace="standby", pod="leader"}', values: 1x40}
  - {series: 'up{namespace="standby", pod="other", assay_component="extender"}', values: 0x40}
  - {series: 'up{namespace="handover", pod="p", assay_component="extender"}', values: 1x40}
  - {series: 'assay_extender_serving{namespace="handover", pod="p"}', values: 1x37 0x3}
  - {series: 'assay_extender_missed_pods{namespace="a"}', values: 0x10 3x30}
  - {series: 'assay_extender_missed_pods{namespace="called-again"}', values: 3x35 0x5}
  - {series: 'assay_extender_refused_requests_total{namespace="a", code="401"}', values: 0+1x40}
  - {series: 'assay_extender_calls_total{namespace="a", verb="filter", result="ok"}', values: 7x40}
  - {series: 'assay_extender_refused_requests_total{namespace="scanned", code="401"}', values: 0+1x40}
  - {series: 'assay_extender_calls_total{namespace="scanned", verb="filter", result="ok"}', values: 0+1x40}
  - {series: 'assay_extender_refused_requests_total{namespace="wrong-path", code="404"}', values: 0+1x40}
  alert_rule_test:
  - alertname: AssayExtenderDown
    eval_time: 40m
    exp_alerts:
    - exp_labels: {severity: critical, namespace: a}
      exp_annotations:
        summary: No replica of the scheduler extender serves.
        description: Pods that require cores stay Pending. Look at the extender's pods and their log.
    - exp_labels: {severity: critical, namespace: a2}
      exp_annotations:
        summary: No replica of the scheduler extender serves.
        description: Pods that require cores stay Pending. Look at the extender's pods and their log.
  - alertname: AssayExtenderNotCalled
    eval_time: 40m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: a}
      exp_annotations:
        summary: The scheduler has placed pods that needed the extender without calling it.
        description: Give the scheduler the configuration in the extender's ConfigMap, and look at the scheduler's log.
  - alertname: AssayExtenderRefusesScheduler
    eval_time: 40m
    exp_alerts:
    - exp_labels: {severity: critical, namespace: a}
      exp_annotations:
        summary: The extender refuses the client certificate of every call.
        description: Pods that require cores stay Pending. Copy the extender's client Secret to the scheduler again.
- name: the extender's calls fail or are slow
  interval: 1m
  input_series:
  - {series: 'assay_extender_calls_total{namespace="a", verb="bind", result="forbidden"}', values: 0+2x40}
  - {series: 'assay_extender_calls_total{namespace="a", verb="filter", result="ok"}', values: 0+100x40}
  - {series: 'assay_extender_calls_total{namespace="full", verb="filter", result="refused"}', values: 0+100x40}
  - {series: 'assay_extender_calls_total{namespace="rarely", verb="bind", result="error"}', values: 0+1x40}
  - {series: 'assay_extender_calls_total{namespace="rarely", verb="bind", result="ok"}', values: 0+100x40}
  - {series: 'assay_extender_call_duration_seconds_bucket{namespace="a", verb="filter", le="0.25"}', values: 0+80x40}
  - {series: 'assay_extender_call_duration_seconds_bucket{namespace="a", verb="filter", le="1"}', values: 0+100x40}
  - {series: 'assay_extender_call_duration_seconds_bucket{namespace="a", verb="filter", le="+Inf"}', values: 0+100x40}
  - {series: 'assay_extender_call_duration_seconds_bucket{namespace="quick", verb="filter", le="0.25"}', values: 0+100x40}
  - {series: 'assay_extender_call_duration_seconds_bucket{namespace="quick", verb="filter", le="1"}', values: 0+100x40}
  - {series: 'assay_extender_call_duration_seconds_bucket{namespace="quick", verb="filter", le="+Inf"}', values: 0+100x40}
  - {series: 'assay_extender_call_duration_seconds_bucket{namespace="slow-api-server", verb="bind", le="0.25"}', values: 0+0x40}
  - {series: 'assay_extender_call_duration_seconds_bucket{namespace="slow-api-server", verb="bind", le="1"}', values: 0+100x40}
  - {series: 'assay_extender_call_duration_seconds_bucket{namespace="slow-api-server", verb="bind", le="+Inf"}', values: 0+100x40}
  alert_rule_test:
  - alertname: AssayExtenderCallsFailing
    eval_time: 40m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: a, verb: bind}
      exp_annotations:
        summary: Over a tenth of the scheduler's bind calls to the extender fail.
        description: The extender's log and the pods' events have the reason.
  - alertname: AssayExtenderSlow
    eval_time: 40m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: a, verb: filter}
      exp_annotations:
        summary: The extender takes over half a second for some filter calls.
        description: After a second the scheduler places marked pods without it. Give the extender more CPU.
- name: the webhook is away, or is not reached
  interval: 1m
  input_series:
  - {series: 'up{namespace="a", pod="no-certificate", assay_component="gate"}', values: 1x40}
  - {series: 'assay_gate_ready{namespace="a", pod="no-certificate"}', values: 0x40}
  - {series: 'up{namespace="a", pod="crashed", assay_component="gate"}', values: 0x40}
  - {series: 'up{namespace="one-left", pod="p", assay_component="gate"}', values: 1x40}
  - {series: 'assay_gate_ready{namespace="one-left", pod="p"}', values: 1x40}
  - {series: 'up{namespace="one-left", pod="crashed", assay_component="gate"}', values: 0x40}
  - {series: 'apiserver_admission_webhook_rejection_count{name="cores.assay.node", error_type="calling_webhook_error"}', values: 0+1x40}
  - {series: 'apiserver_admission_webhook_fail_open_count{name="gate.assay.node"}', values: 0+1x40}
  - {series: 'apiserver_admission_webhook_rejection_count{name="images.assay.node", error_type="no_error"}', values: 0+1x40}
  - {series: 'apiserver_admission_webhook_rejection_count{name="scheduler.assay.node", error_type="calling_webhook_error"}', values: 0x27 5x13}
  - {series: 'apiserver_admission_webhook_rejection_count{name="another.example.com", error_type="calling_webhook_error"}', values: 0+1x40}
  - {series: 'assay_gate_reviews_total{namespace="a", result="invalid"}', values: 0+5x40}
  - {series: 'assay_gate_reviews_total{namespace="a", result="mutated"}', values: 0+5x40}
  - {series: 'assay_gate_reviews_total{namespace="scanned", result="invalid"}', values: 0+1x40}
  - {series: 'assay_gate_reviews_total{namespace="scanned", result="refused"}', values: 0+50x40}
  alert_rule_test:
  - alertname: AssayWebhookDown
    eval_time: 40m
    exp_alerts:
    - exp_labels: {severity: critical, namespace: a}
      exp_annotations:
        summary: No replica of the webhook is ready.
        description: Pods that require cores are refused, and others are admitted unchecked. Look at the webhook's pods and their log.
  - alertname: AssayWebhookUnreachable
    eval_time: 40m
    exp_alerts:
    - exp_labels: {severity: warning, name: cores.assay.node}
      exp_annotations:
        summary: The API server's calls to the webhook cores.assay.node keep failing.
        description: Look for a firewall or NetworkPolicy between them. `assay doctor` shows the error.
    - exp_labels: {severity: warning, name: gate.assay.node}
      exp_annotations:
        summary: The API server's calls to the webhook gate.assay.node keep failing.
        description: Look for a firewall or NetworkPolicy between them. `assay doctor` shows the error.
  - alertname: AssayWebhookCallsInvalid
    eval_time: 40m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: a}
      exp_annotations:
        summary: Over a tenth of the calls to the webhook are not valid reviews.
        description: They break a limit, or come from something other than the API server. Look at the webhook's log.
- name: images cannot be checked
  interval: 1m
  input_series:
  - {series: 'assay_gate_pods{namespace="a"}', values: 4x40}
  - {series: 'assay_gate_lifts_total{namespace="a", result="failed"}', values: 0+9x40}
  - {series: 'assay_gate_pods{namespace="busy"}', values: 4x40}
  - {series: 'assay_gate_lifts_total{namespace="busy", result="narrowed"}', values: 0+9x40}
  - {series: 'assay_gate_pods{namespace="idle"}', values: 0x40}
  - {series: 'assay_image_lookups_total{namespace="a", source="registry", result="unavailable"}', values: 0+9x40}
  - {series: 'assay_image_lookups_total{namespace="a", source="registry", result="ok"}', values: 0+1x40}
  - {series: 'assay_image_lookups_total{namespace="private", source="registry", result="refused"}', values: 0+9x40}
  - {series: 'assay_image_lookups_total{namespace="one-registry", source="registry", result="unavailable"}', values: 0+1x40}
  - {series: 'assay_image_lookups_total{namespace="one-registry", source="registry", result="ok"}', values: 0+9x40}
  alert_rule_test:
  - alertname: AssayPodsStayGated
    eval_time: 40m
    exp_alerts:
    - exp_labels: {severity: critical, namespace: a}
      exp_annotations:
        summary: 4 pod(s) wait for their images to be checked, and none is being released.
        description: Look at the webhook's log. `assay ungate` releases them unchecked.
  - alertname: AssayImageLookupsFailing
    eval_time: 40m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: a, source: registry}
      exp_annotations:
        summary: Most lookups of images through a registry get no answer.
        description: New pods wait for the deadline and are then placed unchecked. Their ImageNotRead events have the reason.
# The clock starts at 0, so these expire in 20, 10 and 40 days.
- name: certificates run out
  interval: 1m
  input_series:
  - {series: 'assay_extender_certificate_expiry_timestamp_seconds{namespace="a", assay_component="extender"}', values: 1728000x70}
  - {series: 'assay_gate_certificate_expiry_timestamp_seconds{namespace="a", assay_component="gate"}', values: 864000x70}
  - {series: 'assay_image_certificate_expiry_timestamp_seconds{namespace="a2", assay_component="gate"}', values: 1728000x70}
  - {series: 'assay_gate_certificate_expiry_timestamp_seconds{namespace="due-for-renewal", assay_component="gate"}', values: 1728000x70}
  - {series: 'assay_extender_certificate_expiry_timestamp_seconds{namespace="later", assay_component="extender"}', values: 3456000x70}
  alert_rule_test:
  - alertname: AssayCertificateExpiring
    eval_time: 70m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: a, assay_component: extender}
      exp_annotations:
        summary: A certificate of the component extender expires soon.
        description: For the extender, replace its certificates and copy the client's to the scheduler. The webhook renews its own, so look at its log.
    - exp_labels: {severity: warning, namespace: a, assay_component: gate}
      exp_annotations:
        summary: A certificate of the component gate expires soon.
        description: For the extender, replace its certificates and copy the client's to the scheduler. The webhook renews its own, so look at its log.
    - exp_labels: {severity: warning, namespace: a2, assay_component: gate}
      exp_annotations:
        summary: A certificate of the component gate expires soon.
        description: For the extender, replace its certificates and copy the client's to the scheduler. The webhook renews its own, so look at its log.
- name: a Deployment of the release has no pod
  interval: 1m
  input_series:
  - {series: 'up{namespace="assay", assay_component="gate"}', values: 1x10 stale}
  - {series: 'up{namespace="another-release", assay_component="gate"}', values: 1x40}
  - {series: 'up{namespace="assay", assay_component="extender"}', values: 1x32 stale}
  - {series: 'up{namespace="assay", assay_component="claims"}', values: 0x40}
  - {series: 'up{namespace="assay", assay_component="nfd-controller"}', values: 1x40}
  alert_rule_test:
  - alertname: AssayComponentAbsent
    eval_time: 40m
    exp_alerts:
    - exp_labels: {severity: critical, namespace: assay, assay_component: gate}
      exp_annotations:
        summary: No pod of the component gate is being scraped.
        description: Its Deployment may be unable to make or schedule pods. Look at its events, and at the PodMonitor.
