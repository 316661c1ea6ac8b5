#include "cli/fleet/fleet_node.h"

#include <algorithm>

namespace assay::cli {

int64_t PluginResource::Free() const {
  int64_t free = allocatable;
  for (const auto& [pod, held] : holders) free -= std::min(free, held);
  return free;
}

DeviceCounts FleetNode::CountDevices() const {
  DeviceCounts counts;
  for (const FleetDevice& device : devices) {
    DeviceCount& count = counts[device.kind];
    ++count.total;
    if (device.free()) ++count.free;
  }
  for (const PluginResource& resource : plugin_resources)
    counts[resource.name] = {resource.Free(), resource.allocatable};
  return counts;
}

}  // namespace assay::cli
