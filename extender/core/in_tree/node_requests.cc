#include "extender/core/in_tree/node_requests.h"

#include <vector>

namespace assay::extender {

size_t NodeRequests::Amounts::Hash() const {
  size_t hash = 0;
  for (const auto& [name, amount] : requests) hash = hash * 1'000'003 + std::hash<std::string>()(name) + amount;
  return hash;
}

void NodeRequests::Count(PodEntry& pod, const std::string& node) {
  if (node.empty()) return;
  pod.node = &*nodes_.try_emplace(node).first;
  Totals& totals = pod.node->second;
  ++totals.pods;
  if (!pod.amounts) return;
  for (const auto& [name, amount] : pod.amounts->requests) totals.requested[name] += amount;
}

void NodeRequests::Uncount(PodEntry& pod) {
  if (pod.node == nullptr) return;
  Totals& totals = pod.node->second;
  if (pod.amounts) {
    for (const auto& [name, amount] : pod.amounts->requests) totals.requested[name] -= amount;
  }
  if (--totals.pods == 0) nodes_.erase(nodes_.find(pod.node->first));
  pod.node = nullptr;
}

void NodeRequests::UpsertPod(PodKey pod, const std::string& node, const MilliResources& requests) {
  PodEntry& entry = pods_[pod];
  const std::string counted_on = node.empty() && entry.node != nullptr ? entry.node->first : node;
  Uncount(entry);
  entry = {.amounts = amounts_.Intern({requests}), .pod_list = pod_list_, .bound = !node.empty()};
  Count(entry, counted_on);
}

void NodeRequests::RemovePod(PodKey pod) {
  const auto found = pods_.find(pod);
  if (found == pods_.end()) return;
  Uncount(found->second);
  pods_.erase(found);
}

void NodeRequests::EndPodList() {
  std::vector<PodKey> gone;
  for (const auto& [pod, entry] : pods_) {
    if (entry.pod_list != pod_list_) gone.push_back(pod);
  }
  for (const PodKey pod : gone) RemovePod(pod);
}

void NodeRequests::Nominate(PodKey pod, const std::string& node) {
  PodEntry& entry = pods_.try_emplace(pod, PodEntry{.pod_list = pod_list_}).first->second;
  if (entry.bound) return;
  Uncount(entry);
  Count(entry, node);
  if (node.empty() && !entry.amounts) pods_.erase(pod);
}

uint64_t NodeRequests::Requested(const std::string& node, std::string_view resource) const {
  const auto totals = nodes_.find(node);
  if (totals == nodes_.end()) return 0;
  const auto amount = totals->second.requested.find(resource);
  return amount == totals->second.requested.end() ? 0 : amount->second;
}

}  // namespace assay::extender
