#pragma once

#include <string_view>

namespace assay {

// Whether `written` is most likely a typo for `meant`: not the same, but one edit away, or two if it is long.
// Swapping two neighbours is one edit.
bool IsMisspelling(std::string_view written, std::string_view meant);

}  // namespace assay
