#include "probes/noise/noise_meter.h"

#include <algorithm>
#include <limits>

namespace assay {
namespace {

uint64_t Growth(uint64_t before, uint64_t after) { return after > before ? after - before : 0; }

// The count wraps around, and starts again when a driver is reloaded.
uint32_t InterruptGrowth(uint32_t before, uint32_t after) {
  const uint32_t growth = after - before;
  return growth > std::numeric_limits<uint32_t>::max() / 2 ? after : growth;
}

// /proc/uptime begins with seconds to two places.
uint64_t HundredthsSinceBoot(const HostFs& host) {
  std::string digits = host.Attribute("/proc/uptime").value_or("");
  digits.resize(std::min(digits.find(' '), digits.size()));
  std::erase(digits, '.');
  return ParseInteger<uint64_t>(digits).value_or(std::numeric_limits<uint64_t>::max());
}

}  // namespace

struct NoiseMeter::Holder {
  HolderNoise noise;
  std::vector<std::string> cgroups;
  // Whether the last measurement had it.
  bool known = false;

  bool Owns(const HostTask& task) const {
    return std::ranges::any_of(cgroups, [&](const std::string& cgroup) {
      return task.cgroups.find(BaseName(cgroup)) != std::string_view::npos;
    });
  }
};

// A container that has several grants, or some of whose CPUs are offline, matches none exactly.
std::vector<NoiseMeter::Holder> NoiseMeter::MatchHolders(const std::vector<CpuSet>& grants,
                                                         const std::vector<HolderCgroup>& cgroups) {
  std::vector<Holder> holders;
  for (auto grant = grants.begin(); grant != grants.end(); ++grant) {
    if (std::find(grants.begin(), grant, *grant) != grant) continue;
    Holder holder{.noise = {.cpus = *grant, .partition = HolderPartition::kIsolated}};
    for (const HolderCgroup& cgroup : cgroups) {
      if (!cgroup.cpus.Intersects(*grant)) continue;
      if (cgroup.cpus != *grant && std::ranges::find(grants, cgroup.cpus) != grants.end()) continue;
      holder.cgroups.push_back(cgroup.path);
      holder.noise.partition = std::min(holder.noise.partition, cgroup.partition);
    }
    if (!holder.cgroups.empty()) holders.push_back(std::move(holder));
  }
  return holders;
}

TaskCounters NoiseMeter::Increase(const HostTask& task) const {
  const TaskCounters& now = task.counters;
  const auto found = std::ranges::lower_bound(last_.tasks, task.tid, {}, &std::pair<int, TaskCounters>::first);
  if (found == last_.tasks.end() || found->first != task.tid || found->second.started != now.started) {
    // An older thread has only now been let onto the CPUs, and its counts are from elsewhere.
    return now.started >= last_.time ? now : TaskCounters();
  }
  const TaskCounters& before = found->second;
  return {.run_nanoseconds = Growth(before.run_nanoseconds, now.run_nanoseconds),
          .wait_nanoseconds = Growth(before.wait_nanoseconds, now.wait_nanoseconds),
          .preemptions = Growth(before.preemptions, now.preemptions)};
}

Status NoiseMeter::MeasureTasks(std::vector<Holder>& holders, Counters& now) const {
  CpuSet all;
  for (const Holder& holder : holders) all |= holder.noise.cpus;
  ASSAY_TRY(ForEachTaskAllowedOn(host_, all, [&](const HostTask& task) {
    now.tasks.emplace_back(task.tid, task.counters);
    for (Holder& holder : holders) {
      HolderNoise& noise = holder.noise;
      if (!task.allowed.Intersects(noise.cpus)) continue;
      const bool was_here = holder.known && noise.cpus.Contains(task.last_cpu);
      const TaskCounters increase = was_here ? Increase(task) : TaskCounters();
      if (holder.Owns(task)) {
        ++noise.threads;
        noise.preemptions += increase.preemptions;
        noise.wait_nanoseconds += increase.wait_nanoseconds;
      } else if (task.kind != TaskKind::kPerCpu || increase.run_nanoseconds > 0) {
        const std::string_view name = detail_ == Detail::kByName ? task.name : "";
        ForeignTasks& foreign = noise.foreign_tasks[{task.kind, std::string(name)}];
        foreign.pid = foreign.threads == 0 ? task.pid : std::min(foreign.pid, task.pid);
        ++foreign.threads;
        foreign.run_nanoseconds += increase.run_nanoseconds;
      }
    }
  }));
  std::ranges::sort(now.tasks, {}, &std::pair<int, TaskCounters>::first);
  now.tasks.shrink_to_fit();
  return {};
}

Status NoiseMeter::MeasureInterrupts(std::vector<Holder>& holders, Counters& now) const {
  std::vector<CpuSet> cpu_sets;
  std::vector<std::string> keys;
  for (const Holder& holder : holders) {
    cpu_sets.push_back(holder.noise.cpus);
    keys.push_back(holder.noise.cpus.ToString());
    now.interrupts[keys.back()];
  }
  return ForEachInterrupt(host_, std::move(cpu_sets), [&](const InterruptRow& row) {
    const size_t hash = std::hash<std::string>()(row.id + row.name);
    std::optional<InterruptKind> kind;
    for (size_t i = 0; i < holders.size(); ++i) {
      if (row.counts[i] == 0) continue;
      now.interrupts[keys[i]][hash] = row.counts[i];
      if (!holders[i].known) continue;
      const std::map<size_t, uint32_t>& before = last_.interrupts.at(keys[i]);
      const uint32_t count = InterruptGrowth(before.contains(hash) ? before.at(hash) : 0, row.counts[i]);
      if (count == 0) continue;
      if (!kind) kind = KindOfInterrupt(host_, row);
      std::vector<InterruptNoise>& interrupts = holders[i].noise.interrupts;
      if (detail_ == Detail::kByName) {
        interrupts.push_back({row.id, row.name, *kind, count});
      } else if (const auto sum = std::ranges::find(interrupts, *kind, &InterruptNoise::kind);
                 sum != interrupts.end()) {
        sum->count += count;
      } else {
        interrupts.push_back({.kind = *kind, .count = count});
      }
    }
  });
}

void NoiseMeter::MeasureThrottling(Holder& holder, Counters& now) const {
  StringSet pods;
  const auto add = [&](const std::string& cgroup, Throttling& sum) {
    const Throttling after = now.throttling[cgroup] = ReadThrottling(host_, cgroup);
    const auto before = last_.throttling.find(cgroup);
    if (!holder.known || before == last_.throttling.end()) return;
    sum.periods += Growth(before->second.periods, after.periods);
    sum.microseconds += Growth(before->second.microseconds, after.microseconds);
  };
  for (const std::string& cgroup : holder.cgroups) {
    add(cgroup, holder.noise.container_throttling);
    pods.emplace(DirName(cgroup));
  }
  for (const std::string& pod : pods) add(pod, holder.noise.pod_throttling);
}

Result<std::vector<HolderNoise>> NoiseMeter::Measure(const std::vector<CpuSet>& grants, std::string_view cgroup_root) {
  CpuSet reserved;
  for (const CpuSet& cpus : grants) reserved |= cpus;
  std::vector<Holder> holders;
  if (!reserved.empty()) holders = MatchHolders(grants, FindHolderCgroups(host_, cgroup_root, reserved));
  Counters now;
  if (!holders.empty()) {
    for (Holder& holder : holders) holder.known = last_.interrupts.contains(holder.noise.cpus.ToString());
    now.time = HundredthsSinceBoot(host_);
    ASSAY_TRY(MeasureInterrupts(holders, now));
    ASSAY_TRY(MeasureTasks(holders, now));
  }
  std::vector<HolderNoise> noise;
  for (Holder& holder : holders) {
    MeasureThrottling(holder, now);
    noise.push_back(std::move(holder.noise));
  }
  last_ = std::move(now);
  return noise;
}

}  // namespace assay
