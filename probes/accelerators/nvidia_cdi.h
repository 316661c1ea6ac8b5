#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/host_fs.h"
#include "probes/devices/cdi.h"

namespace assay {

// A CDI specification that NVIDIA's container toolkit, GPU operator or device plugin has written.
struct NvidiaCdiSpec {
  std::string kind;
  // What every container gets: the driver's libraries and programs, and the hooks that link them and update the
  // loader's cache.
  ContainerEdits common;
  // The nodes of each of its devices.
  std::vector<std::vector<CdiNode>> devices;
};

// Nothing for a specification of another kind.
Result<std::optional<NvidiaCdiSpec>> ParseNvidiaCdiSpec(std::string_view text, const std::string& path);

// The best specification in `directories` that has the running driver's libcuda, and whose files are all there. If
// there is none, `warnings` gets the reason for each that was passed over.
std::optional<NvidiaCdiSpec> FindNvidiaCdiSpec(const HostFs& host, const std::vector<std::string>& directories,
                                               std::string_view driver_version, std::vector<std::string>& warnings);

}  // namespace assay
