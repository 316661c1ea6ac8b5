#include "agent/health/vanished_devices.h"

#include <algorithm>

#include "lib/base/hardware_paths.h"

namespace assay::agent {

void VanishedDevices::ForgetDeclared() {
  std::erase_if(seen_, [](const auto& entry) { return entry.second.kind == ToString(DeviceKind::kDeclared); });
}

// Hardware that is there under another name was partitioned, shared, declared or bound to VFIO, and has not failed.
StringMap VanishedDevices::Observe(const std::vector<Device>& catalog) {
  TakenHardware present;
  for (const Device& device : catalog) {
    present.Add(device.hardware_paths);
    seen_.erase(device.slice.name);
  }
  const auto card_is_present = [&present](const std::string& path) {
    return present.Overlap({path.substr(0, path.find('/'))});
  };
  // A virtual function has a path of its own too, so it can be missing from a card that is there.
  std::erase_if(seen_, [&](const auto& entry) {
    const std::vector<std::string>& paths = entry.second.hardware_paths;
    return present.Overlap(paths) || std::ranges::all_of(paths, card_is_present);
  });
  StringMap vanished;
  for (const auto& [name, seen] : seen_) vanished[name] = seen.kind;
  for (const Device& device : catalog) {
    if (!device.withheld) seen_[device.slice.name] = {std::string(device.kind()), device.hardware_paths};
  }
  return vanished;
}

}  // namespace assay::agent
