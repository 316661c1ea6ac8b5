#include "extender/view/cluster_view.h"

#include <thread>

namespace assay::extender {

void ClusterView::WithTable(Source source, const auto& use) {
  switch (source) {
    case Source::kNodes:
      return use(nodes_);
    case Source::kPods:
      return use(pods_);
    case Source::kRuntimeClasses:
      return use(catalog_.handlers);
    case Source::kClaims:
      return use(catalog_.claims);
    case Source::kBudgets:
      return use(catalog_.budgets);
  }
}

void ClusterView::BeginList(Source source) {
  const std::scoped_lock lock(mutex_);
  WithTable(source, [](auto& table) { table.BeginList(); });
}

void ClusterView::EndList(Source source) {
  const std::scoped_lock lock(mutex_);
  WithTable(source, [](auto& table) { table.EndList(); });
  const bool was_synced = Synced();
  listed_.set(static_cast<size_t>(source));
  if (!was_synced && Synced()) waiting_.CallAll();
}

// Objects are read before the lock is taken.
void ClusterView::Put(Source source, const Value& object) {
  if (source == Source::kNodes) {
    NodeFacts node = ReadNodeFacts(object);
    const std::scoped_lock lock(mutex_);
    nodes_.Put(std::move(node));
  } else if (source == Source::kPods) {
    const PodFacts pod = ReadPodFacts(object);
    const std::scoped_lock lock(mutex_);
    pods_.Put(pod);
    if (!pod.node.empty() || pod.finished) waiting_.Leave(pod.key);
  } else if (source == Source::kRuntimeClasses) {
    const std::scoped_lock lock(mutex_);
    catalog_.handlers.Put(object, object["handler"].text());
    if (Synced()) waiting_.CallClass(object["metadata"]["name"].text());
  } else if (source == Source::kClaims) {
    const DeviceKinds kinds = KindsOfClaim(object);
    const std::scoped_lock lock(mutex_);
    catalog_.claims.Put(object, kinds.any() ? std::optional(kinds) : std::nullopt);
  } else {
    std::optional<Budget> budget = ReadBudget(object);
    const std::scoped_lock lock(mutex_);
    catalog_.budgets.Put(object, std::move(budget));
  }
}

void ClusterView::Erase(Source source, const Value& object) {
  const PodFacts pod = source == Source::kPods ? ReadPodFacts(object) : PodFacts();
  const std::scoped_lock lock(mutex_);
  if (source == Source::kPods) {
    pods_.Erase(pod);
    waiting_.Leave(pod.key);
  }
  if (source == Source::kNodes) nodes_.Erase(object["metadata"]["name"].text());
  if (source == Source::kRuntimeClasses) catalog_.handlers.Put(object, std::nullopt);
  if (source == Source::kClaims) catalog_.claims.Put(object, std::nullopt);
  if (source == Source::kBudgets) catalog_.budgets.Put(object, std::nullopt);
}

bool ClusterView::synced() const {
  const std::scoped_lock lock(mutex_);
  return Synced();
}

ClusterView::Size ClusterView::size() const {
  const std::scoped_lock lock(mutex_);
  return {nodes_.size(), pods_.size(), waiting_.size()};
}

std::vector<PodName> ClusterView::TakeDue(Time now) {
  std::unique_lock lock(mutex_);
  pods_.Expire(now);
  waiting_.Expire(now);
  const std::set<NodeId> improved = nodes_.TakeImproved();
  for (std::optional<PodKey> next = 0; next && !improved.empty();) {
    next = waiting_.TryNext(*next, nodes_, improved);
    // Thousands may wait, and the scheduler's next call must not.
    lock.unlock();
    std::this_thread::yield();
    lock.lock();
  }
  return waiting_.TakeDue(nodes_);
}

}  // namespace assay::extender
