#include "agent/slice_watcher.h"

#include "lib/base/log.h"

namespace assay::agent {
namespace {

Result<bool> TrySharedDevice(kube::Client& client, const std::string& node) {
  const kube::Device trial{.name = "trial", .capacities = {{"units", "2"}}, .shared = true};
  ASSAY_ASSIGN(const kube::Device stored, TryOutDevice(client, node, trial));
  return stored.shared;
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
  // Shares work without the gate, so they are no reason for an idle daemon to ask again.
  const bool cores_need_it = config.cores.offer_as == CoresOfferedAs::kClaims;
  if ((cores_need_it || SharesAny(config.share)) && view.state == kube::SyncState::kSynced) {
    DetectConsumableCapacity(view, cores_need_it);
    view.consumable_capacity = consumable_capacity_;
  } else {
    consumable_capacity_ = FeatureGate::kUnknown;
    detect_again_at_.reset();
    if (view.state == kube::SyncState::kMissing) view.consumable_capacity = FeatureGate::kDisabled;
  }
  return view;
}

void SliceWatcher::DetectConsumableCapacity(const NodeSlices& view, bool keeps_trying) {
  const auto record = [this, keeps_trying](bool enabled) {
    consumable_capacity_ = enabled ? FeatureGate::kEnabled : FeatureGate::kDisabled;
    detect_again_at_ = enabled || !keeps_trying ? Deadline() : After(std::chrono::minutes(10));
  };
  // Published cores and shares show the answer, which spares a restart the request.
  for (const kube::ResourceSlice& slice : view.own) {
    for (const kube::Device& device : slice.devices) {
      if (device.capacities.contains(kCoresCapacity) || device.capacities.contains(kSharesName)) record(device.shared);
    }
  }
  const bool is_settled = consumable_capacity_ == FeatureGate::kEnabled ||
                          (consumable_capacity_ == FeatureGate::kDisabled && !keeps_trying);
  if (is_settled) detect_again_at_.reset();
  if (is_settled || (detect_again_at_ && !IsDue(detect_again_at_))) return;
  if (const auto shared = TrySharedDevice(client_, node_name_)) {
    record(*shared);
  } else {
    LogWarning("cannot tell whether the cluster has consumable capacity: {}", shared.error().message);
    detect_again_at_ = After(std::chrono::seconds(10));
  }
}

}  // namespace assay::agent
