#pragma once

#include <memory>
#include <optional>
#include <string>

#include "agent/deadline.h"
#include "agent/inventory/group_needs.h"
#include "lib/kube/informer.h"

namespace assay::agent {

// The ConfigMap of the flag --group-needs.
struct ConfigMapName {
  std::string in_namespace;
  std::string name;

  kube::Collection collection() const { return kube::ConfigMaps().InNamespace(in_namespace); }
  std::string key() const { return in_namespace + "/" + name; }
};
// Nothing for a flag that is not given.
Result<std::optional<ConfigMapName>> ParseGroupNeedsFlag(const std::optional<std::string>& text);

// Follows what the controller asks of daemons. That changes only with groups' specs, unlike the groups themselves.
class GroupNeedsWatcher {
 public:
  // Without a `source`, nothing is ever needed.
  GroupNeedsWatcher(kube::Client& client, const std::optional<ConfigMapName>& source, const Wakeup& changed);

  // Null until the needs are known. The same object until they change and this daemon's turn to answer has come.
  std::shared_ptr<const GroupNeeds> Refresh();
  Deadline deadline() const { return answer_at_; }

 private:
  std::string key_;
  std::shared_ptr<const GroupNeeds> needs_;
  Deadline answer_at_;
  std::optional<kube::Informer<Result<GroupRequest>>> informer_;
};

}  // namespace assay::agent
