#include "probes/topology/cpu_limits.h"

#include <algorithm>

#include "probes/kernel_command_line.h"

namespace assay {
namespace {

// "isolcpus=[FLAG,...]LIST". With flags, only `domain` takes the CPUs out of load balancing.
CpuSet ParseIsolcpus(std::string_view value, std::string_view wanted_flag) {
  const size_t list = std::min(value.find_first_of("0123456789"), value.size());
  const std::vector<std::string_view> flags = Split(list == 0 ? "domain" : value.substr(0, list), ',');
  if (std::ranges::count(flags, wanted_flag) == 0) return {};
  return CpuSet::Parse(value.substr(list)).value_or(CpuSet());
}

// Nothing without the file. Some kernels print an unset nohz_full as "(null)".
std::optional<CpuSet> ReadBootList(const SysfsReader& facts, std::string_view name) {
  const std::string path = fmt::format("{}/{}", kCpuDirectory, name);
  return facts.Text(path) == "(null)" ? CpuSet() : facts.CpuList(path);
}

// The kernel's lists say what took effect. The command line stands in for one that is missing.
void FindBootIsolation(const SysfsReader& facts, Topology& topology) {
  const auto isolated = ReadBootList(facts, "isolated");
  const auto nohz_full = ReadBootList(facts, "nohz_full");
  // A kernel that has only the first list is built without nohz_full, and ignores the parameter.
  const std::string command_line = isolated ? "" : facts.Text(kKernelCommandLinePath).value_or("");
  for (const auto& [name, value] : ParseKernelCommandLine(command_line)) {
    if (name == "nohz_full") topology.nohz_full |= CpuSet::Parse(value.value_or("")).value_or(CpuSet());
    if (name != "isolcpus") continue;
    topology.isolated |= ParseIsolcpus(value.value_or(""), "domain");
    topology.nohz_full |= ParseIsolcpus(value.value_or(""), "nohz");
  }
  topology.isolated = isolated.value_or(topology.isolated) & topology.online;
  topology.nohz_full = nohz_full.value_or(topology.nohz_full) & topology.online;
}

// "/a/b/kubepods" is "/a.slice/a-b.slice/a-b-kubepods.slice".
std::string SystemdCgroup(std::string_view cgroup) {
  std::string path;
  std::string unit;
  for (std::string_view part : Split(cgroup, '/')) {
    if (part.empty()) continue;
    if (part.ends_with(".slice")) {
      unit = part.substr(0, part.rfind('.'));
    } else {
      std::string escaped(part);
      std::ranges::replace(escaped, '-', '_');
      unit += (unit.empty() ? "" : "-") + escaped;
    }
    path += fmt::format("/{}.slice", unit);
  }
  return path;
}

// `resource` is "cpus" or "mems". A cgroup without the controller has what its nearest ancestor has.
std::optional<CpuSet> ReadEffective(const SysfsReader& facts, std::string_view hierarchy, std::string_view cgroup,
                                    std::string_view resource) {
  for (; cgroup.size() >= hierarchy.size(); cgroup = DirName(cgroup)) {
    // cgroup v2, v1, and v1 before Linux 3.17.
    for (const std::string_view name : {"{}/cpuset.{}.effective", "{}/cpuset.effective_{}", "{}/cpuset.{}"}) {
      auto members = facts.CpuList(fmt::format(fmt::runtime(name), cgroup, resource));
      if (members && !members->empty()) return members;
    }
  }
  return std::nullopt;
}

void FindPodsCpuset(const SysfsReader& facts, Topology& topology) {
  const std::string hierarchy = CpusetHierarchy(facts.host());
  const std::string cgroup = PodsCgroup(facts.host(), hierarchy, topology.kubelet.cgroup_root);
  // A container's partition takes its CPUs out of every ancestor's effective ones. They are in the exclusive list from
  // before that until after it, so one of two readings has them.
  const auto exclusive = [&] { return facts.CpuList(cgroup + "/cpuset.cpus.exclusive").value_or(CpuSet()); };
  const CpuSet exclusive_before = exclusive();
  auto cpus = ReadEffective(facts, hierarchy, cgroup, "cpus");
  if (cpus) *cpus |= exclusive_before | exclusive();
  if (cpus && cpus->Intersects(topology.online)) topology.disallowed = topology.online - *cpus;
  const auto nodes = ReadEffective(facts, hierarchy, cgroup, "mems");
  for (NumaNode& node : topology.numa_nodes) node.allowed = !nodes || nodes->Contains(node.id);
}

}  // namespace

std::string CpusetHierarchy(const HostFs& host) {
  return host.Exists("/sys/fs/cgroup/cpuset") ? "/sys/fs/cgroup/cpuset" : "/sys/fs/cgroup";
}

std::string PodsCgroup(const HostFs& host, const std::string& hierarchy, std::string_view cgroup_root) {
  // kind's nodes have the root /kubelet.
  for (const std::string_view root : {Trim(cgroup_root, "/"), std::string_view(), std::string_view("kubelet")}) {
    const std::string cgroup = root.empty() ? "/kubepods" : fmt::format("/{}/kubepods", root);
    for (const std::string& name : {SystemdCgroup(cgroup), cgroup}) {
      if (host.Exists(hierarchy + name)) return hierarchy + name;
    }
  }
  return hierarchy;
}

CpuSet TopCgroupCpus(const SysfsReader& facts) {
  const std::string hierarchy = CpusetHierarchy(facts.host());
  return ReadEffective(facts, hierarchy, hierarchy, "cpus").value_or(CpuSet());
}

void FindCpuLimits(const SysfsReader& facts, const std::string& kubelet_directory, const KubeletConfig& previous,
                   Topology& topology) {
  FindBootIsolation(facts, topology);
  // Opened anew to be unobserved: a snapshot must copy neither processes' arguments nor the kubelet's files.
  const auto kubelet = HostFs::Open(facts.host().root()).and_then([&](const HostFs& host) {
    return ReadKubeletConfig(host, kubelet_directory);
  });
  if (!kubelet) facts.AddError(kubelet.error().message);
  topology.kubelet = kubelet && (kubelet->running || !previous.running) ? *kubelet : previous;
  FindPodsCpuset(facts, topology);
}

}  // namespace assay
