#include "cli/fleet/node_groups.h"

#include <algorithm>

#include "cli/cluster.h"

namespace assay::cli {

void NodeGroups::Add(std::string text, const std::string& node) {
  std::vector<std::string>& nodes = nodes_by_text_[std::move(text)];
  if (nodes.empty() || nodes.back() != node) nodes.push_back(node);
}

std::vector<NodeGroups::Group> NodeGroups::Take() {
  std::vector<Group> groups;
  while (!nodes_by_text_.empty()) {
    auto entry = nodes_by_text_.extract(nodes_by_text_.begin());
    groups.push_back({std::move(entry.key()), std::move(entry.mapped())});
  }
  std::ranges::stable_sort(groups, [](const Group& a, const Group& b) {
    return a.nodes.size() != b.nodes.size() ? a.nodes.size() > b.nodes.size() : a.nodes.front() < b.nodes.front();
  });
  return groups;
}

StringMap TextsByNode(const std::vector<NodeGroups::Group>& groups) {
  StringMap texts;
  for (const auto& [text, nodes] : groups) {
    for (const std::string& node : nodes) texts[node] = text;
  }
  return texts;
}

std::string DescribeNodes(const std::vector<std::string>& nodes) {
  constexpr size_t kShown = 5;
  return nodes.size() == 1 ? nodes.front() : fmt::format("{} nodes ({})", nodes.size(), SomeOf(nodes, kShown));
}

}  // namespace assay::cli
