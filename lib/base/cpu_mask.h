#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lib/base/cpu_set.h"

namespace assay {

// The kernel's hexadecimal form of a set of CPUs, such as "00000001,000000ff".
std::optional<CpuSet> ParseCpuMask(std::string_view text);
std::string FormatCpuMask(const CpuSet& cpus);

}  // namespace assay
