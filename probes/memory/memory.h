#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "probes/probed.h"
#include "probes/sysfs_reader.h"

namespace assay {

// In a snapshot: the kernel's page size in KiB, which a live machine tells without a file.
constexpr std::string_view kPageSizePath = "/assay/page-kib";

struct MachineMemory {
  // The memory that the kernel manages, less that of devices. The figure moves a little with each boot and kernel
  // version.
  uint64_t usable_bytes = 0;
  // The installed memory, in whole GiB and at least 1. The figure is stable.
  int64_t gib = 0;
  std::optional<int64_t> page_kib;

  bool operator==(const MachineMemory&) const = default;
};

extern const ProbeSpec<MachineMemory> kMemoryProbe;

// By id, the NUMA nodes that hold a GPU's memory, each with that GPU's PCI address. The kernel counts such memory in
// MemTotal, as on POWER9 and Grace.
std::map<int, std::string> DeviceMemoryNodes(const SysfsReader& facts);

}  // namespace assay
