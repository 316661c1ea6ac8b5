#include "probes/noise/tasks.h"

#include <algorithm>

#include "probes/noise/holder_cgroups.h"

namespace assay {
namespace {

// `key` has a line break in front, since a thread can give itself any name, though with none.
std::string_view StatusField(std::string_view status, std::string_view key) {
  const size_t at = status.find(key);
  if (at == std::string_view::npos) return {};
  const std::string_view rest = status.substr(at + key.size());
  return Trim(rest.substr(0, rest.find('\n')));
}

// From inside a cgroup namespace, a path begins with steps upwards and may not name kubepods.
bool IsInAPod(std::string_view cgroups) { return std::ranges::any_of(Split(cgroups, '/'), IsPodCgroup); }

TaskKind KindOfTask(const TaskStat& stat, const CpuSet& allowed, std::string_view cgroups) {
  if (!stat.in_kernel) return IsInAPod(cgroups) ? TaskKind::kContainer : TaskKind::kProcess;
  if (stat.name.starts_with("irq/")) return TaskKind::kInterruptThread;
  if (stat.name.starts_with("kworker/u")) return TaskKind::kWorkqueue;
  if (allowed.size() == 1 && stat.bound) return TaskKind::kPerCpu;
  return stat.bound ? TaskKind::kWorkqueue : TaskKind::kKernelThread;
}

TaskCounters ReadTaskCounters(const HostFs& host, const std::string& directory, std::string_view status,
                              const TaskStat& stat) {
  constexpr uint64_t kNanosecondsPerHundredth = 10'000'000;
  TaskCounters counters{
      .started = stat.started,
      .run_nanoseconds = stat.run_hundredths * kNanosecondsPerHundredth,
      .preemptions = ParseInteger<uint64_t>(StatusField(status, "\nnonvoluntary_ctxt_switches:")).value_or(0)};
  // A kernel without scheduler statistics lacks the file, or fills it with zeros.
  const std::string schedstat = host.Attribute(directory + "/schedstat").value_or("");
  if (const std::vector<std::string_view> times = Words(schedstat); times.size() >= 2 && times[0] != "0") {
    counters.run_nanoseconds = ParseInteger<uint64_t>(times[0]).value_or(0);
    counters.wait_nanoseconds = ParseInteger<uint64_t>(times[1]).value_or(0);
  }
  return counters;
}

void VisitThreads(const HostFs& host, int pid, const CpuSet& cpus, const std::function<void(const HostTask&)>& visit) {
  const std::string process = fmt::format("/proc/{}", pid);
  // Most processes have no thread on the CPUs, and need neither.
  std::optional<std::string> name;
  std::string cgroups;
  for (const std::string& tid : host.List(process + "/task").value_or(std::vector<std::string>())) {
    const std::string directory = fmt::format("{}/task/{}", process, tid);
    const std::string status = host.Read(directory + "/status").value_or("");
    CpuSet allowed = CpuSet::Parse(StatusField(status, "\nCpus_allowed_list:")).value_or(CpuSet());
    if (!allowed.Intersects(cpus)) continue;
    const auto stat = ParseTaskStat(host.Attribute(directory + "/stat").value_or(""));
    if (!stat || stat->exited) continue;
    if (!name) {
      name = stat->in_kernel ? stat->name : host.Attribute(process + "/comm").value_or(stat->name);
      cgroups = stat->in_kernel ? "" : host.Attribute(directory + "/cgroup").value_or("");
    }
    const TaskKind kind = KindOfTask(*stat, allowed, cgroups);
    visit({.pid = pid,
           .tid = ParseInteger<int>(tid).value_or(pid),
           .name = *name,
           .cgroups = cgroups,
           .kind = kind,
           .allowed = std::move(allowed),
           .last_cpu = stat->last_cpu,
           .counters = ReadTaskCounters(host, directory, status, *stat)});
  }
}

}  // namespace

std::optional<TaskStat> ParseTaskStat(std::string_view text) {
  constexpr uint64_t kKernelThreadFlag = 0x00200000;
  constexpr uint64_t kNoSetAffinityFlag = 0x04000000;
  // The name may hold spaces and brackets.
  const size_t open = text.find('(');
  const size_t close = text.rfind(')');
  if (open == std::string_view::npos || close == std::string_view::npos || close < open) return std::nullopt;
  const std::vector<std::string_view> fields = Words(text.substr(close + 1));
  // Numbered as in proc(5), where the state is 3.
  const auto number = [&fields](size_t field) { return ParseInteger<uint64_t>(fields[field - 3]).value_or(0); };
  if (fields.size() < 39 - 2 || number(39) >= CpuSet::kLimit) return std::nullopt;
  return TaskStat{.name = std::string(text.substr(open + 1, close - open - 1)),
                  .exited = fields[0] == "Z" || fields[0] == "X",
                  .in_kernel = (number(9) & kKernelThreadFlag) != 0,
                  .bound = (number(9) & kNoSetAffinityFlag) != 0,
                  .run_hundredths = number(14) + number(15),
                  .started = number(22),
                  .last_cpu = static_cast<int>(number(39))};
}

Status ForEachTaskAllowedOn(const HostFs& host, const CpuSet& cpus, const std::function<void(const HostTask&)>& visit) {
  ASSAY_ASSIGN(const std::vector<std::string> entries, host.List("/proc"));
  for (const std::string& entry : entries) {
    if (const auto pid = ParseInteger<int>(entry)) VisitThreads(host, *pid, cpus, visit);
  }
  return {};
}

}  // namespace assay
