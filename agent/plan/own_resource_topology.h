#pragma once

#include <string>
#include <string_view>

#include "lib/kube/client.h"

namespace assay {

// Tells the NodeResourceTopology objects that assay keeps from those of NFD and other producers.
constexpr std::string_view kManagedByLabel = "app.kubernetes.io/managed-by";
constexpr std::string_view kManagedByAssay = "assay";

// Whether the node had one of assay's. Another producer's stays, and a cluster without the CRD has none.
Result<bool> DeleteOwnResourceTopology(kube::Client& client, const std::string& node);

}  // namespace assay
