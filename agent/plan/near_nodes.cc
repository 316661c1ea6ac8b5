#include "agent/plan/near_nodes.h"

#include "probes/devices/numa_nodes.h"
#include "probes/pci/pci.h"

namespace assay {

NearNodes LocateNearTargets(const HostFs& host, const NearTargets& targets) {
  ReadErrors unreported;
  const std::optional<int> only_node = OnlyNumaNode(SysfsReader(host, unreported));
  NearNodes near;
  const auto add = [&](const std::string& target, bool exists, const CpuSet& nodes) {
    near.numa_nodes |= nodes;
    if (!exists) {
      near.problems.push_back("the machine has no " + target);
    } else if (nodes.empty() && !only_node) {
      near.problems.push_back("the kernel names no NUMA node for the " + target);
    }
  };
  for (const int node : targets.numa_nodes.Members()) {
    const bool exists = node == only_node || host.Exists(fmt::format("{}/node{}", kNodeDirectory, node));
    add(fmt::format("NUMA node {}", node), exists, exists ? CpuSet{node} : CpuSet());
  }
  for (const std::string& address : targets.pci_addresses) {
    add("PCI function " + address, host.Exists(PciFunction{address}.Path()), NumaNodesOfPciFunction(host, address));
  }
  for (const std::string& name : targets.interfaces) {
    add("interface " + name, host.Exists("/sys/class/net/" + name), NumaNodesOfInterface(host, name));
  }
  return near;
}

}  // namespace assay
