#include "probes/machine.h"

#include <algorithm>
#include <array>

#include "probes/accelerators/accelerator_probe.h"
#include "probes/cpu/cpuid.h"
#include "probes/snapshot_format.h"
#include "probes/topology/topology_probe.h"

namespace assay {
namespace {

struct ProbeInput {
  const HostFs& host;
  const ProbeSettings& settings;
  const Inventory& inventory;
};

// Runs a probe and stores its outcome in its member of the inventory.
template <auto kMember, auto kProbe>
void Run(const ProbeInput& input, Inventory& inventory, ProbeReport& report) {
  Gaps gaps;
  auto result = [&] {
    if constexpr (std::is_invocable_v<decltype(kProbe), const HostFs&, Gaps&>) {
      return kProbe(input.host, gaps);
    } else {
      return kProbe(input, gaps);
    }
  }();
  auto& probed = inventory.*kMember;
  probed.Update(std::move(result), std::move(gaps));
  report.failure = probed.failure;
  report.gaps = probed.gaps;
}

Result<Accelerators> AcceleratorsOfBus(const ProbeInput& input, Gaps& gaps) {
  return ProbeAccelerators(input.host, input.inventory.pci, input.settings.nvml,
                           input.inventory.accelerators.value.value_or(Accelerators()), gaps);
}

struct Probe {
  std::string_view name;
  void (*run)(const ProbeInput&, Inventory&, ProbeReport&);
  // The udev subsystems whose events make it stale, separated by spaces.
  std::string_view subsystems;
  // An earlier probe whose result it reads.
  std::string_view builds_on = {};
};

constexpr auto kProbes = std::to_array<Probe>({
    {"cpu", Run<&Inventory::cpu, ProbeCpu>, "cpu"},
    {"topology", Run<&Inventory::topology, ProbeTopology>, "cpu node memory"},
    {"memory", Run<&Inventory::memory, ProbeMemory>, "memory"},
    {"pci", Run<&Inventory::pci, ProbePci>, "pci"},
    {"accelerators", Run<&Inventory::accelerators, AcceleratorsOfBus>,
     "accel drm kfd infiniband infiniband_verbs infiniband_mad fpga fpga_region neuron_device vfio module", "pci"},
});

}  // namespace

std::vector<ProbeReport> ProbeMachine(const HostFs& host, const ProbeSettings& settings, Inventory& inventory,
                                      const StringSet& only) {
  std::vector<ProbeReport> reports;
  for (const Probe& probe : kProbes) {
    const bool basis_ran = std::ranges::count(reports, probe.builds_on, &ProbeReport::name) != 0;
    if (!only.empty() && !only.contains(probe.name) && !basis_ran) continue;
    ProbeReport& report = reports.emplace_back(ProbeReport{.name = std::string(probe.name)});
    const auto start = SteadyClock::now();
    probe.run({host, settings, inventory}, inventory, report);
    report.duration = SteadyClock::now() - start;
  }
  return reports;
}

StringSet ProbesAffectedBy(std::string_view subsystem) {
  StringSet names;
  for (const Probe& probe : kProbes) {
    if (std::ranges::count(Words(probe.subsystems), subsystem) != 0 || names.contains(probe.builds_on)) {
      names.emplace(probe.name);
    }
  }
  return names;
}

StringSet WatchedSubsystems() {
  StringSet subsystems;
  for (const Probe& probe : kProbes) {
    for (const std::string_view subsystem : Words(probe.subsystems)) subsystems.emplace(subsystem);
  }
  return subsystems;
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
