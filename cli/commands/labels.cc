#include "cli/fleet/on_nodes.h"
#include "cli/probing.h"
#include "lib/base/log.h"

namespace assay::cli {
namespace {

Result<std::string> ShowLabels(const Invocation& invocation) {
  ASSAY_ASSIGN(const PlanInputs inputs, DiscoverWithWarnings(invocation));
  const Desired desired = PlanDesiredState(inputs).node.desired;
  for (const Problem& problem : desired.problems) {
    // A probe's failure has had its warning.
    if (Origin(problem.origin).kind() != OriginKind::kProbe) LogWarning("{}: {}", problem.origin, problem.message);
  }
  for (const std::string& origin : UnknownOrigins(invocation, desired)) {
    LogWarning("the labels of {} are unknown, since the inventory leaves out what they depend on", origin);
  }
  const StringMap labels = ValuesOf(desired.labels);
  if (invocation.format != Format::kText) return Serialize(labels, invocation.format);
  std::string text;
  for (const auto& [key, value] : labels) text += fmt::format("{}={}\n", Printable(key), Printable(value));
  return text;
}

Result<std::string> RunLabels(const Invocation& invocation) {
  return ShowOnMachines(invocation, {.detail = RecordDetail::kEverything}, ShowLabels);
}

}  // namespace

Command LabelsCommand() {
  return {.name = "labels",
          .summary = "show the labels that would be published",
          .run = RunLabels,
          .flags = WithNodeFlags(),
          .uses = kAllCommonFlags,
          .examples = {{"The labels of this machine", "assay labels"},
                       {"Those that some nodes would get with a new configuration",
                        "assay labels -l pool=gpu --config config.yaml"}}};
}

}  // namespace assay::cli
