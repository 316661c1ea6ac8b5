#pragma once

#include <memory_resource>
#include <unordered_map>

#include "extender/core/in_tree/pod_requests.h"
#include "extender/core/interner.h"
#include "extender/core/pod_info.h"

namespace assay::extender {

// What the pods on each node request in all, with or without cores.
class NodeRequests {
 public:
  // `node` is empty for a pod that is not bound. EndPodList removes the pods that were not upserted since BeginPodList.
  void UpsertPod(PodKey pod, const std::string& node, const MilliResources& requests);
  void RemovePod(PodKey pod);
  void BeginPodList() { ++pod_list_; }
  void EndPodList();

  // Counts an unbound pod on a node, or with an empty name on none. The pod may be upserted later.
  void Nominate(PodKey pod, const std::string& node);

  // In thousandths.
  uint64_t Requested(const std::string& node, std::string_view resource) const;

 private:
  // Replicas share one.
  struct Amounts {
    MilliResources requests;

    size_t Hash() const;
    bool operator==(const Amounts&) const = default;
  };
  struct Totals {
    // Unsigned, so that taking an amount away undoes adding it even after an overflow.
    std::map<std::string, uint64_t, std::less<>> requested;
    size_t pods = 0;
  };
  using TotalsByNode = std::unordered_map<std::string, Totals>;
  struct PodEntry {
    // Null until the pod is upserted.
    std::shared_ptr<const Amounts> amounts;
    TotalsByNode::value_type* node = nullptr;
    uint32_t pod_list = 0;
    bool bound = false;
  };

  void Count(PodEntry& pod, const std::string& node);
  void Uncount(PodEntry& pod);

  Interner<Amounts> amounts_;
  TotalsByNode nodes_;
  // With malloc's overhead, the entries of 150,000 pods would take a third more.
  std::pmr::unsynchronized_pool_resource pod_memory_;
  std::pmr::unordered_map<PodKey, PodEntry> pods_{&pod_memory_};
  uint32_t pod_list_ = 0;
};

}  // namespace assay::extender
