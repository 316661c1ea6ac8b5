#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/host_fs.h"
#include "probes/runtimes/settings.h"

namespace assay::runtimes {

// Where one runtime keeps its things on a machine.
struct Installation {
  // kContainerd or kCrio.
  std::string_view runtime;
  std::string_view distribution;
  // Empty when containerd has none.
  std::string config_file;
  std::string socket;
  // The admin or the kubelet names this socket, so the runtime's files have no say in it.
  bool socket_is_named = false;
  // The runtime's own program; empty if it was not found.
  std::string program;
  std::vector<std::string> search_path;
};

// Those of which the machine shows a trace, the likeliest to serve Kubernetes first.
std::vector<Installation> FindInstallations(const HostFs& host, const RuntimeSettings& settings);

// With /run for /var/run, unless only the latter has the file.
std::string SocketPath(const HostFs& host, std::string_view path);

}  // namespace assay::runtimes
