#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "base/text.h"

namespace assay {

// The keys that an instance of assay has put on a Node, each with its origin. Taints go by "KEY:Effect".
struct Ownership {
  StringMap labels;
  StringMap annotations;
  StringMap resources;
  StringMap taints;

  // Adds the keys that are not here yet.
  void Include(Ownership other);
  bool operator==(const Ownership&) const = default;
};

// The annotation that holds an instance's record, and its Node condition. The usual instance has no name.
std::string OwnershipKey(std::string_view instance);
std::string ConditionType(std::string_view instance);

std::string FormatOwnership(const Ownership& ownership);
// Reads later versions too: they may add keys, but keep the meaning of these.
Result<Ownership> ParseOwnership(std::string_view text);

// What the instances of assay but this one own.
Ownership OwnedByOtherInstances(const StringMap& annotations, std::string_view instance);

// What NFD's instance of the same name says that it owns, and the annotations that say so.
Ownership OwnedByNfd(const StringMap& annotations, std::string_view instance);
StringSet NfdOwnershipKeys(std::string_view instance);

}  // namespace assay
