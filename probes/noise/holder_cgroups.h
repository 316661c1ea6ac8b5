#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/cpu_set.h"
#include "lib/base/host_fs.h"

namespace assay {

// The kind of cpuset partition that the kernel says a cgroup is. An invalid one counts as none.
enum class HolderPartition : uint8_t { kNone, kRoot, kIsolated };

// A container that runs on reserved CPUs alone.
struct HolderCgroup {
  // From the top of the hierarchy. Its parent is the pod's.
  std::string path;
  CpuSet cpus;
  HolderPartition partition = HolderPartition::kNone;
};

// Whether a cgroup of this name is a pod's, under either of the kubelet's drivers.
bool IsPodCgroup(std::string_view name);

// Under cgroup v1 or v2. `cgroup_root` is the kubelet's.
std::vector<HolderCgroup> FindHolderCgroups(const HostFs& host, std::string_view cgroup_root, const CpuSet& reserved);

// What a cgroup's own CPU limit has cost it.
struct Throttling {
  uint64_t periods = 0;
  uint64_t microseconds = 0;
};
Throttling ReadThrottling(const HostFs& host, std::string_view cgroup);

}  // namespace assay
