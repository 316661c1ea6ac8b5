# The daemons' series are expected to carry the labels `node` and `container`, and the others' `namespace` and
# `assay_component`, as the chart's PodMonitors arrange.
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
      summary: A device of the kind {{ $labels.kind }} on {{ $labels.node }} is unhealthy, has vanished or has lost its driver.
      description: It is offered again when it recovers. `assay doctor` gives the reason.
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
  # One alert for each source, however many nodes it concerns.
  - alert: AssayRulesSkipped
    expr: |
      count by (origin) (max by (node, origin) (assay_problems{origin=~"(rule|rulefile|custom|file|nodefeature)(/.*)?"}) > 0)
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: A rule, file or key of {{ $labels.origin }} is being skipped on {{ $value }} node(s).
      description: Labels that it should give may be missing or out of date. `assay doctor` gives the reason.
  - alert: AssayClaimsFailing
    expr: max by (node, operation) (increase(assay_claim_failures_total[10m])) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: The daemon on {{ $labels.node }} keeps failing to {{ $labels.operation }} a claim.
      description: A pod there cannot start or cannot end. Its events and the daemon's log have the reason.
  - alert: AssayDraDriverUnregistered
    expr: |
      min by (node) (assay_kubelet_registered) == 0
      and on (node) sum by (node) (assay_devices) > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: The kubelet on {{ $labels.node }} has not accepted assay as a DRA driver.
      description: No claim for its devices can be prepared. Look at the daemon's log and at kubeletDir.
  - alert: AssayImmediateClaimsPending
    expr: max by (namespace) (assay_immediate_claims{state="pending"}) > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: "{{ $value }} claim(s) that ask for immediate allocation hold no device."
      description: The claims' events have the reason. `assay doctor` names them.
  - alert: AssayControllerDown
    expr: max by (namespace, assay_component) (up{assay_component!~"|daemon|extender|gate"}) == 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: The controller {{ $labels.assay_component }} does not answer.
      description: What it has written stays, but follows no change. Look at its pod.
  - alert: AssayExtenderDown
    expr: |
      max by (namespace) (up{assay_component="extender"})
      unless max by (namespace) (assay_extender_serving) == 1
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: No replica of the scheduler extender serves.
      description: Pods that require cores stay Pending. Look at the extender's pods and their log.
  - alert: AssayExtenderNotCalled
    expr: max by (namespace) (assay_extender_missed_pods) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: The scheduler has placed pods that needed the extender without calling it.
      description: Give the scheduler the configuration in the extender's ConfigMap, and look at the scheduler's log.
  # Not while other calls succeed, since anyone can cause a 401.
  - alert: AssayExtenderRefusesScheduler
    expr: |
      sum by (namespace) (rate(assay_extender_refused_requests_total{code="401"}[10m])) > 0
      unless sum by (namespace) (rate(assay_extender_calls_total[10m])) > 0
    for: 15m
    labels: {severity: critical}
    annotations:
      summary: The extender refuses the client certificate of every call.
      description: Pods that require cores stay Pending. Copy the extender's client Secret to the scheduler again.
  - alert: AssayExtenderCallsFailing
    expr: |
      sum by (namespace, verb) (rate(assay_extender_calls_total{result!~"ok|refused"}[10m]))
      / sum by (namespace, verb) (rate(assay_extender_calls_total[10m])) > 0.1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Over a tenth of the scheduler's {{ $labels.verb }} calls to the extender fail.
      description: The extender's log and the pods' events have the reason.
  - alert: AssayExtenderSlow
    expr: |
      histogram_quantile(0.99,
        sum by (namespace, verb, le) (rate(assay_extender_call_duration_seconds_bucket{verb!="bind"}[10m]))
      ) > 0.5
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: The extender takes over half a second for some {{ $labels.verb }} calls.
      description: After a second the scheduler places marked pods without it. Give the extender more CPU.
  - alert: AssayWebhookDown
    expr: |
      max by (namespace) (up{assay_component="gate"})
      unless max by (namespace) (assay_gate_ready) == 1
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: No replica of the webhook is ready.
      description: Pods that require cores are refused, and others are admitted unchecked. Look at the webhook's pods and their log.
  # From the API server's own metrics, where those are scraped.
  - alert: AssayWebhookUnreachable
    expr: |
      sum by (name) (
        rate(apiserver_admission_webhook_rejection_count{name=~".+[.]assay[.]node", error_type="calling_webhook_error"}[10m])
        or rate(apiserver_admission_webhook_fail_open_count{name=~".+[.]assay[.]node"}[10m])
      ) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: The API server's calls to the webhook {{ $labels.name }} keep failing.
      description: Look for a firewall or NetworkPolicy between them. `assay doctor` shows the error.
  - alert: AssayWebhookCallsInvalid
    expr: |
      sum by (namespace) (rate(assay_gate_reviews_total{result="invalid"}[10m]))
      / sum by (namespace) (rate(assay_gate_reviews_total[10m])) > 0.1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Over a tenth of the calls to the webhook are not valid reviews.
      description: They break a limit, or come from something other than the API server. Look at the webhook's log.
  - alert: AssayPodsStayGated
    expr: |
      max by (namespace) (assay_gate_pods) > 0
      unless sum by (namespace) (increase(assay_gate_lifts_total{result!="failed"}[5m])) > 0
    for: 10m
    labels: {severity: critical}
    annotations:
      summary: "{{ $value }} pod(s) wait for their images to be checked, and none is being released."
      description: Look at the webhook's log. `assay ungate` releases them unchecked.
  - alert: AssayImageLookupsFailing
    expr: |
      sum by (namespace, source) (rate(assay_image_lookups_total{result="unavailable"}[10m]))
      / sum by (namespace, source) (rate(assay_image_lookups_total[10m])) > 0.5
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Most lookups of images through a {{ $labels.source }} get no answer.
      description: New pods wait for the deadline and are then placed unchecked. Their ImageNotRead events have the reason.
  # The webhook renews its own certificate with 30 days left, and that for the daemons with 60.
  - alert: AssayCertificateExpiring
    expr: |
      min by (namespace, assay_component) (assay_extender_certificate_expiry_timestamp_seconds) - time() < 30 * 86400
      or min by (namespace, assay_component) (assay_image_certificate_expiry_timestamp_seconds) - time() < 30 * 86400
      or min by (namespace, assay_component) (assay_gate_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
    for: 1h
    labels: {severity: warning}
    annotations:
      summary: A certificate of the component {{ $labels.assay_component }} expires soon.
      description: For the extender, replace its certificates and copy the client's to the scheduler. The webhook renews its own, so look at its log.
