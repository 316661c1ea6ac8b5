#include "agent/nfd_controller/node_table.h"

#include "agent/inventory/node_inventory.h"
#include "agent/plan/cluster_inputs.h"

namespace assay::agent {
namespace {

// Of the features in all NodeFeatures together, by NodeFeature::Size().
constexpr size_t kMaxReportedBytes = 64 * kMiB;

// Groups cannot see labels, which are all that most such objects have.
std::optional<NodeFeature> ParseFeaturesForGroups(const Value& document) {
  NodeFeature object = ParseNodeFeatureObject(document);
  object.labels.clear();
  if (object.from_nfd_worker || (!object.error && object.features == Features())) return std::nullopt;
  return object;
}

std::optional<StringMap> ParseNamespaceLabels(const Value& document) { return kube::ParseObjectMeta(document).labels; }

bool HasAnswered(kube::SyncState state) {
  return state == kube::SyncState::kSynced || state == kube::SyncState::kMissing;
}

}  // namespace

template <class T>
kube::InformerOptions<T> NodeTable::WatchOptions(std::function<std::optional<T>(const Value&)> transform) {
  const auto on_change = [this] {
    stale_ = true;
    changed_.Raise();
  };
  const auto keep_if_equal = [](const std::shared_ptr<const T>& previous, T next) {
    return previous && *previous == next ? previous : std::make_shared<const T>(std::move(next));
  };
  return {.transform = std::move(transform), .on_change = on_change, .merge = keep_if_equal};
}

kube::InformerOptions<NodeFeature> NodeTable::NodeFeatureOptions() {
  kube::InformerOptions<NodeFeature> options = WatchOptions<NodeFeature>(ParseFeaturesForGroups);
  options.size_of = &NodeFeature::Size;
  options.max_bytes = kMaxReportedBytes;
  return options;
}

NodeTable::NodeTable(kube::Client& client, const NodeWatch& nodes, const Wakeup& changed)
    : client_(client),
      nodes_(nodes),
      changed_(changed),
      inventories_(client, NodeInventories(),
                   WatchOptions<PackedInventory>([this](const Value& object) { return PackInventory(object, pool_); })),
      node_features_(client, AllNodeFeatures(), NodeFeatureOptions()) {}

void NodeTable::Refresh() {
  const std::shared_ptr<const StringMap> nodes = nodes_.Get();
  if (!nodes || (!stale_ && nodes == refreshed_with_)) return;
  stale_ = false;
  refreshed_with_ = nodes;
  const auto inventories = inventories_.Get();
  const auto reports = node_features_.Get();
  synced_ = synced_ || (HasAnswered(inventories.state) && HasAnswered(reports.state));
  if (!synced_) return;

  ReportsByNode reports_by_node = GroupByNode(reports);
  DropDeletedNodes(*nodes);
  for (const auto& [name, uid] : *nodes) {
    NodeFacts facts{.replaces_another = nodes_.DeletedAt(name).has_value(),
                    .reported = std::move(reports_by_node[name]),
                    .may_lack_reports = !reports.skipped.empty() || reports.skipped_unnamed};
    const auto inventory = inventories.objects.find(name);
    if (inventory != inventories.objects.end()) {
      const std::string& owner = inventory->second->node_uid;
      if (owner.empty() || owner == uid) {
        facts.inventory = inventory->second;
      } else {
        facts.replaces_another = true;
      }
    }
    Put(name, uid, std::move(facts));
  }
}

NodeTable::ReportsByNode NodeTable::GroupByNode(const kube::Informer<NodeFeature>::Snapshot& reports) {
  if (!namespaces_ && !reports.objects.empty()) {
    namespaces_.emplace(client_, kube::Namespaces().MetadataOnly(), WatchOptions<StringMap>(ParseNamespaceLabels));
  }
  ReportsByNode by_node;
  for (const auto& [key, object] : reports.objects) {
    by_node[object->node].push_back({object, namespaces_->Find(object->namespace_name)});
  }
  return by_node;
}

void NodeTable::DropDeletedNodes(const StringMap& nodes) {
  for (auto entry = slots_by_name_.begin(); entry != slots_by_name_.end();) {
    if (nodes.contains(entry->first)) {
      ++entry;
      continue;
    }
    const size_t index = entry->second;
    slots_by_version_.erase(slots_[index].version);
    slots_[index] = {};
    free_slots_.push_back(index);
    entry = slots_by_name_.erase(entry);
    ++version_;
  }
}

void NodeTable::Put(const std::string& name, const std::string& uid, NodeFacts facts) {
  const auto [entry, is_new] = slots_by_name_.try_emplace(name, slots_.size());
  if (is_new && free_slots_.empty()) {
    slots_.emplace_back();
  } else if (is_new) {
    entry->second = free_slots_.back();
    free_slots_.pop_back();
  }
  Slot& slot = slots_[entry->second];
  if (slot.uid == uid && slot.facts == facts) return;
  slots_by_version_.erase(slot.version);
  slot = {uid, std::move(facts), ++version_};
  slots_by_version_[slot.version] = entry->second;
}

}  // namespace assay::agent
