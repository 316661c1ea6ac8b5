#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "lib/base/mutex.h"
#include "lib/kube/store.h"

namespace assay::agent {

// Which Nodes exist. It raises `changed` only when one comes or goes, and not for the stream of their status updates.
// Usable from any thread.
class NodeWatch : private kube::Store<kube::ObjectMeta> {
 public:
  NodeWatch(kube::Client& client, const Wakeup& changed);

  // Each Node's UID by its name. Null until the first list has ended, and the same object until something changes.
  std::shared_ptr<const StringMap> Get() const ASSAY_EXCLUDES(mutex_);
  // When this watch saw a Node of that name go. It remembers that for an hour at least.
  std::optional<SteadyClock::time_point> DeletedAt(const std::string& name) const ASSAY_EXCLUDES(mutex_);

 private:
  void BeginList() override { listed_.clear(); }
  void Upsert(const kube::ObjectMeta& node, bool in_list) override ASSAY_EXCLUDES(mutex_);
  void Delete(const kube::ObjectMeta& node) override ASSAY_EXCLUDES(mutex_);
  void EndList() override ASSAY_EXCLUDES(mutex_);
  void Announce() ASSAY_REQUIRES(mutex_);

  const Wakeup& changed_;
  // The reflector's own.
  StringMap listed_;
  mutable Mutex mutex_;
  std::optional<StringMap> nodes_ ASSAY_GUARDED_BY(mutex_);
  mutable std::shared_ptr<const StringMap> snapshot_ ASSAY_GUARDED_BY(mutex_);
  std::map<std::string, SteadyClock::time_point> deleted_at_ ASSAY_GUARDED_BY(mutex_);
  kube::Reflector reflector_;
};

}  // namespace assay::agent
