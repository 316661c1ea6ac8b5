#pragma once

#include <optional>
#include <string>

#include "lib/kube/api/pod.h"

namespace assay::extender {

// Why a pod fits on some nodes, or does not.
struct FitReason {
  // A word for programs.
  std::string reason;
  std::string message;
  std::string advice;

  std::strong_ordering operator<=>(const FitReason&) const = default;
};

// kube-scheduler's filters that need only the pod and the node: NodeUnschedulable, TaintToleration and NodeAffinity.
std::optional<FitReason> RunSchedulerFilters(const kube::PodSpec& pod, const kube::Node& node);

}  // namespace assay::extender
