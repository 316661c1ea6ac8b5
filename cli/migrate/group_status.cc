#include "cli/migrate/group_status.h"

#include <algorithm>

#include "agent/plan/nfd_master.h"
#include "cli/migrate/survey.h"
#include "lib/base/log.h"
#include "publisher/node_diff.h"

namespace assay::cli::migrate {

Result<ClearedGroups> ClearGroupStatuses(kube::Client& client) {
  const kube::Collection groups = NfdCollection(kNfdGroup, "nodefeaturegroups");
  // The manager's entry goes with the last field that it owns.
  std::map<std::string, kube::ObjectMeta> filled;
  ASSAY_TRY(ListIfServed(client, groups.MetadataOnly(), [&filled](const Value& object) {
    const kube::ManagedObject group = kube::ParseManagedObject(object);
    if (std::ranges::count(group.managed_fields, kFieldManager, &kube::ManagedObject::Entry::manager) > 0) {
      filled[group.key()] = static_cast<const kube::ObjectMeta&>(group);
    }
  }));
  ClearedGroups result;
  std::map<std::string, bool> is_served;
  for (const auto& [key, group] : filled) {
    if (!is_served.contains(group.in_namespace)) {
      ASSAY_ASSIGN(is_served[group.in_namespace], HasNfdMasterOfGroups(client, group.in_namespace));
    }
    if (is_served.at(group.in_namespace)) continue;
    Value without_status =
        Value::Map({{"apiVersion", fmt::format("{}/v1alpha1", kNfdGroup)}, {"kind", "NodeFeatureGroup"}});
    without_status.At("metadata") = Value::Map({{"name", group.name}, {"resourceVersion", group.resource_version}});
    const auto updated = client.Call({.verb = kube::Verb::kUpdate,
                                      .collection = groups.InNamespace(group.in_namespace),
                                      .name = group.name,
                                      .subresource = "status",
                                      .body = std::move(without_status)});
    if (updated) {
      result.cleared.push_back(key);
    } else if (!updated.error().not_found()) {
      LogWarning("{}", updated.error().message);
      result.failed.push_back(key);
    }
  }
  return result;
}

}  // namespace assay::cli::migrate
