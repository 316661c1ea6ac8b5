#pragma once

#include <map>
#include <string>
#include <vector>

#include "lib/base/text.h"

namespace assay::cli {

// Nodes by some text that they have in common, so that it is said once.
class NodeGroups {
 public:
  struct Group {
    std::string text;
    std::vector<std::string> nodes;
  };

  void Add(std::string text, const std::string& node);
  bool empty() const { return nodes_by_text_.empty(); }
  // The largest first.
  std::vector<Group> Take();

 private:
  std::map<std::string, std::vector<std::string>> nodes_by_text_;
};

// For each node, the text of its group.
StringMap TextsByNode(const std::vector<NodeGroups::Group>& groups);

// "a", or "12 nodes (a, b, c, d, e and 7 more)"
std::string DescribeNodes(const std::vector<std::string>& nodes);

}  // namespace assay::cli
