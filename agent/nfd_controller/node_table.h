#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/nfd_controller/node_facts.h"
#include "agent/nfd_controller/node_watch.h"
#include "lib/kube/informer.h"

namespace assay::agent {

// The facts of every Node, from watches of the inventories and the NodeFeatures. Each node has a numbered slot, so that
// a group needs a byte for it, and a version, so that a group looks only at what has changed. For one thread.
class NodeTable {
 public:
  struct Slot {
    std::string uid;
    NodeFacts facts;
    uint64_t version = 0;
  };

  NodeTable(kube::Client& client, const NodeWatch& nodes, const Wakeup& changed);

  // Takes in what the watches have seen.
  void Refresh();

  // Whether every watch has had its first list.
  bool synced() const { return synced_; }
  bool has_inventory_crd() const { return inventories_.state() != kube::SyncState::kMissing; }
  // Goes up when a node comes, changes or goes.
  uint64_t version() const { return version_; }
  // Those in neither map below are free.
  const std::vector<Slot>& slots() const { return slots_; }
  const std::map<std::string, size_t>& slots_by_name() const { return slots_by_name_; }
  const std::map<uint64_t, size_t>& slots_by_version() const { return slots_by_version_; }

 private:
  using ReportsByNode = std::map<std::string, std::vector<ReportedFeatures>>;

  template <class T>
  kube::InformerOptions<T> WatchOptions(std::function<std::optional<T>(const Value&)> transform);
  kube::InformerOptions<NodeFeature> NodeFeatureOptions();
  ReportsByNode GroupByNode(const kube::Informer<NodeFeature>::Snapshot& reports);
  void DropDeletedNodes(const StringMap& nodes);
  void Put(const std::string& name, const std::string& uid, NodeFacts facts);

  kube::Client& client_;
  const NodeWatch& nodes_;
  const Wakeup& changed_;
  std::atomic<bool> stale_ = true;
  std::shared_ptr<const StringMap> refreshed_with_;
  bool synced_ = false;
  uint64_t version_ = 0;
  std::vector<Slot> slots_;
  std::vector<size_t> free_slots_;
  std::map<std::string, size_t> slots_by_name_;
  std::map<uint64_t, size_t> slots_by_version_;
  // For the thread of `inventories_`.
  SectionPool pool_;
  kube::Informer<PackedInventory> inventories_;
  kube::Informer<NodeFeature> node_features_;
  // From the first NodeFeature that has features, since a node's settings may select those by their namespace's labels.
  std::optional<kube::Informer<StringMap>> namespaces_;
};

}  // namespace assay::agent
