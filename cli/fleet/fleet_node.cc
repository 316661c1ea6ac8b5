#include "cli/fleet/fleet_node.h"

#include <algorithm>

namespace assay::cli {

DeviceCounts FleetNode::CountDevices() const {
  DeviceCounts counts;
  for (const FleetDevice& device : devices) {
    DeviceCount& count = counts[device.kind];
    ++count.total;
    if (device.free()) ++count.free;
  }
  for (const PluginResource& resource : plugin_resources) {
    int64_t free = resource.allocatable;
    for (const auto& [pod, held] : resource.holders) free -= std::min(free, held);
    counts[resource.name] = {free, resource.allocatable};
  }
  return counts;
}

}  // namespace assay::cli
