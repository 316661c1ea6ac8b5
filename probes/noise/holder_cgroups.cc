#include "probes/noise/holder_cgroups.h"

#include <algorithm>

#include "probes/topology/cpu_limits.h"

namespace assay {
namespace {

// Under systemd, crun runs a container in this child of its cgroup.
constexpr std::string_view kCrunChild = "/container";

HolderPartition ReadPartition(const HostFs& host, std::string_view directory) {
  const auto state = host.Attribute(fmt::format("{}/cpuset.cpus.partition", directory));
  if (state == "isolated") return HolderPartition::kIsolated;
  return state == "root" ? HolderPartition::kRoot : HolderPartition::kNone;
}

CpuSet ReadConfiguredCpus(const HostFs& host, const std::string& directory) {
  for (const std::string_view child : {kCrunChild, std::string_view()}) {
    const auto cpus = CpuSet::Parse(host.Attribute(fmt::format("{}{}/cpuset.cpus", directory, child)).value_or(""));
    if (cpus && !cpus->empty()) return *cpus;
  }
  return {};
}

// The pods below `directory`, and below the cgroups of the QoS classes in it.
void AddPodDirectories(const HostFs& host, const std::string& directory, bool in_class,
                       std::vector<std::string>& pods) {
  for (const std::string& name : host.List(directory).value_or(std::vector<std::string>())) {
    if (IsPodCgroup(name)) {
      pods.push_back(fmt::format("{}/{}", directory, name));
    } else if (!in_class && (MatchesWildcard("*burstable*", name) || MatchesWildcard("*besteffort*", name))) {
      AddPodDirectories(host, fmt::format("{}/{}", directory, name), true, pods);
    }
  }
}

}  // namespace

// "podUID", or "kubepods-burstable-podUID.slice". A static pod's UID has 32 digits.
bool IsPodCgroup(std::string_view name) {
  constexpr size_t kShortestName = 3 + 32;
  return name.size() >= kShortestName && (name.starts_with("pod") || MatchesWildcard("*kubepods*-pod*.slice", name));
}

std::vector<HolderCgroup> FindHolderCgroups(const HostFs& host, std::string_view cgroup_root, const CpuSet& reserved) {
  // No file of a cgroup has so long a name.
  constexpr size_t kContainerIdBytes = 64;
  const std::string hierarchy = CpusetHierarchy(host);
  std::vector<std::string> pods;
  AddPodDirectories(host, PodsCgroup(host, hierarchy, cgroup_root), false, pods);
  std::vector<HolderCgroup> holders;
  for (const std::string& pod : pods) {
    for (const std::string& name : host.List(pod).value_or(std::vector<std::string>())) {
      if (name.size() < kContainerIdBytes) continue;
      const std::string directory = fmt::format("{}/{}", pod, name);
      CpuSet cpus = ReadConfiguredCpus(host, directory);
      if (cpus.empty() || !reserved.Contains(cpus)) continue;
      const HolderPartition partition = std::max({ReadPartition(host, pod), ReadPartition(host, directory),
                                                  ReadPartition(host, directory + std::string(kCrunChild))});
      holders.push_back({directory.substr(hierarchy.size()), std::move(cpus), partition});
    }
  }
  return holders;
}

Throttling ReadThrottling(const HostFs& host, std::string_view cgroup) {
  const std::string_view hierarchy = host.Exists("/sys/fs/cgroup/cpu") ? "/sys/fs/cgroup/cpu" : "/sys/fs/cgroup";
  Throttling throttling;
  for (const std::string_view child : {kCrunChild, std::string_view()}) {
    const StringMap stat =
        ParseKeyedLines(host.Attribute(fmt::format("{}{}{}/cpu.stat", hierarchy, cgroup, child)).value_or(""), ' ');
    const auto number = [&stat](std::string_view key) {
      return ParseInteger<uint64_t>(ValueAt(stat, key)).value_or(0);
    };
    throttling.periods += number("nr_throttled");
    // The second is cgroup v1's, in nanoseconds.
    throttling.microseconds += number("throttled_usec") + number("throttled_time") / 1000;
  }
  return throttling;
}

}  // namespace assay
