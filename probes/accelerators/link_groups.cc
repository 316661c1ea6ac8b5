#include <algorithm>

#include "probes/accelerators/family.h"

namespace assay {

void AssignLinkGroups(Accelerators& devices) {
  // Each set holds GPUs and switches that are joined.
  std::vector<StringSet> joined;
  for (Accelerator& device : devices) {
    // It may be left from an earlier scan.
    device.link_group.clear();
    if (device.link_peers.empty()) continue;
    StringSet group(device.link_peers.begin(), device.link_peers.end());
    group.insert(device.pci_address);
    for (StringSet& other : joined) {
      if (std::ranges::none_of(other, [&group](const std::string& end) { return group.contains(end); })) continue;
      group.merge(other);
      other.clear();
    }
    joined.push_back(std::move(group));
  }
  for (const StringSet& group : joined) {
    std::vector<Accelerator*> members;
    for (Accelerator& device : devices) {
      if (group.contains(device.pci_address)) members.push_back(&device);
    }
    if (members.size() < 2) continue;
    for (Accelerator* member : members) member->link_group = members.front()->pci_address;
  }
}

}  // namespace assay
