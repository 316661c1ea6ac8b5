#include "cli/topology/holders.h"

#include <algorithm>
#include <map>

#include "cli/fleet/device_aliases.h"
#include "lib/base/short_list.h"
#include "names/keys.h"

namespace assay::cli {
namespace {

OutlinePart HolderPart(std::string title, std::vector<std::string> details) {
  return {OutlinePart::Type::kDevice, std::move(title), std::move(details)};
}

void AddCoreGrants(const std::map<Owner, CoreGrant>& grants, OutlinePart& part) {
  CpuSet here;
  for (OutlinePart& child : part.children) {
    if (child.type == OutlinePart::Type::kCores) here |= child.cpus;
    AddCoreGrants(grants, child);
  }
  for (const auto& [owner, grant] : grants) {
    if (!grant.cpus.Intersects(here)) continue;
    const std::string name = fmt::format("{}/{}", grant.in_namespace, grant.name);
    part.children.push_back(
        HolderPart("Reserved CPUs " + (grant.cpus & here).ToString(),
                   {owner.is_claim() ? "claim " + name : fmt::format("pod {}, container {}", name, owner.container),
                    grant.required ? "required" : "best effort"}));
  }
}

// Gathers the new parts by their parent and adds them at the end, since adding one moves its siblings.
class HolderPlacer {
 public:
  explicit HolderPlacer(OutlinePart& machine) : machine_(machine) { Index(machine); }

  // `aliases` are as in OutlinePart. The first that a part has counts.
  void Put(OutlinePart holder, std::vector<std::string> aliases, std::optional<int> numa_node) {
    if (numa_node) aliases.push_back(NumaNodeTitle(*numa_node));
    for (const std::string& alias : aliases) {
      if (const auto found = parts_.find(alias); found != parts_.end()) {
        added_[found->second].push_back(std::move(holder));
        return;
      }
    }
    added_[&machine_].push_back(std::move(holder));
  }

  void Finish() { AddBelow(machine_); }

 private:
  void Index(OutlinePart& part) {
    if (part.type == OutlinePart::Type::kNumaNode) parts_.emplace(part.title, &part);
    for (const std::string& alias : part.aliases) {
      if (!alias.empty()) parts_.emplace(alias, &part);
    }
    for (OutlinePart& child : part.children) Index(child);
  }

  void AddBelow(OutlinePart& part) {
    for (OutlinePart& child : part.children) AddBelow(child);
    if (auto added = added_.extract(&part)) std::ranges::move(added.mapped(), std::back_inserter(part.children));
  }

  OutlinePart& machine_;
  std::map<std::string, OutlinePart*> parts_;
  std::map<const OutlinePart*, std::vector<OutlinePart>> added_;
};

void PutDevice(const FleetDevice& device, HolderPlacer& placer) {
  std::vector<std::string> details;
  for (const DeviceHolder& holder : device.holders) {
    const std::string pods = holder.pods.empty() ? "" : fmt::format(" for pod {}", SomeOf(holder.pods, 4));
    details.push_back(fmt::format("held by claim {}{}", holder.claim, pods));
  }
  if (!device.taint.empty()) details.push_back("tainted " + device.taint);
  if (details.empty()) return;
  const std::string title = device.driver == kDomain ? device.name : device.driver + "/" + device.name;
  placer.Put(HolderPart(title, std::move(details)), AliasesOf(device), device.numa_node);
}

}  // namespace

void AddHolders(const Ledger& ledger, OutlinePart& machine) {
  AddCoreGrants(ledger.cores, machine);
  HolderPlacer placer(machine);
  for (const auto& [uid, claim] : ledger.claims) {
    for (const DeviceGrant& grant : claim.devices) {
      if (grant.cores > 0 || grant.admin_access) continue;
      std::vector<std::string> cards;
      cards.reserve(grant.hardware_paths.size());
      for (const std::string& path : grant.hardware_paths) cards.push_back(path.substr(0, path.find('/')));
      placer.Put(HolderPart(grant.device, {fmt::format("held by claim {}/{}", claim.in_namespace, claim.name)}),
                 std::move(cards), grant.numa_node);
    }
  }
  placer.Finish();
}

void AddHolders(const FleetNode& node, OutlinePart& machine) {
  HolderPlacer placer(machine);
  for (const CoreHolder& holder : node.core_holders) {
    placer.Put(
        HolderPart(fmt::format("{} reserved core{}", holder.cores, holder.cores == 1 ? "" : "s"),
                   {(holder.is_claim ? "claim " : "pod ") + holder.name, holder.required ? "required" : "best effort"}),
        {}, holder.numa_node);
  }
  for (const FleetDevice& device : node.devices) PutDevice(device, placer);
  for (const PluginResource& resource : node.plugin_resources) {
    for (const auto& [pod, amount] : resource.holders) {
      placer.Put(
          HolderPart(fmt::format("{} of {} {}", amount, resource.allocatable, resource.name), {"held by pod " + pod}),
          {}, std::nullopt);
    }
  }
  placer.Finish();
}

}  // namespace assay::cli
