#pragma once

#include <deque>
#include <set>
#include <string>
#include <vector>

#include "extender/core/node_summary.h"
#include "extender/view/interner.h"
#include "extender/view/name_index.h"

namespace assay::extender {

// Each node's account, and its summary kept current. A node that is not known reads as one without assay.
class NodeTable {
 public:
  NodeTable();

  const NameIndex& index() const { return index_; }
  const NodeSummary& operator[](NodeId id) const { return summaries_[id]; }
  // The node `ids[index]`, for a loop over all of them: those that come next are fetched from memory meanwhile.
  const NodeSummary& Visit(std::span<const NodeId> ids, size_t index) const {
    constexpr size_t kAhead = 8;
    if (index + kAhead < ids.size()) {
      const NodeSummary& later = summaries_[ids[index + kAhead]];
      __builtin_prefetch(&later);
      __builtin_prefetch(&later.unspoken);
      __builtin_prefetch(&later.contested);
    }
    return summaries_[ids[index]];
  }
  // Nodes that exist.
  size_t size() const { return existing_; }

  void Put(NodeFacts facts);
  void Erase(std::string_view name);
  // The end of a list erases the nodes that were not put since its beginning.
  void BeginList() { ++listing_; }
  void EndList();

  // A pod is a node's tenant once as a nominee, and once otherwise. The node need not exist yet.
  NodeId Admit(std::string_view node, Tenant tenant);
  void Dismiss(NodeId id, PodKey pod, bool nominee);
  // Stops counting what the node's report says of the pod.
  void End(NodeId id, PodKey pod);

  // The nodes that may take a pod now that they refused at the last call.
  std::set<NodeId> TakeImproved() { return std::exchange(improved_, {}); }

 private:
  struct Entry {
    std::string name;
    NodeSummary::Detail detail;
    bool exists = false;
    uint32_t listing = 0;
  };

  NodeId Ensure(std::string_view name);
  void Refresh(NodeId id, bool improved = false);

  Interner<Machine> machines_;
  const std::shared_ptr<const Machine> unknown_ = machines_.Intern({});
  NameIndex index_;
  // Summaries point into these, which a deque never moves.
  std::deque<Entry> entries_;
  std::vector<NodeSummary> summaries_;
  std::vector<NodeId> spare_;
  size_t existing_ = 0;
  uint32_t listing_ = 0;
  std::set<NodeId> improved_;
};

}  // namespace assay::extender
