#pragma once

#include <functional>
#include <string_view>

#include "lib/base/host_fs.h"

namespace assay {

// Calls `visit` with each trimmed line until it returns false, holding little more than that line in memory.
// Reads gzip too. A line may have 64 KiB, and the unpacked file `max_bytes`.
Status StreamLines(const HostFs& host, std::string_view path, const std::function<bool(std::string_view)>& visit,
                   size_t max_bytes = 16 * kMiB);

}  // namespace assay
