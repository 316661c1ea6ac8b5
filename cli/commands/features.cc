#include <algorithm>

#include "cli/fleet/on_nodes.h"
#include "cli/probing.h"
#include "cli/rule_report.h"

namespace assay::cli {
namespace {

std::string FeatureListing(const Features& features) {
  std::map<std::string, std::vector<std::string>> lines;
  for (const auto& [name, flags] : features.flags) lines[name].assign(flags.begin(), flags.end());
  const auto pairs = [](const StringMap& elements) {
    std::vector<std::string> texts;
    for (const auto& [key, value] : elements) texts.push_back(fmt::format("{}={}", key, value));
    return texts;
  };
  for (const auto& [name, elements] : features.attributes)
    std::ranges::move(pairs(elements), std::back_inserter(lines[name]));
  for (const auto& [name, instances] : features.instances) {
    std::vector<std::string>& listed = lines[name];
    for (const StringMap& instance : instances) listed.push_back("- " + Join(pairs(instance), " "));
  }
  std::string text;
  for (const auto& [name, elements] : lines) {
    text += Printable(name) + (elements.empty() ? " (empty)\n" : "\n");
    for (const std::string& element : elements) text += fmt::format("  {}\n", Printable(element));
  }
  return text;
}

std::string UnknownListing(const Features& features) {
  std::string text = "\nUnknown, beyond what is listed above:\n";
  for (const std::string& name : features.unknown) text += fmt::format("  {}\n", Printable(name));
  for (const auto& [name, known] : features.known_elements) {
    text += "  " + Printable(name + (known.empty() ? "" : ", but for " + Join(known, ", "))) + "\n";
  }
  return text;
}

Result<std::string> ShowFeatures(const Invocation& invocation) {
  ASSAY_ASSIGN(const PlanInputs inputs, DiscoverWithWarnings(invocation, NfdNeeds::Everything()));
  const Features features = FeaturesOf(*inputs.inventory, inputs.local->features, invocation.config.labels);
  const bool is_recorded = invocation.node != nullptr;
  if (invocation.format == Format::kText)
    return FeatureListing(features) + (is_recorded ? UnknownListing(features) : "");
  return Serialize(is_recorded ? FeaturesWithUnknowns(features) : ToValue(features), invocation.format);
}

Result<std::string> RunFeatures(const Invocation& invocation) {
  return ShowOnMachines(invocation, {.detail = RecordDetail::kEverything}, ShowFeatures);
}

}  // namespace

Command FeaturesCommand() {
  return {
      .name = "features",
      .summary = "show the features that rules can match",
      .run = RunFeatures,
      .flags = WithNodeFlags(),
      .uses =
          {.root = true, .node_name = true, .config = true, .nfd_config = true, .cluster = true, .long_lists = true},
      .examples = {{"The features of this machine", "assay features"},
                   {"Those of a node, in a form that `assay rules test --features` reads",
                    "assay features node/gpu-1 -o json"}}};
}

}  // namespace assay::cli
