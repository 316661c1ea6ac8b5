#include "agent/nfd_controller/node_watch.h"

#include <utility>

namespace assay::agent {

NodeWatch::NodeWatch(kube::Client& client, const Wakeup& changed)
    : Store(kube::ParseObjectMeta), changed_(changed), reflector_(client, kube::Nodes().MetadataOnly(), *this) {}

std::shared_ptr<const StringMap> NodeWatch::Get() const {
  const MutexLock lock(mutex_);
  if (!snapshot_ && nodes_) snapshot_ = std::make_shared<const StringMap>(*nodes_);
  return snapshot_;
}

std::optional<SteadyClock::time_point> NodeWatch::DeletedAt(const std::string& name) const {
  const MutexLock lock(mutex_);
  const auto found = deleted_at_.find(name);
  return found == deleted_at_.end() ? std::nullopt : std::optional(found->second);
}

void NodeWatch::Upsert(const kube::ObjectMeta& node, bool in_list) {
  if (in_list) {
    listed_[node.name] = node.uid;
    return;
  }
  const MutexLock lock(mutex_);
  std::string& uid = (*nodes_)[node.name];
  if (uid == node.uid) return;
  uid = node.uid;
  Announce();
}

void NodeWatch::Delete(const kube::ObjectMeta& node) {
  const MutexLock lock(mutex_);
  nodes_->erase(node.name);
  const auto now = SteadyClock::now();
  std::erase_if(deleted_at_, [now](const auto& it) { return now - it.second > std::chrono::hours(1); });
  deleted_at_[node.name] = now;
  Announce();
}

void NodeWatch::EndList() {
  const MutexLock lock(mutex_);
  for (const auto& [name, uid] : nodes_.value_or(StringMap())) {
    if (!listed_.contains(name)) deleted_at_[name] = SteadyClock::now();
  }
  nodes_ = std::exchange(listed_, {});
  Announce();
}

void NodeWatch::Announce() {
  snapshot_.reset();
  changed_.Raise();
}

}  // namespace assay::agent
