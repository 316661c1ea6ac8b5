#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/host_fs.h"
#include "probes/accelerators/nvml.h"
#include "probes/devices/declaration.h"
#include "probes/inventory.h"
#include "probes/nfd/sources.h"

namespace assay {

struct ProbeSettings {
  NvmlSettings nvml;
  RuntimeSettings runtimes;
  NfdProbeRequest nfd;
  std::vector<Declaration> declared;
  // Empty for the usual places.
  std::string kubelet_directory;
  // Whether drivers are expected to show what they keep from an unprivileged container.
  bool expects_privilege = true;

  bool operator==(const ProbeSettings&) const = default;
};

// One run of one probe.
struct ProbeReport {
  ProbeId probe{};
  std::chrono::nanoseconds duration{};
  std::optional<Error> failure;
  ReadErrors read_errors;
};

// Runs exactly these probes, and reports on each that ran. A probe that fails keeps its last good value in `inventory`,
// and one whose prerequisite is pending there is skipped.
std::vector<ProbeReport> RunProbes(const HostFs& host, const ProbeSettings& settings, Inventory& inventory,
                                   const ProbeSet& probes);
// Adds the probes that have one of these as their prerequisite.
ProbeSet WithDependents(ProbeSet probes);
// Runs the probes and their dependents.
std::vector<ProbeReport> ProbeMachine(const HostFs& host, const ProbeSettings& settings, Inventory& inventory,
                                      const ProbeSet& probes = AllProbes());
// See ProbeSpec::may_block. No probe has such a one as its prerequisite.
bool MayBlock(ProbeId probe);
// The probe that this one runs with (ProbeSpec::runs_with), or else itself.
ProbeId GroupLeaderOf(ProbeId probe);

// The probes that an event of a udev subsystem makes stale, with their dependents.
ProbeSet ProbesAffectedBy(std::string_view subsystem);
// The probes that a change of settings makes stale.
ProbeSet ProbesAffectedBy(const ProbeSettings& before, const ProbeSettings& after);
// Every udev subsystem that some probe cares about.
StringSet WatchedSubsystems();

// A report, without its duration, on each probe whose last run failed.
std::vector<ProbeReport> FailedProbes(const Inventory& inventory);

// An error for a root that holds no machine, such as an empty directory or a snapshot that is still packed.
Status RequireMachine(const HostFs& host);

}  // namespace assay
