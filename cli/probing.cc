#include "cli/probing.h"

#include <algorithm>

#include "agent/inventory/replay.h"
#include "cli/fleet/fleet_node.h"
#include "lib/base/log.h"
#include "publisher/ownership.h"

namespace assay::cli {
namespace {

void WarnOfStatus(std::string_view probe, const ProbeStatus& status) {
  if (status.failure) LogWarning("the {} probe failed: {}", probe, status.failure->message);
  for (const std::string& error : status.read_errors) LogWarning("{}: {}", probe, error);
}

Result<PlanInputs> DiscoverRoot(const Invocation& invocation, NfdNeeds needs, ClusterFacts cluster) {
  ASSAY_ASSIGN(auto reader, LocalInputReader::Open(invocation.host, invocation.arguments.GetAll("rules")));
  ASSAY_TRY(RequireMachine(invocation.host));
  return Discover(invocation.config, invocation.NodeName(), reader, std::move(cluster), std::move(needs));
}

// An inventory always lacks the disks and interfaces that pods bring. Those rarely decide one of NFD's default labels,
// and where they do, the Node has a label that the inventory does not give.
bool LacksOnlyWhatPodsBring(const Origin& origin, const Invocation& invocation, const Desired& desired) {
  if (origin.kind() != OriginKind::kNfdSource || (origin.path() != "storage" && origin.path() != "network"))
    return false;
  const FleetNode& node = *invocation.node;
  const auto& source =
      node.machine.inventory.nfd.at(origin.path() == "storage" ? ProbeId::kNfdStorage : ProbeId::kNfdNetwork);
  if (!source.conclusive() || !source.value || source.value->instances.empty()) return false;
  const auto owned = ParseOwnership(kube::ValueOf(node.node.annotations, OwnershipKey(invocation.config.instance)));
  return !owned || std::ranges::none_of(owned->labels, [&](const auto& label) {
    return label.second == origin.text() && !desired.labels.contains(label.first) &&
           invocation.config.labels.filter.Allows(label.first);
  });
}

}  // namespace

void WarnOfProblems(const Inventory& inventory) {
  for (const ProbeId probe : AllProbes()) WarnOfStatus(ToString(probe), StatusOf(inventory, probe));
}

Result<Inventory> ProbeWithWarnings(const Invocation& invocation, const ProbeSet& probes) {
  Inventory inventory;
  if (invocation.node != nullptr) {
    for (const ProbeId probe : WithDependents(probes))
      CopyProbeResult(probe, invocation.node->machine.inventory, inventory);
  } else {
    ASSAY_TRY(RequireMachine(invocation.host));
    ProbeMachine(invocation.host, invocation.config.ForProbes(invocation.NodeName(), {}), inventory, probes);
  }
  WarnOfProblems(inventory);
  return inventory;
}

NetworkAdapters ProbeNetworkWithWarnings(const Invocation& invocation, const Inventory& inventory) {
  Probed<NetworkAdapters> network =
      invocation.node != nullptr ? invocation.node->machine.network : ProbeNetwork(invocation.host, inventory.pci);
  WarnOfStatus("network", network);
  return std::move(network.value).value_or(NetworkAdapters());
}

Result<PlanInputs> DiscoverWithWarnings(const Invocation& invocation, NfdNeeds needs, ClusterFacts cluster) {
  const FleetNode* node = invocation.node;
  ASSAY_ASSIGN(PlanInputs inputs,
               node != nullptr ? ReplayMachine(node->machine, invocation.config, node->own_rules, std::move(cluster))
                               : DiscoverRoot(invocation, std::move(needs), std::move(cluster)));
  WarnOfProblems(*inputs.inventory);
  return inputs;
}

std::vector<std::string> UnknownOrigins(const Invocation& invocation, const Desired& desired) {
  using enum OriginKind;
  std::vector<std::string> unknown;
  if (invocation.node == nullptr) return unknown;
  for (const Origin& origin : desired.incomplete_sources.origins) {
    const bool has_failed =
        origin.kind() != kProbe && std::ranges::count(desired.problems, origin.text(), &Problem::origin) > 0;
    if (origin.kind() == kService || origin.kind() == kAdopted || has_failed) continue;
    if (!LacksOnlyWhatPodsBring(origin, invocation, desired)) unknown.push_back(origin.text());
  }
  const MachineRecord& record = invocation.node->machine;
  if (!record.feature_files) unknown.emplace_back("file/*");
  if (!record.rule_files) unknown.emplace_back("rulefile/*");
  return unknown;
}

}  // namespace assay::cli
