#include "cli/explain/resource_fit.h"

#include <fmt/core.h>

#include <vector>

namespace assay::cli {

using extender::AddResources;
using extender::AmountIn;
using extender::ToMilliResources;

void ResourceFit::AddNode(const kube::Node& node) {
  nodes_[node.name].allocatable = ToMilliResources(node.status.allocatable);
}

void ResourceFit::AddPod(const kube::Pod& other) {
  if (other.finished() || other.uid == uid_) return;
  std::string node = other.spec.node_name;
  if (node.empty() && other.spec.priority >= priority_) node = other.status.nominated_node_name;
  if (!node.empty()) AddResources(nodes_[node].requested, PodRequests(other));
}

void ResourceFit::AddDeviceClass(const kube::DeviceClass& device_class) {
  device_class_resources_.insert("deviceclass.resource.kubernetes.io/" + device_class.name);
  device_class_resources_.insert(device_class.extended_resource_name);
}

StringSet ResourceFit::LeftToDra(const MilliResources& requests, const std::string& node) const {
  StringSet names;
  for (const auto& [name, amount] : requests) {
    if (amount > 0 && device_class_resources_.contains(name) && AmountIn(nodes_.at(node).allocatable, name) == 0) {
      names.insert(name);
    }
  }
  return names;
}

std::optional<FitReason> ResourceFit::Check(const MilliResources& requests, const std::string& node) const {
  const NodeResources& resources = nodes_.at(node);
  const StringSet left_to_dra = LeftToDra(requests, node);
  std::vector<std::string> never_enough;
  std::vector<std::string> taken;
  for (const auto& [name, amount] : requests) {
    if (amount == 0 || left_to_dra.contains(name)) continue;
    const int64_t allocatable = AmountIn(resources.allocatable, name);
    if (amount > allocatable) {
      never_enough.push_back(name);
    } else if (amount > allocatable - AmountIn(resources.requested, name)) {
      taken.push_back(name);
    }
  }
  if (!never_enough.empty()) {
    return FitReason{"insufficient_allocatable",
                     fmt::format("node(s) had insufficient {} even with no other pod", Join(never_enough, ", ")),
                     "request less, or add nodes that have enough"};
  }
  if (taken.empty()) return std::nullopt;
  return FitReason{"insufficient_free",
                   fmt::format("node(s) had insufficient {} beside their other pods", Join(taken, ", ")),
                   "request less, wait for pods to end, or add nodes"};
}

}  // namespace assay::cli
