#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "extender/core/node_profile.h"

// The scheduling filters. Filter, prioritize, preempt, bind and `assay explain` all run the one list in filters.cc.
namespace assay::extender {

// A kind of FilterFailure.
struct FailureReason {
  // The `reason` label of metrics, and the word in the JSON of `assay explain`.
  std::string_view name;
  // What the user can do about it.
  std::string_view advice;
  // Whether preemption could help.
  bool resolvable = false;
};

// Something must be found out first, on every node alike.
inline constexpr FailureReason kWaiting = {"waiting", "create the RuntimeClass, or name another"};
// The node would do, but the pod is steered to better ones.
inline constexpr FailureReason kNotChosen = {"not_chosen", "nothing: the pod is on its way to another node"};

// Why a pod cannot go to a node.
class FilterFailure {
 public:
  // Makes the message safe for the scheduler, which uses it as a format string. The scheduler groups nodes by the
  // message and retries the pod when it changes, so it must have no node's name, time or free count.
  FilterFailure(const FailureReason& reason, std::string_view message);

  const FailureReason& reason() const { return *reason_; }
  const std::string& message() const { return message_; }

 private:
  const FailureReason* reason_;
  std::string message_;
};

// One pod, with the objects that it refers to looked up. Cache::PreFilter makes it.
struct CycleState {
  PodInfo pod;
  bool cache_synced = false;
  // The handler of the pod's RuntimeClass. Nothing if the pod has no class, or the class does not exist.
  std::optional<std::string> handler;
  // Whether a node that has not reported its handlers is taken to have this one.
  bool handler_is_usual = false;
};

// False for a pod that passes on every node.
bool AnyFilterApplies(const CycleState& state);
bool AnyFilterReadsLabel(std::string_view key);

// The first failure on nodes of this profile. No preemption could fix it.
std::optional<FilterFailure> RunFilters(const CycleState& state, const NodeProfile& node);

// For a node that passes RunFilters, but whose pods leave too few cores.
FilterFailure NoRoomFailure(const PodRequest& request);

}  // namespace assay::extender
