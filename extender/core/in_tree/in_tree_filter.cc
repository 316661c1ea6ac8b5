#include "extender/core/in_tree/in_tree_filter.h"

#include <algorithm>
#include <utility>

#include "extender/core/in_tree/scheduler_filters.h"
#include "lib/base/quantity.h"

namespace assay::extender {

InTreeFilter::InTreeFilter(const kube::Pod& pod, const NodeTraits& offered) : requests_(PodRequests(pod)) {
  std::erase_if(requests_, [&offered](const auto& request) {
    return request.second == 0 || offered.allocatable.Find(request.first) == nullptr;
  });
  spec_.tolerations = pod.spec.tolerations;
  spec_.node_selector = pod.spec.node_selector;
  spec_.affinity.node_affinity.required = pod.spec.affinity.node_affinity.required;

  const auto count = [this](const auto&... texts) { bytes_ += ((sizeof(std::string) + texts.size()) + ...); };
  for (const kube::Toleration& each : spec_.tolerations) count(each.key, each.value, each.effect);
  for (const auto& [key, value] : spec_.node_selector) {
    label_keys_.insert(key);
    count(key, value);
  }
  for (const kube::NodeSelectorTerm& term : spec_.affinity.node_affinity.required) {
    bytes_ += sizeof term;
    for (const auto* requirements : {&term.match_expressions, &term.match_fields}) {
      for (const kube::Requirement& requirement : *requirements) {
        label_keys_.insert(requirement.key);
        count(requirement.key);
        std::ranges::for_each(requirement.values, count);
      }
    }
  }
}

bool InTreeFilter::HasRoom(const NodeReport& node, const NodeRequests& requests) const {
  return std::ranges::all_of(requests_, [&](const auto& request) {
    const auto& [resource, amount] = request;
    const std::string* quantity = node.traits.allocatable.Find(resource);
    const int64_t allocatable = quantity == nullptr ? 0 : ParseMilliQuantity(*quantity).value_or(INT64_MAX);
    return amount <= allocatable && std::cmp_less_equal(requests.Requested(node.name, resource), allocatable - amount);
  });
}

bool InTreeFilter::Passes(const NodeReport& node, const NodeRequests& requests) const {
  kube::Node object{{.name = node.name}, node.traits.spec};
  for (const std::string& key : label_keys_) {
    if (const std::string* value = node.traits.labels.Find(key)) object.labels.emplace(key, *value);
  }
  return !RunSchedulerFilters(spec_, object) && HasRoom(node, requests);
}

}  // namespace assay::extender
