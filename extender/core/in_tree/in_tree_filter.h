#pragma once

#include "extender/core/in_tree/node_requests.h"
#include "extender/core/node_profile.h"

namespace assay::extender {

// Predicts kube-scheduler's own filters for one pod, on a node that the scheduler has not offered: cordons, taints,
// the node selector, node affinity and resources. It knows nothing of volumes, claims, ports or other pods' affinity.
class InTreeFilter {
 public:
  // `offered` has passed the scheduler's filters. So what the pod requests and that node lacks is a resource that the
  // scheduler ignores, or that a DeviceClass stands for.
  InTreeFilter(const kube::Pod& pod, const NodeTraits& offered);

  bool Passes(const NodeReport& node, const NodeRequests& requests) const;
  // Of the pod's constraints, roughly. The memory that this holds and the time of Passes grow with it.
  size_t bytes() const { return bytes_; }

 private:
  bool HasRoom(const NodeReport& node, const NodeRequests& requests) const;

  // Only the parts that RunSchedulerFilters reads.
  kube::PodSpec spec_;
  StringSet label_keys_;
  MilliResources requests_;
  size_t bytes_ = 0;
};

}  // namespace assay::extender
