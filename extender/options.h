#pragma once

#include <optional>
#include <string>
#include <vector>

#include "extender/scheduler/service.h"

namespace assay::extender {

// The command line of assay-extender.
struct Options {
  std::optional<std::string> kubeconfig;
  // Without it, no image is looked up.
  std::optional<std::string> image_config;
  // A Lease's namespace is empty where it is to be the connection's.
  ServiceOptions service;
  // The help or the version, to print in place of running.
  std::string message;
};

Result<Options> ParseOptions(const std::vector<std::string>& words);

}  // namespace assay::extender
