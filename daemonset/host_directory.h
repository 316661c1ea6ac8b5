#pragma once

#include "base/host_fs.h"

namespace assay::daemon {

// Makes a directory of the host with its parents, and gives this process's path to it.
Result<std::string> MakeOnHost(const HostFs& host, std::string_view path);

}  // namespace assay::daemon
