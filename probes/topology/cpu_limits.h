#pragma once

#include <string>

#include "probes/sysfs_reader.h"
#include "probes/topology/topology.h"

namespace assay {

// Where the cpuset controller is mounted, under cgroup v1 or v2.
std::string CpusetHierarchy(const HostFs& host);
// The directory of the cgroup that holds all pods, or the top of the hierarchy before the kubelet has made that.
std::string PodsCgroup(const HostFs& host, const std::string& hierarchy, std::string_view cgroup_root);

// The CPUs of the top cgroup, which limits a node in a container. Empty when unknown.
CpuSet TopCgroupCpus(const SysfsReader& facts);

// Fills in what the node's owner has set aside, once the online CPUs are known: the isolated and tickless CPUs, the
// kubelet's, and the pods' cpuset. The `previous` settings of the kubelet stand while it is down or they are
// unreadable.
void FindCpuLimits(const SysfsReader& facts, const std::string& kubelet_directory, const KubeletConfig& previous,
                   Topology& topology);

}  // namespace assay
