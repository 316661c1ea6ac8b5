#include "cli/compat/machine_check.h"

#include <algorithm>
#include <ranges>

#include "cli/probing.h"
#include "labels/own_labels.h"
#include "labels/rules/match.h"
#include "lib/base/log.h"
#include "lib/base/short_list.h"
#include "names/keys.h"
#include "probes/nfd/sources.h"
#include "probes/sysfs_reader.h"

namespace assay::cli {
namespace {

// For labels, a feature that nobody looked at is absent. Here that would call a machine unfit which may be fit.
Features FeaturesForImages(const PlanInputs& inputs, const LabelSettings& settings) {
  Features features = FeaturesOf(*inputs.inventory, inputs.local->features, settings);
  for (const NfdSource& source : NfdSources()) {
    if (!settings.worker.feature_sources.contains(source.name)) features.unknown.merge(source.FeatureNames());
  }
  // Every kernel has these, though not every host has their files.
  for (const char* name : {"kernel.config", "kernel.loadedmodule", "kernel.enabledmodule"}) {
    if (!ViewOf(features, name).exists()) features.unknown.emplace(name);
  }
  return features;
}

MachineCheck FindBuildThatRuns(const Inventory& inventory, const std::vector<oci::Platform>& builds) {
  const StringMap labels = ValuesOf(OwnLabels(inventory).labels);
  const oci::NodePlatform machine{"linux", std::string(ValueAt(labels, "assay.node/cpu.arch")),
                                  std::string(ValueAt(labels, kCpuVariantLabel))};
  if (machine.architecture.empty()) return {.platform_problem = "the machine's architecture is unknown"};
  // They are sorted, so the last that runs is the highest variant, which a runtime prefers.
  for (const oci::Platform& build : std::views::reverse(builds)) {
    if (oci::Runs(machine, build)) return {.result = Compatibility::kCompatible, .build = build};
  }
  const oci::Platform own{machine.os, machine.architecture, machine.variant};
  return {.result = Compatibility::kIncompatible,
          .platform_problem = fmt::format("the machine is {}, where a runtime would pick none of the builds {}",
                                          own.ToString(), SomeOf(oci::ToStrings(builds)))};
}

bool HasUndecidedRule(const SetCheck& check) {
  return std::ranges::any_of(
      check.rules, [](const RuleCheck& rule) { return rule.trace.outcome == RuleTrace::Outcome::kUndecided; });
}

}  // namespace

Result<MachineCheck> CheckMachine(const Invocation& invocation, const std::vector<oci::Platform>& builds,
                                  RequirementsFinder& finder) {
  ASSAY_ASSIGN(const PlanInputs inputs, DiscoverWithWarnings(invocation, NfdNeeds::Everything()));
  MachineCheck check = FindBuildThatRuns(*inputs.inventory, builds);
  // Where there is no choice of builds, its terms are worth showing even to a machine that cannot run it.
  ASSAY_ASSIGN(check.requirements, finder.For(builds.size() == 1 ? std::optional(builds.front()) : check.build));
  if (check.requirements == nullptr) {
    if (check.result == Compatibility::kIncompatible) return check;
    return Invalid("the image has no compatibility artifact; attach one with oras attach --artifact-type {}",
                   kCompatibilityArtifactType);
  }
  check.sets = CheckCompatibility(check.requirements->sets, FeaturesForImages(inputs, invocation.config.labels));
  check.result = std::min(check.result, BestOf(check.sets));
  if (invocation.node != nullptr && check.result == Compatibility::kUnknown &&
      std::ranges::any_of(check.sets, HasUndecidedRule)) {
    LogWarning(
        "the inventory leaves out a fact that the image needs; check on the node, or with --root on its snapshot");
  }
  return check;
}

}  // namespace assay::cli
