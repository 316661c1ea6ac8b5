#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/result.h"
#include "lib/base/value.h"
#include "lib/oci/platform.h"

namespace assay::oci {

constexpr DocumentLimits kManifestLimits = {.bytes = size_t{4} << 20U, .depth = 32, .values = 50'000};

// What an index or an image manifest, OCI's or Docker's, says about platforms.
struct Manifest {
  // Of an index: the platforms that its entries state, and the digests of entries that state none.
  std::vector<Platform> platforms;
  std::vector<std::string> unlabelled;
  // That of each of `platforms`. Empty where it is not valid.
  std::vector<std::string> platform_digests;
  // Of an image manifest: the digest of the blob that names its platform. Empty for a signature, a chart and the like.
  std::string config;
};

// The kind is told by the content, since registries and builders disagree about media types.
Result<Manifest> ParseManifest(std::string_view bytes);

// Nothing if the configuration names no platform.
Result<std::optional<Platform>> ParseImageConfig(std::string_view bytes);

}  // namespace assay::oci
