#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/cpu_set.h"

namespace assay {

constexpr std::string_view kNearAnnotation = "assay.node/cores-near";
// For messages.
constexpr std::string_view kNearTargetsForm =
    "up to 8 interfaces, PCI addresses or NUMA nodes, such as \"eth0, 0000:3b:00.0, 1\"";

// What a pod's cores should lie beside, apart from its devices.
struct NearTargets {
  CpuSet numa_nodes;
  // As sysfs spells them.
  std::vector<std::string> pci_addresses;
  std::vector<std::string> interfaces;

  bool operator==(const NearTargets&) const = default;
};

// The chart's admission policy has the same grammar as a pattern. An address may lack its domain, as lspci prints it.
std::optional<NearTargets> ParseNearTargets(std::string_view text);

}  // namespace assay
