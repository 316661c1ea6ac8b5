#pragma once

#include <string>
#include <utility>

#include "agent/plan/cpu_topology.h"
#include "agent/plan/health_record.h"
#include "allocator/cores/core_layout.h"
#include "allocator/cores/placement.h"
#include "cli/fleet/fleet_node.h"
#include "labels/devices/attributes.h"
#include "names/keys.h"

// For programs that link assay::cli.
namespace assay::test {

struct ServerModel {
  std::string pool = "pool";
  std::string cpu = "Made-up CPU";
  // Each is a package.
  int numa_nodes = 2;
  int caches_per_node = 2;
  int cores_per_cache = 4;
  int gpus_per_node = 0;
  std::string gpu = "A100-SXM4-80GB";
};

// A made-up server as ReadFleet would hand it over. Its first core is shared, and assay offers its GPUs.
struct SketchedNode : cli::FleetNode {
  static constexpr uint64_t kGibibyte = uint64_t{1} << 30U;

  explicit SketchedNode(const std::string& name, const ServerModel& model = {}) {
    node.name = name;
    node.labels = {{"kubernetes.io/hostname", name}, {"pool", model.pool}};
    state = InventoryState::kPresent;
    holders_known = true;
    Topology& topology = machine.inventory.topology.value.emplace();
    machine.inventory.accelerators.value.emplace();
    machine.network.value.emplace();
    for (int id = 0; id < model.numa_nodes; ++id) AddPackage(model, id, topology);
    const CoreMap map = CoreLayout(ToCpuTopology(topology), {}).map();
    cores = CoreReport{.map = map, .free = map.reservable};
    facts = {{"pool", model.pool},
             {"cpu", model.cpu},
             {"cores", std::to_string(topology.cores.size())},
             {"memory", fmt::format("{} GiB", 256 * model.numa_nodes)},
             {"kernel", "6.8.0-52"}};
    for (int i = 0; i < model.numa_nodes * model.gpus_per_node; ++i) AddGpu(model.gpu, i, i / model.gpus_per_node);
  }

  // Where the node would place them.
  void HoldCores(const std::string& pod, int numa_node, int count, bool required = true) {
    const CoreCounts taken = TakeCores(numa_node, count);
    const std::string uid = "uid-" + pod;
    PodAllocation& allocation =
        cores->pods.try_emplace(uid, PodAllocation{cores->map.None(), cores->map.None()}).first->second;
    AddCounts(required ? allocation.required : allocation.best_effort, taken);
    core_holders.push_back({pod, false, numa_node, count, required, uid});
  }

  // Until the claim is prepared, the node's report has the cores as free.
  void ClaimCores(const std::string& claim, int numa_node, int count, bool prepared = true) {
    if (prepared) TakeCores(numa_node, count);
    core_holders.push_back({claim, true, numa_node, count});
  }

  // By the claim "NAMESPACE/POD-gpus".
  void HoldGpus(const std::string& pod, int first, int count) {
    for (int i = first; i < first + count; ++i) {
      devices.at(static_cast<size_t>(i)).holders.push_back({pod + "-gpus", {pod.substr(pod.find('/') + 1)}});
    }
  }

  void SetFault(size_t device, const DeviceFault& fault) {
    node.annotations[std::string(kHealthAnnotation)] =
        FormatHealthAnnotation({.faults = {{devices.at(device).name, fault}}}, {});
  }

 private:
  void AddPackage(const ServerModel& model, int id, Topology& topology) {
    const int all_cores = model.numa_nodes * model.caches_per_node * model.cores_per_cache;
    CpuSet package;
    for (int i = 0; i < model.caches_per_node; ++i) {
      Cache cache{3, 32 * kMiB};
      for (int k = 0; k < model.cores_per_cache; ++k) {
        const auto cpu = static_cast<int>(topology.cores.size());
        topology.cores.push_back({{cpu, cpu + all_cores}, id, id, static_cast<int>(topology.caches.size())});
        cache.cpus |= topology.cores.back().cpus;
      }
      package |= cache.cpus;
      topology.caches.push_back(std::move(cache));
    }
    topology.packages.push_back({id, package});
    topology.numa_nodes.push_back({id, package, 256 * kGibibyte});
    machine.network.value->push_back({.pci_address = fmt::format("0000:{:02x}:00.0", 0x61 + 0x80 * (id % 2) + id / 2),
                                      .ids = "15b3:101d",
                                      .numa_node = id,
                                      .driver = "mlx5_core",
                                      .interfaces = {fmt::format("ens{}f0", id + 1)}});
  }

  void AddGpu(const std::string& product, int index, int numa_node) {
    const Accelerator gpu{.vendor = "nvidia",
                          .product = product,
                          .pci_address = fmt::format("0000:{:02x}:00.0", 0x07 + 0x1c * index),
                          .numa_node = numa_node,
                          .driver = "nvidia",
                          .driver_version = "550.107.02",
                          .memory_bytes = 80 * kGibibyte};
    machine.inventory.accelerators.value->push_back(gpu);
    devices.push_back({std::string(kDomain), NameOfWhole(gpu), "gpu", gpu.pci_address, "", numa_node});
    facts["device/gpu/" + gpu.pci_address] = product + " [10de:20b2]";
    facts["driver/gpu.nvidia"] = "nvidia 550.107.02";
  }

  CoreCounts TakeCores(int numa_node, int count) {
    CoreCounts room = cores->free;
    for (size_t i = 0; i < room.size(); ++i) {
      if (cores->map.groups[i].numa_node != numa_node) room[i] = 0;
    }
    CoreCounts taken = PlaceCores(cores->map, room, {.cores = count}).value();
    SubtractCounts(cores->free, taken);
    return taken;
  }
};

}  // namespace assay::test
