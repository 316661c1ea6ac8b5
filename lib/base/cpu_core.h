#pragma once

#include <cstdint>
#include <optional>

#include "lib/base/cpu_set.h"

namespace assay {

// The two designs of core in a hybrid CPU. Every core of any other CPU counts as kPerformance.
enum class CoreKind : uint8_t { kPerformance, kEfficiency };

// A physical core.
struct Core {
  // Its online threads; never empty.
  CpuSet cpus;
  // Index into the machine's packages.
  std::optional<int> package;
  // The kernel's id. Nothing for a core whose node is offline; 0 on a kernel without NUMA. Of several nodes that list
  // the core, the first that has memory.
  std::optional<int> numa_node;
  // Index into the machine's caches of its last-level cache.
  std::optional<int> last_cache;
  CoreKind kind = CoreKind::kPerformance;

  bool operator==(const Core&) const = default;
};

}  // namespace assay
