#pragma once

#include <optional>

#include "agent/deadline.h"
#include "agent/group_needs_watcher.h"
#include "lib/kube/api/small_kinds.h"

namespace assay::agent {

// Keeps the ConfigMap that asks daemons for what groups need. Each change of it makes every node write its inventory,
// so changes are paced by the number of nodes. For one thread.
class NeedsPublisher {
 public:
  NeedsPublisher(kube::Client& client, std::optional<ConfigMapName> target, const Wakeup& changed);

  // When to call again with the same needs, if at all. kNotFound: there is no ConfigMap to write.
  Result<Deadline> Publish(const GroupNeeds& needs, size_t nodes);

 private:
  kube::Client& client_;
  const std::optional<ConfigMapName> target_;
  SteadyClock::time_point next_write_;
  // When to withdraw what no group needs any more.
  Deadline withdraw_at_;
  std::optional<kube::Informer<kube::ConfigMap>> informer_;
};

}  // namespace assay::agent
