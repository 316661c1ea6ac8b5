#include "lib/oci/referrers.h"

#include <algorithm>

#include "lib/base/json.h"
#include "lib/oci/digest.h"
#include "lib/oci/manifest.h"

namespace assay::oci {

Result<std::vector<Referrer>> ParseReferrers(std::string_view bytes, std::string_view artifact_type) {
  ASSAY_ASSIGN(const Value index, ParseJson(bytes, "the list of referrers", kManifestLimits));
  // Registries that are written in Go send null for an empty list.
  const Value& entries = index["manifests"];
  if (!index.is_map() || (!entries.is_list() && !entries.is_null()))
    return Invalid("the list of referrers is not an index");
  std::vector<Referrer> referrers;
  for (const Value& entry : entries.items()) {
    if (entry["artifactType"].text() != artifact_type) continue;
    if (!IsDigest(entry["digest"].text())) return Invalid("the list of referrers has an entry without a valid digest");
    referrers.push_back(
        {entry["digest"].text(), ParseTimestamp(entry["annotations"]["org.opencontainers.image.created"].text())});
  }
  return referrers;
}

Result<std::string> ParseFirstLayer(std::string_view bytes, std::string_view subject) {
  ASSAY_ASSIGN(const Value manifest, ParseJson(bytes, "its manifest", kManifestLimits));
  if (manifest["subject"]["digest"].text() != subject) return Invalid("its subject is not {}", subject);
  const std::vector<Value>& layers = manifest["layers"].items();
  if (layers.empty() || !IsDigest(layers.front()["digest"].text())) return Invalid("it has no layer");
  return layers.front()["digest"].text();
}

std::string FallbackTagOf(std::string_view subject) {
  constexpr size_t kMaxHexDigits = 64;
  const auto [algorithm, hex] = Cut(subject, ':').value_or(std::pair(subject, std::string_view()));
  return fmt::format("{}-{}", algorithm, hex.substr(0, kMaxHexDigits));
}

std::string_view NextPageIn(std::string_view link_header) {
  for (const std::string_view link : Split(link_header, '<')) {
    const auto parts = Cut(link, '>');
    if (!parts) continue;
    const auto is_next = [](std::string_view parameter) {
      const auto pair = Cut(parameter, '=');
      return pair && Lower(Trim(pair->first)) == "rel" && Lower(Trim(pair->second, " \",")) == "next";
    };
    if (std::ranges::any_of(Split(parts->second, ';'), is_next)) return parts->first;
  }
  return {};
}

}  // namespace assay::oci
