#pragma once

#include <vector>

#include "allocator/isolation/host_record.h"
#include "probes/noise/noise_meter.h"

namespace assay {

constexpr IsolationLevel LevelGivenBy(HolderPartition partition) {
  if (partition == HolderPartition::kNone) return IsolationLevel::kContainers;
  return partition == HolderPartition::kRoot ? IsolationLevel::kExclusive : IsolationLevel::kIsolated;
}

// On CPUs that were isolated at boot the kernel allows only an isolated partition. Where that stands for the level
// exclusive, interrupts have not been moved, so it counts as a root one.
inline void CapToWantedLevels(const HostFs& host, std::vector<HolderNoise>& holders) {
  const HostRecord record = ReadHostRecord(host).value_or(HostRecord());
  for (HolderNoise& holder : holders) {
    for (const IsolatedContainer& wanted : record.holders) {
      const bool asks_less = wanted.cpus.Intersects(holder.cpus) && wanted.level != IsolationLevel::kIsolated;
      if (asks_less && holder.partition == HolderPartition::kIsolated) holder.partition = HolderPartition::kRoot;
    }
  }
}

}  // namespace assay
