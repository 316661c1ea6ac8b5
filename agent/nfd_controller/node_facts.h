#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "labels/rules/node_feature.h"

// What the controller holds of each node. A part that changes is a new object, so comparing the pointers is enough.
namespace assay::agent {

// Of a NodeInventory, as it is stored.
struct PackedSection {
  std::string name;
  std::string packed;
};
using SharedSection = std::shared_ptr<const PackedSection>;

// Gives like machines one copy of each section that they have in common. For one thread.
class SectionPool {
 public:
  SharedSection Intern(const std::string& name, const std::string& packed);

 private:
  std::unordered_map<size_t, std::weak_ptr<const PackedSection>> by_hash_;
  size_t size_after_sweep_ = 0;
};

struct PackedInventory {
  // Of the Node that owns it. Empty if none does.
  std::string node_uid;
  // Those that some group could need. None if the inventory is corrupt or newer.
  std::vector<SharedSection> sections;

  bool operator==(const PackedInventory&) const = default;
};
PackedInventory PackInventory(const Value& object, SectionPool& pool);

struct ReportedFeatures {
  std::shared_ptr<const NodeFeature> object;
  // Null if they are not known.
  std::shared_ptr<const StringMap> namespace_labels;

  bool operator==(const ReportedFeatures&) const = default;
};

struct NodeFacts {
  // Null if the Node has none of its own.
  std::shared_ptr<const PackedInventory> inventory;
  // The Node has taken the name of an earlier one, whose memberships say nothing of it.
  bool replaces_another = false;
  std::vector<ReportedFeatures> reported;
  // Some NodeFeature, which may be this node's, is skipped for its size.
  bool may_lack_reports = false;

  bool operator==(const NodeFacts&) const = default;
};

}  // namespace assay::agent
