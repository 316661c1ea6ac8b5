#pragma once

#include <map>
#include <optional>
#include <string>

#include "extender/core/in_tree/pod_requests.h"
#include "extender/core/in_tree/scheduler_filters.h"
#include "lib/kube/api/small_kinds.h"

namespace assay::cli {

using extender::FitReason;
using extender::MilliResources;
using extender::PodRequests;

// kube-scheduler's NodeResourcesFit, for one pod: what each node can allocate, less what other pods request there.
class ResourceFit {
 public:
  explicit ResourceFit(const kube::Pod& pod) : uid_(pod.uid), priority_(pod.spec.priority) {}

  void AddNode(const kube::Node& node);
  // Counts a pod that is bound, or is nominated and has no lower priority.
  void AddPod(const kube::Pod& other);
  void AddDeviceClass(const kube::DeviceClass& device_class);

  std::optional<FitReason> Check(const MilliResources& requests, const std::string& node) const;
  // The requested resources that the node lacks and a DeviceClass stands for. DRA decides those, so Check does not.
  StringSet LeftToDra(const MilliResources& requests, const std::string& node) const;

 private:
  struct NodeResources {
    MilliResources allocatable;
    MilliResources requested;
  };

  std::string uid_;
  int64_t priority_;
  std::map<std::string, NodeResources> nodes_;
  StringSet device_class_resources_;
};

}  // namespace assay::cli
