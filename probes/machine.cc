#include "probes/machine.h"

#include <algorithm>
#include <array>

#include "probes/cpu/cpuid.h"
#include "probes/snapshot_format.h"

namespace assay {
namespace {

ProbeTriggers TriggersOf(ProbeId probe) {
  if (const NfdSource* source = FindNfdSource(probe)) {
    return {.subsystems = source->subsystems, .settings = SettingChanged<&ProbeSettings::nfd>};
  }
  ProbeTriggers triggers;
  ForEachTypedProbe([&](ProbeId id, auto /*member*/, const auto& spec) {
    if (id == probe) triggers = spec.triggers;
  });
  return triggers;
}

void RunProbe(ProbeId probe, const ProbeInput& input, const PciBus& fresh_bus, Inventory& inventory) {
  ReadErrors read_errors;
  if (const NfdSource* source = FindNfdSource(probe)) {
    // NFD's sources never fail as a whole: each feature that cannot be read is marked unknown.
    Features features = ProbeNfdSource(source->name, input.host, input.settings.nfd, read_errors, fresh_bus);
    if (!RequireSysfs(input.host)) features.unknown.merge(source->SysfsFeatureNames());
    inventory.nfd[probe].Update(std::move(features), read_errors);
  }
  ForEachTypedProbe([&](ProbeId id, auto member, const auto& spec) {
    if (id != probe) return;
    auto result = spec.run(input, read_errors);
    (inventory.*member).Update(std::move(result), read_errors);
  });
}

}  // namespace

std::vector<ProbeReport> RunProbes(const HostFs& host, const ProbeSettings& settings, Inventory& inventory,
                                   const ProbeSet& probes) {
  const PciBus no_bus;
  std::vector<ProbeReport> reports;
  for (const ProbeId probe : probes) {
    const std::optional<ProbeId> prerequisite = TriggersOf(probe).prerequisite;
    if (prerequisite && StatusOf(inventory, *prerequisite).pending()) continue;
    const bool bus_is_fresh = probes.contains(ProbeId::kPci) && inventory.pci.outcome == ProbeOutcome::kFound;
    const auto start = SteadyClock::now();
    RunProbe(probe, {host, settings, inventory}, bus_is_fresh ? *inventory.pci.value : no_bus, inventory);
    const ProbeStatus& status = StatusOf(inventory, probe);
    reports.push_back({probe, SteadyClock::now() - start, status.failure, status.read_errors});
  }
  return reports;
}

ProbeSet WithDependents(ProbeSet probes) {
  for (const ProbeId probe : AllProbes()) {
    const std::optional<ProbeId> prerequisite = TriggersOf(probe).prerequisite;
    if (prerequisite && probes.contains(*prerequisite)) probes.insert(probe);
  }
  return probes;
}

std::vector<ProbeReport> ProbeMachine(const HostFs& host, const ProbeSettings& settings, Inventory& inventory,
                                      const ProbeSet& probes) {
  return RunProbes(host, settings, inventory, WithDependents(probes));
}

bool MayBlock(ProbeId probe) {
  bool may_block = false;
  ForEachTypedProbe([&](ProbeId id, auto /*member*/, const auto& spec) {
    if (id == probe) may_block = spec.may_block;
  });
  return may_block;
}

ProbeId GroupLeaderOf(ProbeId probe) {
  ProbeId leader = probe;
  ForEachTypedProbe([&](ProbeId id, auto /*member*/, const auto& spec) {
    if (id == probe) leader = spec.runs_with.value_or(probe);
  });
  return leader;
}

ProbeSet ProbesAffectedBy(std::string_view subsystem) {
  ProbeSet affected;
  for (const ProbeId probe : AllProbes()) {
    if (std::ranges::count(Words(TriggersOf(probe).subsystems), subsystem) != 0) affected.insert(probe);
  }
  return WithDependents(std::move(affected));
}

ProbeSet ProbesAffectedBy(const ProbeSettings& before, const ProbeSettings& after) {
  ProbeSet affected;
  for (const ProbeId probe : AllProbes()) {
    const auto changed = TriggersOf(probe).settings;
    if (changed != nullptr && changed(before, after)) affected.insert(probe);
  }
  return affected;
}

StringSet WatchedSubsystems() {
  StringSet subsystems;
  for (const ProbeId probe : AllProbes()) {
    for (const std::string_view subsystem : Words(TriggersOf(probe).subsystems)) subsystems.emplace(subsystem);
  }
  return subsystems;
}

std::vector<ProbeReport> FailedProbes(const Inventory& inventory) {
  std::vector<ProbeReport> reports;
  for (const ProbeId probe : AllProbes()) {
    const ProbeStatus& status = StatusOf(inventory, probe);
    if (status.failed()) reports.push_back({.probe = probe, .failure = status.failure});
  }
  return reports;
}

Status RequireMachine(const HostFs& host) {
  const auto exists = [&host](std::string_view path) { return host.Exists(path); };
  if (std::ranges::none_of(std::to_array<std::string_view>({"/sys/devices", "/sys/bus", "/sys/class", "/proc/cpuinfo",
                                                            "/proc/meminfo", kCpuidDumpPath}),
                           exists)) {
    return Invalid("root {} holds no machine; give a mount of the host, or an unpacked snapshot with sys and proc",
                   host.root());
  }
  return CheckSnapshotFormat(host);
}

}  // namespace assay
