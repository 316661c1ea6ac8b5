#pragma once

#include <string>
#include <vector>

#include "lib/rpc/pod_resources_client.h"

namespace assay::agent {

// Version 1 of the podfingerprint library's digest of a set of pods. A scheduler compares it with that of the pods that
// it has bound, to tell whether a NodeResourceTopology counts them yet.
std::string PodFingerprint(const std::vector<rpc::PodResources>& pods);

}  // namespace assay::agent
