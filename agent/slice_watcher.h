#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "agent/deadline.h"
#include "agent/plan/device_offer.h"
#include "lib/base/wakeup.h"
#include "lib/kube/informer.h"

namespace assay::agent {

enum class FeatureGate : uint8_t { kUnknown, kEnabled, kDisabled };

// The ResourceSlices of this node.
struct NodeSlices {
  kube::SyncState state = kube::SyncState::kStarting;
  std::vector<kube::ResourceSlice> own;
  std::vector<std::shared_ptr<const kube::ResourceSlice>> others;
  PluginTraces other_drivers;
  // DRAConsumableCapacity. It is found out only if cores are to be offered as claims, or devices shared.
  FeatureGate consumable_capacity = FeatureGate::kUnknown;

  // Whether no other driver can have been overlooked.
  bool complete() const { return state == kube::SyncState::kSynced || state == kube::SyncState::kMissing; }
};

// Watches this node's ResourceSlices, of every driver, from the first Refresh on.
class SliceWatcher {
 public:
  SliceWatcher(kube::Client& client, std::string node_name, const Wakeup& changed)
      : client_(client), node_name_(std::move(node_name)), changed_(changed) {}

  NodeSlices Refresh(const Config& config);
  Deadline deadline() const { return detect_again_at_; }

 private:
  void DetectConsumableCapacity(const NodeSlices& view, bool keeps_trying);

  kube::Client& client_;
  const std::string node_name_;
  const Wakeup& changed_;
  std::optional<kube::Informer<kube::ResourceSlice>> slices_;
  FeatureGate consumable_capacity_ = FeatureGate::kUnknown;
  Deadline detect_again_at_;
};

}  // namespace assay::agent
