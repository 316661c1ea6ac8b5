#include "agent/resource_topology/topology_plan.h"

#include <algorithm>
#include <limits>
#include <map>

#include "agent/resource_topology/pod_fingerprint.h"
#include "lib/base/quantity.h"

namespace assay::agent {
namespace {

// By a NUMA node's id, and then by name.
using ZoneResources = std::map<int, std::map<std::string, kube::ZoneResource>>;

std::string ZoneName(const NumaNode& node) { return fmt::format("node-{}", node.id); }

int64_t ToQuantity(uint64_t bytes) {
  return static_cast<int64_t>(std::min<uint64_t>(bytes, std::numeric_limits<int64_t>::max()));
}

rpc::ManagedResources HeldByPods(const std::vector<rpc::PodResources>& pods) {
  rpc::ManagedResources held;
  for (const rpc::PodResources& pod : pods) {
    for (const rpc::ContainerResources& container : pod.containers) {
      held.cpus |= container.cpus;
      held.devices.insert(held.devices.end(), container.devices.begin(), container.devices.end());
      held.memory.insert(held.memory.end(), container.memory.begin(), container.memory.end());
    }
  }
  return held;
}

void AddZoneCpus(const ResourceTopologyInputs& inputs, const CpuSet& held, ZoneResources& zones) {
  if (inputs.allocatable.cpus.empty()) return;
  for (const NumaNode& node : inputs.numa_nodes) {
    const CpuSet allocatable = node.cpus & inputs.allocatable.cpus;
    zones[node.id]["cpu"] = {"cpu", node.cpus.size(), allocatable.size(), (allocatable - held).size()};
  }
}

// A device on several NUMA nodes counts in each, and is taken from each.
void AddZoneDevices(const std::vector<rpc::PluginDevices>& allocatable, const std::vector<rpc::PluginDevices>& held,
                    ZoneResources& zones) {
  std::map<std::string, StringSet> taken;
  for (const rpc::PluginDevices& devices : held) taken[devices.resource].insert(devices.ids.begin(), devices.ids.end());
  std::map<std::pair<int, std::string>, StringSet> offered;
  for (const rpc::PluginDevices& devices : allocatable) {
    for (const int node : devices.numa_nodes.Members()) {
      offered[{node, devices.resource}].insert(devices.ids.begin(), devices.ids.end());
    }
  }
  for (const auto& [place, ids] : offered) {
    const StringSet& in_use = taken[place.second];
    const auto free = std::ranges::count_if(ids, [&in_use](const std::string& id) { return !in_use.contains(id); });
    zones[place.first][place.second] = {place.second, std::ssize(ids), std::ssize(ids), free};
  }
}

// Zero if it is not known.
int64_t MemoryCapacity(const ResourceTopologyInputs& inputs, int numa_node, std::string_view type) {
  constexpr std::string_view kHugePages = "hugepages-";
  if (!type.starts_with(kHugePages)) {
    const auto node = std::ranges::find(inputs.numa_nodes, numa_node, &NumaNode::id);
    return node == inputs.numa_nodes.end() ? 0 : ToQuantity(node->memory_bytes.value_or(0));
  }
  const std::optional<int64_t> page_bytes = ParseWholeQuantity(type.substr(kHugePages.size()));
  for (const HugePagePool& pool : inputs.huge_pages) {
    if (pool.numa_node == numa_node && pool.page_bytes == page_bytes) return pool.total_bytes;
  }
  return 0;
}

void AddZoneMemory(const ResourceTopologyInputs& inputs, std::vector<rpc::MemoryBlock> held, ZoneResources& zones) {
  // The kubelet has one block for each NUMA node and type.
  for (const rpc::MemoryBlock& block : inputs.allocatable.memory) {
    for (const int node : block.numa_nodes.Members()) {
      const int64_t bytes = ToQuantity(block.bytes);
      zones[node][block.type] = {block.type, std::max(bytes, MemoryCapacity(inputs, node, block.type)), bytes, bytes};
    }
  }
  // A block over several nodes empties them in order. The kubelet lists pods in no fixed order, which must not show.
  std::ranges::sort(
      held, {}, [](const rpc::MemoryBlock& it) { return std::pair(it.numa_nodes.size(), it.numa_nodes.Members()); });
  for (const rpc::MemoryBlock& block : held) {
    int64_t rest = ToQuantity(block.bytes);
    for (const int node : block.numa_nodes.Members()) {
      const auto resource = zones[node].find(block.type);
      if (resource == zones[node].end()) continue;
      const int64_t share = std::min(rest, resource->second.available);
      resource->second.available -= share;
      rest -= share;
    }
  }
}

StringSet ExcludedResourcesOf(const ResourceTopologyInputs& inputs) {
  StringSet excluded;
  for (const auto& [node, resources] : inputs.settings.exclude_list) {
    if (node == "*" || node == inputs.node_name) excluded.insert(resources.begin(), resources.end());
  }
  return excluded;
}

// The deprecated form, which older schedulers read.
std::string LegacyPolicyName(const TopologyManagerConfig& config) {
  const StringMap names = {
      {"single-numa-node", "SingleNUMANode"}, {"restricted", "Restricted"}, {"best-effort", "BestEffort"}};
  const auto name = names.find(config.policy);
  if (name == names.end()) return "None";
  return name->second + (config.scope == "pod" ? "PodLevel" : "ContainerLevel");
}

}  // namespace

kube::ResourceTopology PlanResourceTopology(const ResourceTopologyInputs& inputs) {
  const rpc::ManagedResources held = HeldByPods(inputs.pods);
  ZoneResources resources;
  AddZoneCpus(inputs, held.cpus, resources);
  AddZoneMemory(inputs, held.memory, resources);
  AddZoneDevices(inputs.allocatable.devices, held.devices, resources);

  kube::ResourceTopology topology;
  const StringSet excluded = ExcludedResourcesOf(inputs);
  for (const NumaNode& node : inputs.numa_nodes) {
    kube::Zone zone{.name = ZoneName(node), .type = "Node"};
    for (size_t i = 0; i < node.distances.size() && i < inputs.numa_nodes.size(); ++i) {
      zone.costs.push_back({ZoneName(inputs.numa_nodes[i]), node.distances[i]});
    }
    for (const auto& [name, resource] : resources[node.id]) {
      if (!excluded.contains(name)) zone.resources.push_back(resource);
    }
    topology.zones.push_back(std::move(zone));
  }
  if (inputs.topology_manager) {
    topology.attributes["topologyManagerPolicy"] = inputs.topology_manager->policy;
    topology.attributes["topologyManagerScope"] = inputs.topology_manager->scope;
    topology.topology_policies = {LegacyPolicyName(*inputs.topology_manager)};
  }
  if (inputs.settings.pods_fingerprint) {
    topology.attributes["nodeTopologyPodsFingerprint"] = PodFingerprint(inputs.pods);
    topology.attributes["nodeTopologyPodsFingerprintMethod"] = "all";
  }
  return topology;
}

}  // namespace assay::agent
