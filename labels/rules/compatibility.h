#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "labels/rules/evaluate.h"

// Node Feature Discovery's image compatibility: what an image needs of a machine, written as group rules.
namespace assay {

constexpr std::string_view kCompatibilityArtifactType = "application/vnd.nfd.image-compatibility.v1alpha1";
constexpr size_t kMaxCompatibilitySets = 64;

// One kind of machine that the image runs on.
struct CompatibilitySet {
  // In the document, from 1.
  size_t number = 0;
  std::string description;
  std::string tag;
  int weight = 0;
  // Also holds the error of a set that is invalid as a whole.
  RuleSet rules;
};

// Reads the artifact's YAML. An invalid set or rule costs only itself. `source` names the text in errors.
Result<std::vector<CompatibilitySet>> ParseCompatibility(std::string_view text, const std::string& source);

// In rising order: the lowest counts where all must hold, and the highest where one is enough.
enum class Compatibility { kIncompatible, kUnknown, kCompatible };

struct RuleCheck {
  std::string name;
  // Not so for a rule whose vars a later rule of its set tests. That one decides what a miss means.
  bool required = true;
  // With every term and element that fails.
  RuleTrace trace;
};

struct SetCheck {
  const CompatibilitySet* set = nullptr;
  Compatibility result = Compatibility::kUnknown;
  std::vector<RuleCheck> rules;
};

// Runs every rule, in order; as in NFD, vars carry over to later sets. The result points into `sets`.
std::vector<SetCheck> CheckCompatibility(const std::vector<CompatibilitySet>& sets, const Features& features);

// Sets are alternatives, such as a preferred kind of machine and a fallback.
Compatibility BestOf(const std::vector<SetCheck>& checks);

}  // namespace assay
