#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "labels/label_settings.h"
#include "labels/rules/evaluate.h"

// Whether a key that NFD or an autoscaler has set, and that nothing of assay's asks for, is false or merely out of the
// settings' reach.
namespace assay {

// The keys that rules name, where those saw every feature that they ask for and did not match.
std::set<NodeKey> KeysOfUnmatchedRules(const std::vector<const RuleSet*>& sets, const std::vector<RuleTrace>& trace,
                                       const Features& features, const PublishPolicy& policy);

// The keys that rules name, where those are invalid, failed or could not be decided.
std::set<NodeKey> KeysOfUndecidedRules(const std::vector<const RuleSet*>& sets, const std::vector<RuleTrace>& trace,
                                       const PublishPolicy& policy);

// The default labels for options that the kernel's configuration lacks. None if that file was not found.
std::set<NodeKey> KeysOfUnsetKernelOptions(const Features& features, const WorkerSettings& settings);

// What would make assay give the key, such as "set nfd.master.enableTaints to true". Nothing if the present settings
// and rules give it wherever it is true, so that its absence is evidence.
std::optional<std::string> ChangeToProduce(const NodeKey& key, const LabelSettings& settings, const Desired& desired);

// Whether one of NFD's default labels, or a rule's, is missing from `desired` because the machine lacks that feature.
bool IsKnownToBeFalse(const std::string& label, const LabelSettings& settings, const Desired& desired);

}  // namespace assay
