#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/mutex.h"
#include "lib/kube/api/pod.h"
#include "lib/kube/informer_cache.h"
#include "lib/kube/store.h"
#include "lib/oci/platform.h"

namespace assay::extender {

// The labels of every node, for the webhook. A node has hundreds and shares nearly all of them with others, so each
// label is kept once. Give it to a Reflector of nodes. Usable from any thread.
class NodeLabels final : public kube::Store<kube::ObjectMeta> {
 public:
  NodeLabels() : Store(kube::ParseObjectMeta) {}

  kube::SyncState state() const;
  // Empty for an unknown node.
  std::string ArchitectureOf(const std::string& node) const;
  // The platform of each node that names its architecture, without repeats. Nothing until the nodes are listed.
  std::optional<std::vector<oci::NodePlatform>> Platforms() const;
  // Among the nodes that the pod's node name, selector and affinity allow. Nothing if there is no such node, or the pod
  // has too many requirements to try them all.
  std::optional<size_t> LargestPageBytes(const kube::PodSpec& pod) const;
  // The operating systems of the nodes that the pod's selector and affinity allow. None in those same cases.
  StringSet OperatingSystemsFor(const kube::PodSpec& pod) const;

  void BeginList() override;
  void EndList() override;
  void ListFailed(const Error& error) override;
  void Upsert(const kube::ObjectMeta& node, bool in_list) override;
  void Delete(const kube::ObjectMeta& node) override;

 private:
  // By key and value, how many nodes have the label.
  using LabelCounts = std::map<std::pair<std::string, std::string>, size_t>;
  using PlatformCounts = std::map<oci::NodePlatform, size_t>;
  struct Entry {
    // Sorted by key.
    std::vector<LabelCounts::iterator> labels;
    PlatformCounts::iterator platform;
    size_t page_bytes = 0;
    uint32_t node_list = 0;
  };

  static StringMap SomeLabels(const Entry& node, const StringSet& keys);
  void Erase(const std::string& name) ASSAY_REQUIRES(mutex_);

  mutable Mutex mutex_;
  kube::SyncState state_ ASSAY_GUARDED_BY(mutex_) = kube::SyncState::kStarting;
  uint32_t node_list_ ASSAY_GUARDED_BY(mutex_) = 0;
  LabelCounts labels_ ASSAY_GUARDED_BY(mutex_);
  PlatformCounts platforms_ ASSAY_GUARDED_BY(mutex_);
  std::map<std::string, Entry> nodes_ ASSAY_GUARDED_BY(mutex_);
};

}  // namespace assay::extender
