#pragma once

#include <map>
#include <string>
#include <vector>

#include "lib/base/field.h"
#include "lib/base/text.h"
#include "lib/base/value.h"

namespace assay {

// What rules can match, in Node Feature Discovery's model. A feature is named "SOURCE.NAME" and may have several
// types at once. A missing feature and an empty one differ.
struct Features {
  std::map<std::string, StringSet, std::less<>> flags;
  std::map<std::string, StringMap, std::less<>> attributes;
  std::map<std::string, std::vector<StringMap>, std::less<>> instances;
  // Features that could not be read in full this time. A rule that matches on one is undecided.
  StringSet unknown;
  // For a feature that was recorded in part: the only elements of which it is known whether they are there.
  std::map<std::string, StringSet, std::less<>> known_elements;

  // Flags are united, attributes of `other` win, and instances are appended.
  void Merge(Features other);
  bool IsUnknown(std::string_view feature) const { return unknown.contains(feature); }
  // Whether `known_elements` leaves this one out.
  bool IsLeftOut(std::string_view feature, std::string_view element) const;

  bool operator==(const Features&) const = default;
};

// The `spec.features` of a NodeFeature: {flags, attributes, instances}.
Value ToValue(const Features& features);
Result<Features> ReadFeatures(const Field& field);

}  // namespace assay
