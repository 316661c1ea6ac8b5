#pragma once

#include <string>

#include "base/host_fs.h"
#include "registry/settings.h"

namespace assay::daemon {

// Adds how this node's runtime reaches a registry, from its folder under certs.d: containerd's hosts.toml with its
// mirrors, or plain certificate files. Entries that `settings` has already come first.
Status AddNodeRegistry(const HostFs& host, const std::string& registry_host, registry::Settings& settings);

// The first of the Docker configurations that the kubelet reads. `kubelet_directory` may be empty.
Result<registry::Keyring> ReadNodeKeyring(const HostFs& host, const std::string& kubelet_directory);

}  // namespace assay::daemon
