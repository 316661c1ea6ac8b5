#include "agent/dra/held_devices.h"

#include <algorithm>

#include "agent/dra/container_edits.h"
#include "names/device_kinds.h"

namespace assay::agent {

StringMap FindHeldUnderOtherNames(const std::vector<Device>& catalog, const ClaimGrants& claims) {
  // No two devices of a catalog overlap, so a grant of one of those is in no other's way.
  ClaimGrants unlisted;
  for (const auto& [uid, claim] : claims) {
    const auto is_unlisted = [&catalog](const DeviceGrant& grant) {
      return !grant.hardware_paths.empty() && FindDevice(catalog, grant.device) == nullptr;
    };
    ClaimGrant part{.in_namespace = claim.in_namespace, .name = claim.name};
    std::ranges::copy_if(claim.devices, std::back_inserter(part.devices), is_unlisted);
    if (!part.devices.empty()) unlisted.emplace(uid, std::move(part));
  }
  StringMap reasons;
  if (unlisted.empty()) return reasons;
  for (const Device& device : catalog) {
    if (device.withheld) continue;
    const ClaimGrant wanted{.devices = {{.device = device.slice.name, .hardware_paths = device.hardware_paths}}};
    const Status free = CheckDevicesFree(unlisted, "", wanted);
    if (!free) reasons.emplace(device.slice.name, free.error().message);
  }
  return reasons;
}

bool IsOfInvalidDeclaration(const Config& config, std::string_view device) {
  const auto is_named_after = [device](std::string_view name) { return device.starts_with(fmt::format("{}-", name)); };
  return std::ranges::any_of(config.invalid_declared, [&](const InvalidDeclaration& invalid) {
    if (!invalid.name.empty()) return is_named_after(invalid.name);
    return std::ranges::none_of(kDeviceKindNames, is_named_after) &&
           std::ranges::none_of(config.declared, is_named_after, &Declaration::name);
  });
}

}  // namespace assay::agent
