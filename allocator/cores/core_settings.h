#pragma once

#include <string>
#include <vector>

#include "allocator/isolation/level.h"
#include "lib/base/cpu_set.h"
#include "lib/base/field.h"

namespace assay {

// How pods ask for the cores that they require.
enum class CoresOfferedAs : uint8_t { kResource, kClaims };

// The configuration's `cores` section.
struct CoreSettings {
  bool enabled = true;
  // This many of the lowest-numbered cores are never reserved. At least 1.
  int keep_shared = 1;
  // Nor is any core with one of these threads.
  CpuSet system_cpus;
  // Whether containers without a reservation are kept off reserved cores.
  bool confine_others = true;
  // Patterns for the namespaces that may reserve. Empty means all.
  std::vector<std::string> namespaces;
  // The level of required cores whose pod names none.
  IsolationLevel isolation = IsolationLevel::kExclusive;
  // Patterns for the namespaces whose pods may ask for kIsolated. Empty means none.
  std::vector<std::string> isolated_namespaces;
  CoresOfferedAs offer_as = CoresOfferedAs::kResource;
  // Whether cores that were isolated at boot are granted first, and not last.
  bool prefer_isolated = false;
  // Whether containers without a reservation may be put on them.
  bool share_isolated = false;
  // Whether Guaranteed pods get CPUs unasked, as from the kubelet's static policy.
  bool pin_guaranteed = false;

  bool operator==(const CoreSettings&) const = default;
};

// The `nri` section.
struct NriSettings {
  // The host's path.
  std::string socket = "/var/run/nri/nri.sock";
  // Patterns for the Node's labels that a pod may have in its environment.
  std::vector<std::string> node_labels = {"topology.kubernetes.io/zone", "topology.kubernetes.io/region",
                                          "kubernetes.io/arch"};

  bool operator==(const NriSettings&) const = default;
};

Status ReadCoreSettings(const Field& section, CoreSettings& settings);
Status ReadNriSettings(const Field& section, NriSettings& settings);

}  // namespace assay
