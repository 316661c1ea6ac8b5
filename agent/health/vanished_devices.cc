#include "agent/health/vanished_devices.h"

#include "lib/base/hardware_paths.h"

namespace assay::agent {

void VanishedDevices::ForgetDeclared() {
  std::erase_if(seen_, [](const auto& entry) { return entry.second.kind == ToString(DeviceKind::kDeclared); });
}

// Hardware that is there under another name was partitioned, declared or bound to VFIO, and has not failed.
StringMap VanishedDevices::Observe(const std::vector<Device>& catalog) {
  TakenHardware present;
  for (const Device& device : catalog) {
    present.Add(device.hardware_paths);
    seen_.erase(device.slice.name);
  }
  std::erase_if(seen_, [&present](const auto& entry) { return present.Overlap(entry.second.hardware_paths); });
  StringMap vanished;
  for (const auto& [name, seen] : seen_) vanished[name] = seen.kind;
  for (const Device& device : catalog) {
    if (!device.withheld) seen_[device.slice.name] = {std::string(device.kind()), device.hardware_paths};
  }
  return vanished;
}

}  // namespace assay::agent
