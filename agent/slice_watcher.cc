#include "agent/slice_watcher.h"

#include "lib/base/log.h"

namespace assay::agent {
namespace {

// With its gate off, the API server drops the field and reports success.
Result<bool> TrySharedDevice(kube::Client& client, const std::string& node) {
  kube::ResourceSlice slice =
      MakeSlices(node, "", {{.name = "trial", .capacities = {{"units", "2"}}, .shared = true}}).front();
  slice.name += "-trial";
  ASSAY_ASSIGN(const Value stored, client.Call({.verb = kube::Verb::kCreate,
                                                .collection = SlicesOf(node),
                                                .query = {{"dryRun", "All"}},
                                                .body = ToValue(slice),
                                                .timeout = std::chrono::seconds(5)}));
  const kube::ResourceSlice answer = kube::ParseResourceSlice(stored);
  return !answer.devices.empty() && answer.devices.front().shared;
}

}  // namespace

NodeSlices SliceWatcher::Refresh(const Config& config) {
  if (!config.owns_node_resources()) return {};
  if (!slices_)
    slices_.emplace(client_, kube::ResourceSlices().OnNode(node_name_), kube::ParseResourceSlice,
                    [this] { changed_.Raise(); });
  const auto seen = slices_->Get();
  NodeSlices view{.state = seen.state};
  for (const auto& [name, slice] : seen.objects) {
    if (slice->driver == kDomain) {
      view.own.push_back(*slice);
    } else {
      view.others.push_back(slice);
    }
    AddDriverTraces(*slice, view.other_drivers);
  }
  if (config.cores.offer_as == CoresOfferedAs::kClaims && view.state == kube::SyncState::kSynced) {
    DetectConsumableCapacity(view);
    view.consumable_capacity = consumable_capacity_;
  } else {
    consumable_capacity_ = FeatureGate::kUnknown;
    detect_again_at_.reset();
    if (view.state == kube::SyncState::kMissing) view.consumable_capacity = FeatureGate::kDisabled;
  }
  return view;
}

void SliceWatcher::DetectConsumableCapacity(const NodeSlices& view) {
  const auto record = [this](bool enabled) {
    consumable_capacity_ = enabled ? FeatureGate::kEnabled : FeatureGate::kDisabled;
    detect_again_at_ = enabled ? Deadline() : After(std::chrono::minutes(10));
  };
  // Published cores show the answer, which spares a restart the request.
  for (const kube::Device& device : CoreDevicesIn(view.own)) record(device.shared);
  const bool has_tried = consumable_capacity_ != FeatureGate::kUnknown || detect_again_at_;
  if (has_tried && !IsDue(detect_again_at_)) return;
  if (const auto shared = TrySharedDevice(client_, node_name_)) {
    record(*shared);
  } else {
    LogWarning("cannot tell whether the cluster has consumable capacity: {}", shared.error().message);
    detect_again_at_ = After(std::chrono::seconds(10));
  }
}

}  // namespace assay::agent
