#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/host_fs.h"

namespace assay::runtimes {

// How systemd starts a runtime. What is empty is not stated.
struct ServiceUnit {
  std::string program;
  // The value of --config.
  std::string config_file;
  std::vector<std::string> search_path;
};

// From NAME.service and its drop-ins.
ServiceUnit ReadServiceUnit(const HostFs& host, std::string_view name);

}  // namespace assay::runtimes
