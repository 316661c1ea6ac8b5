#pragma once

#include <string>
#include <string_view>

#include "lib/base/result.h"

namespace assay {

// With no name or time in the header, so the same bytes give the same result.
Result<std::string> Gzip(std::string_view bytes);
// An error for damaged input, and for more than `max_bytes` of output.
Result<std::string> Gunzip(std::string_view packed, size_t max_bytes);

}  // namespace assay
