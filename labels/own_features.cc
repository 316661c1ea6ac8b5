#include "labels/own_features.h"

#include "base/file.h"

namespace assay {
namespace {

template <class Integer>
std::string Text(const std::optional<Integer>& number, Integer unit = 1) {
  return number ? std::to_string(*number / unit) : "";
}

// Templates fail on an attribute that one instance lacks, so an unknown one is there and empty.
StringMap Describe(const Accelerator& device) {
  return {{"kind", std::string(ToString(device.kind))},
          {"vendor", device.vendor},
          {"product", device.product},
          {"address", device.pci_address},
          {"pcie_root", device.pcie_root},
          {"numa_node", Text(device.numa_node)},
          {"driver", device.driver},
          {"driver_version", device.driver_version},
          {"memory_mib", std::to_string(device.memory_bytes.value_or(0) / kMiB)},
          {"partitions", std::to_string(device.partitions.size())}};
}

void AddTopology(const Topology& topology, Features& features) {
  for (const NumaNode& node : topology.numa_nodes) {
    features.instances["assay.numanode"].push_back(
        {{"id", std::to_string(node.id)},
         {"threads", std::to_string(node.cpus.size())},
         {"memory_mib", std::to_string(node.memory_bytes.value_or(0) / kMiB)}});
  }
  std::map<std::string, std::pair<int, int>> cores_and_threads;
  for (const Core& core : topology.cores) {
    auto& [cores, threads] = cores_and_threads[core.kind == CoreKind::kEfficiency ? "efficiency" : "performance"];
    ++cores;
    threads += core.cpus.size();
  }
  for (const auto& [kind, counts] : cores_and_threads) {
    features.instances["assay.corekind"].push_back(
        {{"kind", kind}, {"cores", std::to_string(counts.first)}, {"threads", std::to_string(counts.second)}});
  }
}

}  // namespace

Features OwnFeatures(const Inventory& inventory, const Entries& hardware_labels) {
  Features features;
  const auto declare = [&features](bool conclusive, std::initializer_list<std::string> attributes,
                                   std::initializer_list<std::string> instances) {
    for (const std::string& name : attributes) features.attributes[name];
    for (const std::string& name : instances) features.instances[name];
    if (conclusive) return;
    features.unknown.insert(attributes);
    features.unknown.insert(instances);
  };
  declare(inventory.cpu.conclusive(), {"assay.cpu"}, {});
  declare(inventory.topology.conclusive(), {"assay.cpu", "assay.numa"}, {"assay.numanode", "assay.corekind"});
  declare(inventory.memory.conclusive(), {"assay.memory"}, {});
  declare(inventory.accelerators.conclusive(), {"assay.gpu", "assay.npu", "assay.fpga", "assay.rdma"},
          {"assay.accelerator"});
  declare(inventory.runtimes.conclusive(), {}, {"assay.handler"});

  // The label assay.node/gpu.nvidia.count is the element "nvidia.count" of "assay.gpu".
  for (const auto& [key, entry] : hardware_labels) {
    const auto parts = Cut(BaseName(key), '.');
    if (parts) features.attributes[fmt::format("assay.{}", parts->first)][std::string(parts->second)] = entry.value;
  }
  if (inventory.topology.value) AddTopology(*inventory.topology.value, features);
  for (const Accelerator& device : inventory.accelerators.value.value_or(Accelerators())) {
    features.instances["assay.accelerator"].push_back(Describe(device));
  }
  for (const RuntimeHandler& handler : inventory.runtimes.value.value_or(Runtime()).handlers) {
    features.instances["assay.handler"].push_back(
        {{"name", handler.name}, {"state", std::string(ToString(handler.state))}, {"version", handler.version}});
  }
  return features;
}

}  // namespace assay
