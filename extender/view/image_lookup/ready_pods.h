#pragma once

#include <map>
#include <optional>
#include <unordered_map>

#include "extender/view/node_labels.h"
#include "lib/kube/api/pod.h"
#include "lib/kube/store.h"
#include "lib/oci/reference.h"

namespace assay::images {

// The architectures on which ready pods run each image. The watch of pods begins at the first question, so
// a cluster whose images can all be read never pays for it. Usable from any thread.
class ReadyPods final : private kube::Store<kube::Pod> {
 public:
  ReadyPods(kube::Client& client, const extender::NodeLabels& nodes)
      : Store(kube::ParsePod), client_(client), nodes_(nodes) {}

  // Nothing until the first lists have ended or failed; ask again.
  std::optional<StringSet> ArchitecturesOf(const oci::Reference& image);

 private:
  // By image and architecture, the number of containers.
  using Counts = std::map<std::pair<std::string, std::string>, int>;
  struct PodEntry {
    std::vector<Counts::iterator> containers;
    uint32_t pod_list = 0;
  };

  void BeginList() override;
  void EndList() override;
  void ListFailed(const Error& error) override;
  void Upsert(const kube::Pod& pod, bool in_list) override;
  void Delete(const kube::Pod& pod) override;
  void Erase(size_t key) ASSAY_REQUIRES(mutex_);

  kube::Client& client_;
  const extender::NodeLabels& nodes_;
  Mutex mutex_;
  bool first_list_over_ ASSAY_GUARDED_BY(mutex_) = false;
  uint32_t pod_list_ ASSAY_GUARDED_BY(mutex_) = 0;
  Counts counts_ ASSAY_GUARDED_BY(mutex_);
  // By a hash of the UID, which takes a fraction of its memory.
  std::unordered_map<size_t, PodEntry> pods_ ASSAY_GUARDED_BY(mutex_);
  std::optional<kube::Reflector> pod_reflector_ ASSAY_GUARDED_BY(mutex_);
};

}  // namespace assay::images
