#include "cli/probing.h"
#include "labels/hardware/hardware_labels.h"

namespace assay::cli {
namespace {

Result<std::string> ShowLabels(const Invocation& invocation) {
  ASSAY_ASSIGN(const Inventory inventory, ProbeWithWarnings(invocation));
  const StringMap labels = ValuesOf(HardwareLabels(inventory).labels);
  if (invocation.format != Format::kText) return Serialize(labels, invocation.format);
  std::string text;
  for (const auto& [key, value] : labels) text += fmt::format("{}={}\n", key, value);
  return text;
}

}  // namespace

Command LabelsCommand() { return {"labels", "show the labels that would be published", ShowLabels}; }

}  // namespace assay::cli
