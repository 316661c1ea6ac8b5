#include "cli/noise/report.h"

#include <algorithm>
#include <array>

#include "agent/plan/holder_noise.h"
#include "cli/noise/fixes.h"
#include "lib/base/short_list.h"

namespace assay::cli {
namespace {

using NamedTasks = std::pair<std::pair<TaskKind, std::string>, ForeignTasks>;

struct GrantNames {
  std::string in_namespace;
  std::string name;
  // Empty for a claim. An init container has the CPUs of the one that follows it, so there can be several.
  std::vector<std::string> containers;
};

GrantNames NamesOfGrants(const NoiseReport& report, const HolderNoise& holder) {
  GrantNames name;
  for (const auto& [owner, grant] : report.grants) {
    if (grant.cpus != holder.cpus) continue;
    name.in_namespace = grant.in_namespace;
    name.name = grant.name;
    if (!owner.is_claim()) name.containers.push_back(owner.container);
  }
  return name;
}

std::string_view LevelOfHolder(const HolderNoise& holder) { return NameOf(LevelGivenBy(holder.partition)); }

std::vector<NamedTasks> BusiestTasksFirst(const HolderNoise& holder) {
  std::vector<NamedTasks> tasks(holder.foreign_tasks.begin(), holder.foreign_tasks.end());
  std::ranges::stable_sort(tasks, std::greater(), [](const NamedTasks& it) { return it.second.run_nanoseconds; });
  return tasks;
}

std::vector<InterruptNoise> CommonestInterruptsFirst(const HolderNoise& holder) {
  std::vector<InterruptNoise> interrupts = holder.interrupts;
  std::ranges::stable_sort(interrupts, std::greater(), &InterruptNoise::count);
  return interrupts;
}

std::string AsMilliseconds(uint64_t nanoseconds) {
  return fmt::format("{:.1f} ms", static_cast<double>(nanoseconds) / 1e6);
}

// Rows that have one heading and one fix.
struct NoiseSection {
  std::string heading;
  NoiseFix fix;
  std::vector<std::vector<std::string>> rows;
};

NoiseSection& SectionFor(std::vector<NoiseSection>& sections, std::string_view heading, const NoiseFix& fix) {
  const auto found =
      std::ranges::find_if(sections, [&](const NoiseSection& it) { return it.heading == heading && it.fix == fix; });
  return found != sections.end() ? *found : sections.emplace_back(NoiseSection{std::string(heading), fix});
}

std::vector<NoiseSection> SectionsOf(const HolderNoise& holder, bool tickless) {
  // In the order of TaskKind, and of InterruptKind.
  constexpr std::array kTaskHeadings = {"Host processes",     "Other containers",  "Kernel threads",
                                        "Unbound workqueues", "Interrupt threads", "Per-CPU kernel threads"};
  constexpr std::array kInterruptHeadings = {"Movable interrupts", "Managed interrupts", "Timer interrupts",
                                             "Interrupts from other CPUs", "Other interrupts"};
  std::vector<NoiseSection> sections;
  for (const auto& [key, tasks] : BusiestTasksFirst(holder)) {
    const auto& [kind, name] = key;
    SectionFor(sections, kTaskHeadings.at(static_cast<size_t>(kind)), FixForTasks(holder, tickless, kind, name))
        .rows.push_back({Printable(name), fmt::format("pid {}", tasks.pid),
                         fmt::format("{} thread{}", tasks.threads, tasks.threads == 1 ? "" : "s"),
                         tasks.run_nanoseconds > 0 ? "ran " + AsMilliseconds(tasks.run_nanoseconds) : "may run here"});
  }
  for (const InterruptNoise& interrupts : CommonestInterruptsFirst(holder)) {
    SectionFor(sections, kInterruptHeadings.at(static_cast<size_t>(interrupts.kind)),
               FixForInterrupts(holder, tickless, interrupts))
        .rows.push_back({Printable(interrupts.id), Printable(interrupts.name), std::to_string(interrupts.count)});
  }
  if (holder.preemptions > 0) {
    sections.push_back({"Preemptions",
                        FixForPreemptions(holder),
                        {{fmt::format("{}, and {} of waiting for a CPU", holder.preemptions,
                                      AsMilliseconds(holder.wait_nanoseconds))}}});
  }
  for (const bool of_pod : {false, true}) {
    const Throttling& throttling = of_pod ? holder.pod_throttling : holder.container_throttling;
    if (throttling.periods == 0) continue;
    sections.push_back(
        {of_pod ? "Throttling of the pod" : "Throttling of the container",
         FixForThrottling(of_pod),
         {{fmt::format("{} in {} periods", AsMilliseconds(throttling.microseconds * 1000), throttling.periods)}}});
  }
  return sections;
}

std::string SectionAsText(NoiseSection section) {
  constexpr size_t kMaxRows = 8;
  const size_t hidden = section.rows.size() - ItemsToShow(section.rows.size(), kMaxRows);
  section.rows.resize(section.rows.size() - hidden);
  std::string text = fmt::format("  {}\n", section.heading);
  const std::string table = FormatTable(section.rows);
  for (const std::string_view line : Lines(table)) text += fmt::format("    {}\n", line);
  if (hidden > 0) text += fmt::format("    and {} more, which --no-truncate lists\n", hidden);
  return text + fmt::format("    {}: {}\n", section.fix.needs_reboot ? "Needs a reboot" : "Fix", section.fix.text);
}

Value WithFix(Value entry, const NoiseFix& fix) {
  entry.At("fix") = fix.text;
  entry.At("needsReboot") = fix.needs_reboot;
  return entry;
}

Value HolderAsValue(const NoiseReport& report, const HolderNoise& holder) {
  const bool tickless = report.nohz_full.Contains(holder.cpus);
  const GrantNames name = NamesOfGrants(report, holder);
  Value value = Value::Map({{"namespace", name.in_namespace}, {"name", name.name}});
  if (!name.containers.empty()) value.At("container") = Join(name.containers, ",");
  value.At("cpus") = holder.cpus.ToString();
  value.At("isolation") = std::string(LevelOfHolder(holder));
  value.At("threads") = holder.threads;
  value.At("foreignTasks") = Value::List();
  for (const auto& [key, tasks] : BusiestTasksFirst(holder)) {
    const Value entry = Value::Map({{"name", key.second},
                                    {"kind", std::string(kTaskKindNames.at(static_cast<size_t>(key.first)))},
                                    {"pid", tasks.pid},
                                    {"threads", tasks.threads},
                                    {"cpuSeconds", static_cast<double>(tasks.run_nanoseconds) / 1e9}});
    value.At("foreignTasks").Append(WithFix(entry, FixForTasks(holder, tickless, key.first, key.second)));
  }
  value.At("interrupts") = Value::List();
  for (const InterruptNoise& interrupts : CommonestInterruptsFirst(holder)) {
    const Value entry = Value::Map({{"id", interrupts.id},
                                    {"name", interrupts.name},
                                    {"kind", std::string(kInterruptKindNames.at(static_cast<size_t>(interrupts.kind)))},
                                    {"count", static_cast<int64_t>(interrupts.count)}});
    value.At("interrupts").Append(WithFix(entry, FixForInterrupts(holder, tickless, interrupts)));
  }
  const Value preemptions = Value::Map({{"count", static_cast<int64_t>(holder.preemptions)},
                                        {"waitSeconds", static_cast<double>(holder.wait_nanoseconds) / 1e9}});
  value.At("preemptions") = holder.preemptions > 0 ? WithFix(preemptions, FixForPreemptions(holder)) : preemptions;
  value.At("throttling") = Value::List();
  for (const bool of_pod : {false, true}) {
    const Throttling& throttling = of_pod ? holder.pod_throttling : holder.container_throttling;
    if (throttling.periods == 0) continue;
    const Value entry = Value::Map({{"scope", of_pod ? "pod" : "container"},
                                    {"periods", static_cast<int64_t>(throttling.periods)},
                                    {"seconds", static_cast<double>(throttling.microseconds) / 1e6}});
    value.At("throttling").Append(WithFix(entry, FixForThrottling(of_pod)));
  }
  return value;
}

}  // namespace

std::string NoiseAsText(const NoiseReport& report) {
  if (report.holders.empty()) return "No container runs on reserved cores.\n";
  std::vector<std::string> blocks;
  for (const HolderNoise& holder : report.holders) {
    const GrantNames name = NamesOfGrants(report, holder);
    const std::string who = name.containers.empty() ? fmt::format("claim {}/{}", name.in_namespace, name.name)
                                                    : fmt::format("pod {}/{}, container {}", name.in_namespace,
                                                                  name.name, Join(name.containers, " or "));
    std::string text = fmt::format("{}: CPUs {}, level {}, over {:.1f} s\n", Printable(who), holder.cpus.ToString(),
                                   LevelOfHolder(holder), report.seconds);
    const std::vector<NoiseSection> sections = SectionsOf(holder, report.nohz_full.Contains(holder.cpus));
    for (const NoiseSection& section : sections) text += SectionAsText(section);
    blocks.push_back(sections.empty() ? text + "  Nothing disturbed it.\n" : text);
  }
  return Join(blocks, "\n");
}

Value NoiseAsValue(const NoiseReport& report) {
  Value holders = Value::List();
  for (const HolderNoise& holder : report.holders) holders.Append(HolderAsValue(report, holder));
  return Value::Map({{"seconds", report.seconds}, {"holders", holders}});
}

}  // namespace assay::cli
