#include "cli/migrate/group_status.h"

#include <algorithm>

#include "cli/migrate/installation.h"
#include "cli/migrate/survey.h"
#include "lib/base/log.h"
#include "publisher/node_diff.h"

namespace assay::cli::migrate {
namespace {

bool IsRunningMasterOfGroups(const Value& object) {
  const kube::Deployment deployment = kube::ParseDeployment(object);
  if (deployment.replicas == 0 && deployment.ready_replicas == 0) return false;
  return std::ranges::any_of(kube::ParseWorkload(object).pod.containers, [](const kube::Container& container) {
    const std::optional<NfdCommand> command = FindNfdCommand(CommandLineOf(container));
    return command && command->program == Program::kMaster &&
           NfdFlags::Parse(command->arguments).value_or(NfdFlags()).HasGate(kGroupsGate);
  });
}

// NFD's master serves the groups of its own namespace.
Result<StringSet> NamespacesServedByNfd(kube::Client& client) {
  StringSet served;
  ASSAY_TRY(ListIfServed(client, kube::Deployments(), [&served](const Value& object) {
    if (IsRunningMasterOfGroups(object)) served.insert(kube::ParseObjectMeta(object).in_namespace);
  }));
  return served;
}

}  // namespace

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
  if (filled.empty()) return result;
  ASSAY_ASSIGN(const StringSet served, NamespacesServedByNfd(client));
  for (const auto& [key, group] : filled) {
    if (served.contains(group.in_namespace)) continue;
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
