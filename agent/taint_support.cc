#include "agent/taint_support.h"

#include <utility>

#include "agent/plan/device_faults.h"
#include "lib/base/log.h"
#include "publisher/slices.h"

namespace assay::agent {

bool TaintSupport::Check(const std::vector<kube::ResourceSlice>& published, const std::vector<kube::Device>& wanted) {
  const bool at_start = !std::exchange(has_checked_, true);
  StringSet sick;
  for (const kube::Device& device : wanted) {
    if (!device.taints.empty()) sick.insert(device.name);
  }
  bool has_tainted = false;
  bool has_untainted = false;
  for (const kube::ResourceSlice& slice : published) {
    for (const kube::Device& device : slice.devices) {
      if (sick.contains(device.name)) (device.taints.empty() ? has_untainted : has_tainted) = true;
    }
  }
  if (sick.empty()) {
    // The gate may be on by the next time.
    if (kept_ == false) kept_.reset();
  } else if (!has_untainted && (has_tainted || (at_start && !published.empty()))) {
    // What an earlier daemon did shows the answer, which spares a restart the request.
    kept_ = has_tainted;
  } else if (!kept_ || (*kept_ && has_untainted)) {
    // A taint that was written and does not show: the watch may lag, or the gate may have been turned off.
    if (SteadyClock::now() >= next_try_) AskApiServer();
    if (kept_ != false) retry_at_ = next_try_;
  }
  return kept_.value_or(false);
}

void TaintSupport::AskApiServer() {
  const auto stored = TryOutDevice(client_, node_name_, {.name = "trial", .taints = {TaintFor({})}});
  if (!stored) LogWarning("cannot tell whether the cluster keeps the taints of devices: {}", stored.error().message);
  kept_ = stored ? std::optional(!stored->taints.empty()) : std::nullopt;
  if (kept_ != false) next_try_ = *After(std::chrono::seconds(10));
}

}  // namespace assay::agent
