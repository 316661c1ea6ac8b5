#include "extender/view/image_lookup/ready_pods.h"

#include "extender/core/images/pod_images.h"

namespace assay::images {
namespace {

size_t HashOfUid(const kube::Pod& pod) { return std::hash<std::string>()(pod.uid); }

// A digest decides, whatever tag stands beside it.
std::string IdentityOf(const oci::Reference& image) { return image.name() + " " + image.target(); }

}  // namespace

std::optional<StringSet> ReadyPods::ArchitecturesOf(const oci::Reference& image) {
  const MutexLock lock(mutex_);
  if (!pod_reflector_) {
    // A pod counts only if its node is known, so the nodes are listed first.
    const kube::SyncState nodes = nodes_.state();
    if (nodes == kube::SyncState::kStarting) return std::nullopt;
    if (nodes != kube::SyncState::kSynced) return StringSet();
    pod_reflector_.emplace(client_, kube::Pods(), static_cast<Sink&>(*this));
  }
  if (!first_list_over_) return std::nullopt;
  const std::string identity = IdentityOf(image);
  StringSet architectures;
  for (auto next = counts_.lower_bound({identity, ""}); next != counts_.end(); ++next) {
    if (next->first.first != identity) break;
    architectures.insert(next->first.second);
  }
  return architectures;
}

void ReadyPods::BeginList() {
  const MutexLock lock(mutex_);
  ++pod_list_;
}

void ReadyPods::EndList() {
  const MutexLock lock(mutex_);
  std::vector<size_t> gone;
  for (const auto& [key, entry] : pods_) {
    if (entry.pod_list != pod_list_) gone.push_back(key);
  }
  for (const size_t key : gone) Erase(key);
  first_list_over_ = true;
}

void ReadyPods::ListFailed(const Error& /*error*/) {
  const MutexLock lock(mutex_);
  first_list_over_ = true;
}

void ReadyPods::Upsert(const kube::Pod& pod, bool /*in_list*/) {
  const MutexLock lock(mutex_);
  Erase(HashOfUid(pod));
  const std::string architecture = nodes_.ArchitectureOf(pod.spec.node_name);
  if (!pod.ready() || architecture.empty()) return;
  PodEntry& entry = pods_[HashOfUid(pod)];
  entry.pod_list = pod_list_;
  for (const ContainerImage& image : ToPodImages(pod).images) {
    const auto reference = oci::ParseReference(image.name);
    if (!reference) continue;
    const auto count = counts_.try_emplace({IdentityOf(*reference), architecture}).first;
    ++count->second;
    entry.containers.push_back(count);
  }
}

void ReadyPods::Delete(const kube::Pod& pod) {
  const MutexLock lock(mutex_);
  Erase(HashOfUid(pod));
}

void ReadyPods::Erase(size_t key) {
  const auto found = pods_.find(key);
  if (found == pods_.end()) return;
  for (const Counts::iterator& count : found->second.containers) {
    --count->second;
    if (count->second == 0) counts_.erase(count);
  }
  pods_.erase(found);
}

}  // namespace assay::images
