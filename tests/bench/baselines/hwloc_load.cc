// The least that a program can do to learn a machine's CPUs and devices through hwloc.

#include <hwloc.h>

int main() {
  hwloc_topology_t topology = nullptr;
  hwloc_topology_init(&topology);
  hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_ALL);
  const int failed = hwloc_topology_load(topology);
  hwloc_topology_destroy(topology);
  return failed == 0 ? 0 : 1;
}
