#include "extender/view/node_labels.h"

#include <algorithm>
#include <bit>

#include "allocator/cores/latch.h"
#include "lib/base/file.h"
#include "names/keys.h"

namespace assay::extender {
namespace {

// Keys and values in a pod's selector and affinity. Each may be tried on every node while other reviews wait.
constexpr size_t kMaxSelectorSize = 256;

size_t PageBytesOfNode(const StringMap& labels) {
  const size_t bytes = ParseInteger<uint16_t>(kube::ValueOf(labels, kPageSizeLabel)).value_or(0) * kKiB;
  if (bytes > 0) return std::bit_ceil(std::clamp(bytes, kMinPageBytes, kMaxPageBytes));
  // These have one page size. On the others the kernel is built for one of several.
  const std::string& architecture = kube::ValueOf(labels, kube::kArchLabel);
  return architecture == "amd64" || architecture == "s390x" ? kMinPageBytes : kMaxPageBytes;
}

// The label keys that the pod selects nodes by. Nothing beyond kMaxSelectorSize.
std::optional<StringSet> SelectedKeys(const kube::PodSpec& pod) {
  StringSet keys;
  size_t size = pod.node_selector.size() + pod.affinity.node_affinity.required.size();
  for (const auto& [key, value] : pod.node_selector) keys.insert(key);
  for (const kube::NodeSelectorTerm& term : pod.affinity.node_affinity.required) {
    for (const kube::Requirement& requirement : term.match_expressions) {
      keys.insert(requirement.key);
      size += 1 + requirement.values.size();
    }
    for (const kube::Requirement& requirement : term.match_fields) size += 1 + requirement.values.size();
  }
  if (size > kMaxSelectorSize) return std::nullopt;
  return keys;
}

bool PodSelects(const kube::PodSpec& pod, const kube::ObjectMeta& node) {
  const std::vector<kube::NodeSelectorTerm>& terms = pod.affinity.node_affinity.required;
  const auto matches = [&node](const kube::NodeSelectorTerm& term) { return term.Matches(node); };
  return std::ranges::includes(node.labels, pod.node_selector) &&
         (terms.empty() || std::ranges::any_of(terms, matches));
}

}  // namespace

kube::SyncState NodeLabels::state() const {
  const MutexLock lock(mutex_);
  return state_;
}

std::string NodeLabels::ArchitectureOf(const std::string& node) const {
  const MutexLock lock(mutex_);
  const auto found = nodes_.find(node);
  return found == nodes_.end() ? "" : found->second.platform->first.architecture;
}

std::optional<std::vector<oci::NodePlatform>> NodeLabels::Platforms() const {
  const MutexLock lock(mutex_);
  if (state_ != kube::SyncState::kSynced) return std::nullopt;
  std::vector<oci::NodePlatform> platforms;
  for (const auto& [platform, count] : platforms_) {
    if (!platform.architecture.empty()) platforms.push_back(platform);
  }
  return platforms;
}

std::optional<size_t> NodeLabels::LargestPageBytes(const kube::PodSpec& pod) const {
  const std::optional<StringSet> keys = SelectedKeys(pod);
  const MutexLock lock(mutex_);
  if (!pod.node_name.empty()) {
    const auto found = nodes_.find(pod.node_name);
    return found == nodes_.end() ? std::nullopt : std::optional(found->second.page_bytes);
  }
  if (!keys || state_ != kube::SyncState::kSynced) return std::nullopt;
  size_t largest = 0;
  for (const auto& [name, node] : nodes_) {
    if (node.page_bytes > largest && PodSelects(pod, {.name = name, .labels = SomeLabels(node, *keys)})) {
      largest = node.page_bytes;
    }
  }
  return largest == 0 ? std::nullopt : std::optional(largest);
}

StringSet NodeLabels::OperatingSystemsFor(const kube::PodSpec& pod) const {
  const std::optional<StringSet> keys = SelectedKeys(pod);
  if (!keys) return {};
  const MutexLock lock(mutex_);
  StringSet systems;
  for (const auto& [name, node] : nodes_) {
    const std::string& os = node.platform->first.os;
    if (!systems.contains(os) && PodSelects(pod, {.name = name, .labels = SomeLabels(node, *keys)})) systems.insert(os);
  }
  return systems;
}

StringMap NodeLabels::SomeLabels(const Entry& node, const StringSet& keys) {
  const auto key_of = [](const LabelCounts::iterator& label) -> const std::string& { return label->first.first; };
  StringMap labels;
  for (const std::string& key : keys) {
    const auto found = std::ranges::lower_bound(node.labels, key, {}, key_of);
    if (found != node.labels.end() && key_of(*found) == key) labels.insert((*found)->first);
  }
  return labels;
}

void NodeLabels::BeginList() {
  const MutexLock lock(mutex_);
  ++node_list_;
}

void NodeLabels::EndList() {
  const MutexLock lock(mutex_);
  std::vector<std::string> gone;
  for (const auto& [name, node] : nodes_) {
    if (node.node_list != node_list_) gone.push_back(name);
  }
  for (const std::string& name : gone) Erase(name);
  state_ = kube::SyncState::kSynced;
}

void NodeLabels::ListFailed(const Error& /*error*/) {
  const MutexLock lock(mutex_);
  if (state_ == kube::SyncState::kStarting) state_ = kube::SyncState::kFailing;
}

void NodeLabels::Upsert(const kube::ObjectMeta& node, bool /*in_list*/) {
  const auto label = [&node](std::string_view key) { return kube::ValueOf(node.labels, key); };
  const std::string os = label(kube::kOsLabel);
  const oci::NodePlatform platform{os.empty() ? "linux" : os, label(kube::kArchLabel), label(kCpuVariantLabel)};
  const MutexLock lock(mutex_);
  Erase(node.name);
  Entry entry{.platform = platforms_.try_emplace(platform).first,
              .page_bytes = PageBytesOfNode(node.labels),
              .node_list = node_list_};
  ++entry.platform->second;
  entry.labels.reserve(node.labels.size());
  for (const auto& [key, value] : node.labels) {
    entry.labels.push_back(labels_.try_emplace({key, value}).first);
    ++entry.labels.back()->second;
  }
  nodes_.emplace(node.name, std::move(entry));
}

void NodeLabels::Delete(const kube::ObjectMeta& node) {
  const MutexLock lock(mutex_);
  Erase(node.name);
}

void NodeLabels::Erase(const std::string& name) {
  const auto found = nodes_.find(name);
  if (found == nodes_.end()) return;
  const auto release = [](auto& counts, const auto& position) {
    --position->second;
    if (position->second == 0) counts.erase(position);
  };
  for (const LabelCounts::iterator& label : found->second.labels) release(labels_, label);
  release(platforms_, found->second.platform);
  nodes_.erase(found);
}

}  // namespace assay::extender
