#include "cli/topology/wording.h"

#include <algorithm>
#include <array>
#include <vector>

#include "lib/base/file.h"
#include "lib/base/text.h"

namespace assay::cli {

std::string DescribeSize(uint64_t bytes) {
  constexpr std::array<std::string_view, 4> kUnits = {"KiB", "MiB", "GiB", "TiB"};
  double amount = static_cast<double>(bytes) / kKiB;
  size_t unit = 0;
  for (; amount >= kKiB && unit + 1 < kUnits.size(); ++unit) amount /= kKiB;
  return fmt::format("{:.{}g} {}", amount, amount < 999 ? 3 : 4, kUnits.at(unit));
}

std::string Counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string DescribeDriver(std::string_view driver, std::string_view version) {
  return driver.empty() ? "no driver" : std::string(Trim(fmt::format("driver {} {}", driver, version)));
}

std::string CpuList(const CpuSet& set) {
  const std::vector<int> cpus = set.Members();
  const bool strided = cpus.size() > 4 && cpus[1] - cpus[0] > 1 && std::ranges::adjacent_find(cpus, [&](int a, int b) {
                                                                     return b - a != cpus[1] - cpus[0];
                                                                   }) == cpus.end();
  if (strided) return fmt::format("CPUs {},{},...,{}", cpus[0], cpus[1], cpus.back());
  return fmt::format("CPU{} {}", cpus.size() == 1 ? "" : "s", set.ToString());
}

}  // namespace assay::cli
