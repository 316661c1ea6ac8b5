#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/cpu_set.h"
#include "lib/base/host_fs.h"

namespace assay {

enum class InterruptKind : uint8_t {
  // A device's, which can be sent to other CPUs.
  kMovable,
  // A device's, whose CPUs the kernel chooses.
  kManaged,
  kTimer,
  // From another CPU.
  kIpi,
  kOther,
};
// In that order.
constexpr std::array<std::string_view, 5> kInterruptKindNames = {"movable", "managed", "timer", "ipi", "other"};

// A row of /proc/interrupts.
struct InterruptRow {
  // "24" or "LOC".
  std::string id;
  // Its handlers' names, or the kernel's description.
  std::string name;
  // For each set of CPUs that was asked about. Like the kernel's own counts, these wrap around.
  std::vector<uint32_t> counts;
};

// Reads the lines of /proc/interrupts, the heading first.
class InterruptParser {
 public:
  explicit InterruptParser(std::vector<CpuSet> cpu_sets) : cpu_sets_(std::move(cpu_sets)) {}

  // Nothing for the heading, and for a row that has no count for each CPU.
  std::optional<InterruptRow> Parse(std::string_view line);

 private:
  const std::vector<CpuSet> cpu_sets_;
  // For each column, the sets that have its CPU. Offline CPUs have no column.
  std::vector<std::vector<size_t>> columns_;
};

// Row by row, since the file has megabytes on a large machine. It may have 256 MiB.
Status ForEachInterrupt(const HostFs& host, std::vector<CpuSet> cpu_sets,
                        const std::function<void(const InterruptRow&)>& visit);

InterruptKind KindOfInterrupt(const HostFs& host, const InterruptRow& row);

}  // namespace assay
