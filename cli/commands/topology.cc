#include "cli/probing.h"
#include "cli/topology/outline.h"

namespace assay::cli {
namespace {

Result<std::string> ShowTopology(const Invocation& invocation) {
  ASSAY_ASSIGN(const Inventory inventory, ProbeWithWarnings(invocation, {"cpu", "topology", "memory", "pci"}));
  if (invocation.format == Format::kText) return OutlineAsText(OutlineOf(inventory));
  if (invocation.format == Format::kSvg) return OutlineAsSvg(OutlineOf(inventory));
  return Serialize(ToValue(inventory), invocation.format);
}

}  // namespace

Command TopologyCommand() {
  return {.name = "topology",
          .summary = "show packages, NUMA nodes, caches, cores and devices",
          .run = ShowTopology,
          .draws_svg = true};
}

}  // namespace assay::cli
