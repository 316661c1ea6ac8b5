#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/cpu_core.h"
#include "lib/base/cpu_set.h"
#include "probes/kubelet_config.h"

namespace assay {

struct Package {
  int id = 0;
  CpuSet cpus;

  bool operator==(const Package&) const = default;
};

// A data or unified cache.
struct Cache {
  int level = 0;
  uint64_t bytes = 0;
  CpuSet cpus;

  bool operator==(const Cache&) const = default;
};

struct NumaNode {
  int id = 0;
  // Empty for a memory-only node. With emulated NUMA, several nodes list the same CPUs.
  CpuSet cpus;
  std::optional<uint64_t> memory_bytes;
  // To each of Topology::numa_nodes, in their order; empty when unknown.
  std::vector<int> distances;
  // The PCI address of the GPU whose memory this is. Empty for the machine's RAM.
  std::string device;
  // Whether the pods' cpuset lets them use its memory.
  bool allowed = true;

  // An unknown size counts as some.
  bool has_memory() const { return memory_bytes != 0; }
  bool has_usable_memory() const { return has_memory() && allowed; }
  bool operator==(const NumaNode&) const = default;
};

// The whole machine, whatever this process's cgroup allows. Cores, packages and caches are ordered by lowest CPU.
struct Topology {
  CpuSet online;
  CpuSet offline;
  std::vector<Core> cores;
  std::vector<Package> packages;
  std::vector<Cache> caches;
  // Online nodes, by id.
  std::vector<NumaNode> numa_nodes;
  // The CPUs of each core design, slowest first.
  std::vector<CpuSet> core_kinds;
  // Online CPUs that were booted without load balancing, and those without the timer tick.
  CpuSet isolated;
  CpuSet nohz_full;
  // Online CPUs outside the cpuset that limits the node or its pods.
  CpuSet disallowed;
  KubeletConfig kubelet;

  bool operator==(const Topology&) const = default;
};

}  // namespace assay
