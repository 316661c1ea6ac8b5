#pragma once

#include <memory>
#include <string>
#include <vector>

#include "extender/core/interner.h"
#include "lib/kube/api/node.h"

namespace assay::extender {

// A StringMap whose entries are shared with other maps. Nodes have hundreds of labels, and differ in a few.
class SharedStringMap {
 public:
  struct Entry {
    std::string key;
    std::string value;

    size_t Hash() const { return std::hash<std::string>()(key) * 31 + std::hash<std::string>()(value); }
    bool operator==(const Entry&) const = default;
  };

  SharedStringMap() = default;
  SharedStringMap(const StringMap& map, Interner<Entry>& entries);

  // Null if there is no such key.
  const std::string* Find(std::string_view key) const;
  // For maps of one Interner.
  bool operator==(const SharedStringMap&) const = default;

 private:
  // In the order of their keys.
  std::vector<std::shared_ptr<const Entry>> entries_;
};

// What kube-scheduler's own filters read of a Node.
struct NodeTraits {
  SharedStringMap labels;
  SharedStringMap allocatable;
  kube::NodeSpec spec;

  bool operator==(const NodeTraits&) const = default;
};

}  // namespace assay::extender
