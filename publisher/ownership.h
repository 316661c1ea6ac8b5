#pragma once

#include <string>
#include <string_view>

#include "labels/rules/rule.h"
#include "lib/base/result.h"
#include "publisher/key_maps.h"

namespace assay {

// The keys that an instance of assay has put on a Node, each with its origin.
using Ownership = KeyMaps;

// The annotations that hold an instance's record and its problems, and its Node condition. The usual instance has no
// name.
std::string OwnershipKey(std::string_view instance);
std::string ProblemsKey(std::string_view instance);
std::string ConditionType(std::string_view instance);

std::string FormatOwnership(const Ownership& ownership);
// Reads later versions too: they may add keys, but keep the meaning of these.
Result<Ownership> ParseOwnership(std::string_view text);

// Nothing where the Node has no record, or a damaged one.
std::optional<RuleHistory> RuleHistoryOf(const kube::Node& node, std::string_view instance);

// What the instances of assay but this one own.
Ownership OwnedByOtherInstances(const StringMap& annotations, std::string_view instance);

// The instances of NFD that list keys on a Node. The usual one has no name.
StringSet NfdInstancesOn(const StringMap& annotations);
// What one instance of NFD says that it owns, and the annotations that say so. All instances share one list of taints,
// which counts only where no other instance is on the Node.
Ownership OwnedByNfd(const StringMap& annotations, std::string_view instance);
StringSet NfdOwnershipKeys(const StringMap& annotations, std::string_view instance);
Ownership OwnedByAnyNfd(const StringMap& annotations);
// NFD's lists spell a key without a namespace like one in NFD's own. Takes the first where only that is on the Node.
void RespellBareKeys(const KeyMaps& on_node, Ownership& of_nfd);

}  // namespace assay
