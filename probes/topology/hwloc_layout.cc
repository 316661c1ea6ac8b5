#include "probes/topology/hwloc_layout.h"

#include <hwloc.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <mutex>

#include "base/flags.h"
#include "probes/cpu/cpu_files.h"

namespace assay {
namespace {

using Handle = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;

Handle Load(const HostFs& host) {
  static std::mutex environment;
  const std::scoped_lock lock(environment);
  PrepareHwlocEnvironment(host);
  hwloc_topology_t raw = nullptr;
  if (hwloc_topology_init(&raw) != 0) return {nullptr, hwloc_topology_destroy};
  Handle handle(raw, hwloc_topology_destroy);
  hwloc_topology_set_flags(raw, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED | HWLOC_TOPOLOGY_FLAG_NO_DISTANCES |
                                    HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS | HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS);
  hwloc_topology_set_all_types_filter(raw, HWLOC_TYPE_FILTER_KEEP_NONE);
  for (const auto type : {HWLOC_OBJ_PACKAGE, HWLOC_OBJ_CORE, HWLOC_OBJ_L1CACHE, HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L3CACHE,
                          HWLOC_OBJ_L4CACHE}) {
    hwloc_topology_set_type_filter(raw, type, HWLOC_TYPE_FILTER_KEEP_ALL);
  }
  if (hwloc_topology_load(raw) != 0) handle.reset();
  return handle;
}

// hwloc aborts on a garbled list of nodes, and trusts the size of a range.
bool IsSoundOrMissing(const HostFs& host, std::string_view list_path) {
  const auto text = host.Read(list_path);
  if (!text) return text.error().not_found() && host.SafeForLibraries(list_path);
  const auto members = CpuSet::Parse(Trim(*text));
  return members && !members->empty() && WithoutBom(*text) == *text;
}

bool CanBeTrusted(const HostFs& host, const CpuSet& online) {
  const auto safe = [&host](std::string_view path) { return host.SafeForLibraries(path); };
  return IsSoundOrMissing(host, kOnlineCpusPath) && IsSoundOrMissing(host, kOnlineNodesPath) && safe(kCpuDirectory) &&
         safe("/proc/cpuinfo") && safe("/proc/meminfo") &&
         std::ranges::all_of(online.Members(), [&](int cpu) { return safe(CpuFile(cpu, "topology")); });
}

void Collect(const hwloc_obj& object, const CpuSet& online, CpuLayout& layout) {
  CpuSet cpus;
  for (int cpu = hwloc_bitmap_first(object.cpuset); cpu >= 0 && cpu < CpuSet::kLimit;
       cpu = hwloc_bitmap_next(object.cpuset, cpu)) {
    if (online.Contains(cpu)) cpus.Add(cpu);
  }
  if (cpus.empty()) return;
  if (object.type == HWLOC_OBJ_CORE) {
    layout.cores.push_back(std::move(cpus));
  } else if (object.type == HWLOC_OBJ_PACKAGE) {
    layout.packages.push_back({static_cast<int>(object.os_index), std::move(cpus)});
  } else if (hwloc_obj_type_is_dcache(object.type) != 0) {
    layout.caches.push_back({static_cast<int>(object.attr->cache.depth), object.attr->cache.size, std::move(cpus)});
  }
  for (const hwloc_obj* child = object.first_child; child != nullptr; child = child->next_sibling) {
    if (child->type != HWLOC_OBJ_PU) Collect(*child, online, layout);
  }
}

}  // namespace

void PrepareHwlocEnvironment(const HostFs& host) {
  const StringMap wanted = {
      {"HWLOC_FSROOT", host.root()},
      // Any other backend would describe the machine that this program runs on.
      {"HWLOC_COMPONENTS", "linux,stop"},
      {"HWLOC_PLUGINS_PATH", "/dev/null"},
      {"HWLOC_ALLOW", "all"},
      {"HWLOC_HIDE_ERRORS", "2"},
      {"HWLOC_KNL_NUMA_QUIRK", "0"},
      {"HWLOC_NO_HARDWIRED_TOPOLOGY", "1"},
  };
  std::vector<std::string> unwanted;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string_view name = text.substr(0, text.find('='));
    if (name.starts_with("HWLOC_") && !wanted.contains(name)) unwanted.emplace_back(name);
  }
  // NOLINTBEGIN(concurrency-mt-unsafe): see the header.
  for (const std::string& name : unwanted) unsetenv(name.c_str());
  for (const auto& [name, value] : wanted) {
    if (Environment(name.c_str()) != value) setenv(name.c_str(), value.c_str(), 1);
  }
  // NOLINTEND(concurrency-mt-unsafe)
}

CpuLayout LoadHwlocLayout(const HostFs& host, const CpuSet& online) {
  CpuLayout layout;
  if (!CanBeTrusted(host, online)) return layout;
  if (const Handle handle = Load(host)) Collect(*hwloc_get_root_obj(handle.get()), online, layout);
  return layout;
}

std::vector<std::string> FilesReadByHwloc(const HostFs& host, const Topology& topology) {
  std::vector<std::string> files = {"/proc/cpuinfo", "/proc/hwloc-nofile-info"};
  for (const int cpu : topology.online.Members()) {
    for (const std::string_view name :
         {"core_id", "physical_package_id", "core_cpus", "package_cpus", "thread_siblings", "core_siblings",
          "thread_siblings_list", "core_siblings_list"}) {
      files.push_back(CpuFile(cpu, fmt::format("topology/{}", name)));
    }
    for (const std::string& index : host.List(CpuFile(cpu, "cache")).value_or(std::vector<std::string>())) {
      for (const std::string_view name : {"level", "type", "size", "shared_cpu_map", "shared_cpu_list"}) {
        files.push_back(CpuFile(cpu, fmt::format("cache/{}/{}", index, name)));
      }
    }
  }
  for (const NumaNode& node : topology.numa_nodes) files.push_back(NodeFile(node.id, "cpumap"));
  return files;
}

}  // namespace assay
