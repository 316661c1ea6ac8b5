#include "agent/huge_page_pools.h"

#include "probes/sysfs_reader.h"

namespace assay::agent {

std::vector<HugePagePool> ReadHugePagePools(const HostFs& host) {
  ReadErrors unreported;
  const SysfsReader sysfs(host, unreported);
  std::vector<HugePagePool> pools;
  for (const int node : sysfs.Numbered(kNodeDirectory, "node")) {
    const std::string directory = NodeFile(node, "hugepages");
    // "hugepages-2048kB"
    for (const std::string& name : sysfs.Entries(directory)) {
      const int64_t page_bytes = int64_t{1024} * ParseInteger<int32_t>(Trim(name, "hugepas-kB")).value_or(0);
      const auto bytes_in = [&](std::string_view file) {
        return page_bytes * sysfs.Number<int32_t>(fmt::format("{}/{}/{}", directory, name, file)).value_or(0);
      };
      pools.push_back({node, page_bytes, bytes_in("nr_hugepages"), bytes_in("free_hugepages")});
    }
  }
  return pools;
}

}  // namespace assay::agent
