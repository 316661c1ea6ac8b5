#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/result.h"
#include "lib/base/timestamp.h"

// What registries say of the artifacts that are attached to a manifest, which is their subject.
namespace assay::oci {

struct Referrer {
  std::string digest;
  // From the annotation org.opencontainers.image.created. Nothing counts as the oldest.
  std::optional<WallClock::time_point> created;
};

// The entries of this artifact type in one page of the referrers API, or in the index under the fallback tag.
Result<std::vector<Referrer>> ParseReferrers(std::string_view bytes, std::string_view artifact_type);

// The digest of the first layer in an artifact's manifest.
Result<std::string> ParseFirstLayer(std::string_view bytes, std::string_view subject);

// "sha256-HEX": where clients list referrers in a registry that lacks the API.
std::string FallbackTagOf(std::string_view subject);

// The target with rel="next" in a Link header. Empty if there is none.
std::string_view NextPageIn(std::string_view link_header);

}  // namespace assay::oci
