#pragma once

#include <string>
#include <string_view>

#include "labels/rules/expression.h"
#include "lib/base/text.h"

// Hints for the commonest mistakes in rules: the wrong case, and a prefix that the feature does not have. Each is a
// text to append to the reason of a miss, or empty.
namespace assay {

// Whether `In` would pass for `value` but for case or a leading "0x".
bool IsNearMiss(const Expression& expression, std::string_view value);
std::string HintForValue(const Expression& expression, std::string_view value);

// For an element that a feature lacks. Either of `flags` and `attributes` may be null.
std::string HintForElement(std::string_view element, const StringSet* flags, const StringMap* attributes);

}  // namespace assay
