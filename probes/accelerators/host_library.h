#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/host_fs.h"

namespace assay {

// The copies of a shared library that this program could load, by their paths in `root`, without links. They come in
// the order of the loader of `root`: ld.so.cache, the directories of ld.so.conf, and last `directories`, which may have
// wildcards.
std::vector<std::string> FindHostLibrary(const HostFs& root, std::string_view name,
                                         std::span<const std::string_view> directories);

}  // namespace assay
