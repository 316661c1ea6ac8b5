#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/explain/resource_fit.h"
#include "extender/core/cache.h"
#include "extender/core/images/pod_platforms.h"

namespace assay::cli {

// Why a pod fits or does not, on each node, by kube-scheduler's filters and the extender's.
class Explanation {
 public:
  // kNotChecked: nothing that was checked speaks against the node, but something else may.
  enum class Fit { kNo, kNotChecked, kYes };
  struct Group {
    Fit fit = Fit::kNo;
    FitReason why;
    std::vector<std::string> nodes;
  };
  // A change to the pod that would get it past all that is checked.
  struct Remedy {
    std::string change;
    std::vector<std::string> nodes;
  };

  // `platforms` is null if the pod's images were not looked up.
  Explanation(const kube::Pod& pod, std::shared_ptr<const images::PodPlatforms> platforms);

  void Add(const kube::Node& node);
  void Add(const kube::Pod& other);
  void Add(const kube::RuntimeClass& runtime_class) { cache_.UpsertRuntimeClass(runtime_class); }
  void Add(const kube::DeviceClass& device_class) { resource_fit_.AddDeviceClass(device_class); }
  // Names something that the caller could not read, so that no node is said to fit.
  void AddUnchecked(std::string what) { unchecked_.insert(std::move(what)); }

  // What may rule out a node that passes every check.
  StringSet Unchecked() const;
  // The groups that fit first, then the largest.
  std::vector<Group> Groups() const;
  std::vector<Remedy> Remedies() const;

 private:
  std::optional<FitReason> CheckResources(const MilliResources& requests, const std::string& node) const;
  std::vector<std::string> NodesFitting(const kube::Pod& pod) const;

  const kube::Pod pod_;
  const extender::PodInfo info_;
  const std::shared_ptr<const images::PodPlatforms> platforms_;
  extender::NodeInterners node_interners_;
  extender::Cache cache_;
  ResourceFit resource_fit_;
  StringSet unchecked_;
  std::map<FitReason, std::vector<std::string>> ruled_out_;
  // The nodes that pass RunSchedulerFilters.
  std::vector<std::string> offered_;
  std::vector<extender::NodeId> offered_ids_;
  StringSet without_resource_;
};

}  // namespace assay::cli
