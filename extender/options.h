#pragma once

#include <optional>
#include <string>
#include <vector>

#include "extender/scheduler/service.h"

namespace assay::extender {

// The command line of assay-extender.
struct Options {
  std::optional<std::string> kubeconfig;
  // The flag is the webhook's. It is only warned of here, so that a sidecar that passes it still starts.
  bool has_image_config = false;
  // A Lease's namespace is empty where it is to be the connection's.
  ServiceOptions service;
  // The help or the version, to print in place of running.
  std::string message;
};

Result<Options> ParseOptions(const std::vector<std::string>& words);

}  // namespace assay::extender
