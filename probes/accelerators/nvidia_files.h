#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/base/host_fs.h"
#include "probes/devices/cdi.h"

// The part of NVIDIA's driver that runs inside a container, and must be of the same version as the kernel's.
namespace assay {

// The copies of one of the driver's libraries in a root, by their paths there, without links.
std::vector<std::string> FindNvidiaLibrary(const HostFs& root, std::string_view name);

// False only for a library whose name ends in another version. An empty `driver_version` is an unknown one.
bool MayBeOfDriver(std::string_view library, std::string_view driver_version);

struct NvidiaFiles {
  // The host's directory that the driver is installed under, without links. Empty for the host's own root.
  std::string root;
  std::vector<CdiMount> mounts;
};

// Looks under each of `driver_roots` for the running driver's libcuda, and mounts what NVIDIA's container toolkit would
// beside it. An error names the fix.
Result<NvidiaFiles> FindNvidiaFiles(const HostFs& host, const std::vector<std::string>& driver_roots,
                                    std::string_view driver_version);

}  // namespace assay
