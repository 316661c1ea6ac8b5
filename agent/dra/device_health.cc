#include "agent/dra/device_health.h"

#include "labels/devices/sharing.h"

namespace assay::agent {
namespace {

// For a device that was gone before the daemon started.
std::string KindInName(std::string_view name) {
  for (const std::string_view kind : kDeviceKindNames) {
    if (name.starts_with(fmt::format("{}-", kind))) return std::string(kind);
  }
  return std::string(ToString(DeviceKind::kDeclared));
}

}  // namespace

DeviceHolders HoldersOf(const CpusetManager& manager) {
  DeviceHolders holders;
  std::multimap<std::pair<std::string_view, std::string_view>, std::pair<kube::ObjectReference, std::string_view>>
      users;
  if (const auto& pods = manager.api_pods()) {
    for (const auto& [uid, pod] : *pods) {
      const PodClaims& claims = pod.claims;
      if (pod.finished) continue;
      for (const ClaimUse& use : claims.uses) {
        users.insert(
            {{claims.in_namespace, use.claim}, {{"Pod", claims.in_namespace, claims.pod_name, uid}, use.request}});
      }
    }
  }
  for (const auto& [uid, claim] : manager.allocator().ledger().claims) {
    const auto [first, last] = users.equal_range({claim.in_namespace, claim.name});
    for (const DeviceGrant& grant : claim.devices) {
      if (grant.admin_access || grant.cores > 0) continue;
      std::vector<kube::ObjectReference>& pods = holders[grant.device];
      for (auto user = first; user != last; ++user) {
        const auto& [pod, request] = user->second;
        if (request.empty() || request == grant.request) pods.push_back(pod);
      }
    }
  }
  return holders;
}

void DeviceHealth::AssumeTold(const DeviceFaults& faults, const DeviceHolders& holders) {
  for (const auto& [name, pods] : holders) {
    if (!faults.contains(name)) continue;
    for (const kube::ObjectReference& pod : pods) reported_.emplace(name, pod.uid);
  }
}

DeviceHealth::Report DeviceHealth::Review(const std::vector<Device>& catalog, const DeviceHolders& holders,
                                          const DeviceFaults& faults, const StringMap& vanished) {
  std::map<std::string_view, const Device*> present;
  StringMap kinds = vanished;
  for (const Device& device : catalog) {
    const std::string& name = device.slice.name;
    present[name] = &device;
    if (!device.withheld || faults.contains(name)) kinds[name] = device.kind();
  }
  for (const auto& [name, pods] : holders) {
    kinds.emplace(name, present.contains(name) ? std::string(present.at(name)->kind()) : KindInName(name));
  }

  Report report;
  for (const auto& [name, kind] : kinds) {
    DeviceCounts& counts = report.by_kind[kind];
    ++counts.total;
    if (holders.contains(name)) ++counts.allocated;
    if (!present.contains(NameWithoutShare(name)) || faults.contains(name)) ++counts.unhealthy;
  }
  const auto reported_before = std::exchange(reported_, {});
  for (const auto& [name, pods] : holders) {
    const auto fault = faults.find(name);
    for (const kube::ObjectReference& pod : pods) {
      const bool knows = reported_before.contains({name, pod.uid});
      if (fault == faults.end() && knows) {
        report.events.push_back(
            {pod, kube::EventType::kNormal, "DeviceRecovered", fmt::format("device {} is back", name), true});
      }
      if (fault == faults.end() || reported_.contains({name, pod.uid})) continue;
      reported_.emplace(name, pod.uid);
      if (knows) continue;
      const std::string note = fmt::format("device {} is unhealthy: {}", name, fault->second.message);
      report.events.push_back({pod, kube::EventType::kWarning, "DeviceUnhealthy", note, true});
    }
  }
  return report;
}

}  // namespace assay::agent
