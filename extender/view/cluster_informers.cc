#include "extender/view/cluster_informers.h"

namespace assay::extender {

ClusterInformers::ClusterInformers(kube::Client& client, ClusterView& view)
    : view_(view),
      nodes_(client, kube::Nodes(), NodeHandlers()),
      runtime_classes_(client, kube::RuntimeClasses(), RuntimeClassHandlers()),
      claims_(client, kube::ResourceClaims(), ClaimHandlers()),
      budgets_(client, kube::PodDisruptionBudgets(), BudgetHandlers()) {}

kube::InformerOptions<NodeReport> ClusterInformers::NodeHandlers() {
  kube::InformerOptions<NodeReport> options;
  options.transform = [this](const Value& object) { return ToNodeReport(kube::ParseNode(object), node_interners_); };
  options.on_upsert = [this](const auto& node) { view_.UpdateCache([&](Cache& cache) { cache.UpsertNode(node); }); };
  options.on_delete = [this](const auto& node) {
    view_.UpdateCache([&](Cache& cache) { cache.RemoveNode(node->name); });
  };
  // This comes after the handlers above have had a whole list.
  options.on_change = [this] {
    if (nodes_.state() == kube::SyncState::kSynced) view_.MarkSynced(SyncedResource::kNodes);
  };
  return options;
}

kube::InformerOptions<kube::RuntimeClass> ClusterInformers::RuntimeClassHandlers() {
  kube::InformerOptions<kube::RuntimeClass> options{.transform = kube::ParseRuntimeClass};
  options.on_upsert = [this](const auto& object) { view_.UpsertRuntimeClass(*object); };
  options.on_delete = [this](const auto& object) {
    view_.UpdateCache([&](Cache& cache) { cache.RemoveRuntimeClass(object->name); });
  };
  options.on_change = [this] {
    if (runtime_classes_.state() == kube::SyncState::kSynced) view_.MarkSynced(SyncedResource::kRuntimeClasses);
  };
  return options;
}

kube::InformerOptions<ClusterInformers::DeviceClaim> ClusterInformers::ClaimHandlers() {
  kube::InformerOptions<DeviceClaim> options;
  options.transform = [](const Value& object) -> std::optional<DeviceClaim> {
    const kube::ResourceClaim claim = kube::ParseResourceClaim(object);
    const DeviceKinds kinds = KindsOfClaim(claim);
    if (kinds.none()) return std::nullopt;
    return DeviceClaim{claim.key(), kinds};
  };
  options.on_upsert = [this](const auto& claim) {
    view_.UpdateCache([&](Cache& cache) { cache.UpsertClaim(claim->key, claim->kinds); });
  };
  options.on_delete = [this](const auto& claim) {
    view_.UpdateCache([&](Cache& cache) { cache.RemoveClaim(claim->key); });
  };
  return options;
}

kube::InformerOptions<kube::PodDisruptionBudget> ClusterInformers::BudgetHandlers() {
  kube::InformerOptions<kube::PodDisruptionBudget> options{.transform = kube::ParsePodDisruptionBudget};
  options.on_upsert = [this](const auto& budget) {
    view_.UpdateCache([&](Cache& cache) { cache.UpsertDisruptionBudget(budget); });
  };
  options.on_delete = [this](const auto& budget) {
    view_.UpdateCache([&](Cache& cache) { cache.RemoveDisruptionBudget(budget->key()); });
  };
  return options;
}

}  // namespace assay::extender
