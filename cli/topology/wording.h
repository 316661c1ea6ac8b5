#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "lib/base/cpu_set.h"

// How the outline and the map put a machine's amounts.
namespace assay::cli {

// "1.25 MiB"
std::string DescribeSize(uint64_t bytes);
// "1 core", "2 cores"
std::string Counted(size_t count, std::string_view noun);
// "driver nvidia 550.107.02", or "no driver"
std::string DescribeDriver(std::string_view driver, std::string_view version);
// "CPUs 0-3,8". Machines that deal CPUs out to their sockets in turn would fill a line, and get "CPUs 0,2,...,110".
std::string CpuList(const CpuSet& set);

}  // namespace assay::cli
