#include "lib/oci/manifest.h"

#include "lib/base/json.h"
#include "lib/oci/digest.h"

namespace assay::oci {
namespace {

std::optional<Platform> PlatformIn(const Value& object) {
  return MakePlatform(object["os"].text(), object["architecture"].text(), object["variant"].text());
}

bool IsAttestation(const Value& entry) {
  return entry["annotations"]["vnd.docker.reference.type"].text() == "attestation-manifest";
}

bool IsImageConfig(const std::string& media_type) {
  // Early Docker releases wrote the last.
  return media_type.empty() || media_type == "application/vnd.oci.image.config.v1+json" ||
         media_type == "application/vnd.docker.container.image.v1+json" ||
         media_type == "application/vnd.wasm.config.v0+json" || media_type == "application/octet-stream";
}

Result<Manifest> ReadIndex(const Value& document) {
  Manifest index;
  for (const Value& entry : document["manifests"].items()) {
    if (IsAttestation(entry)) continue;
    if (!entry["platform"]["architecture"].text().empty()) {
      const auto platform = PlatformIn(entry["platform"]);
      if (!platform) continue;
      index.platforms.push_back(AsIndexEntry(*platform));
      index.platform_digests.push_back(IsDigest(entry["digest"].text()) ? entry["digest"].text() : "");
    } else if (IsDigest(entry["digest"].text())) {
      index.unlabelled.push_back(entry["digest"].text());
    } else {
      return Invalid("the index has an entry with neither a platform nor a digest");
    }
  }
  return index;
}

}  // namespace

Result<Manifest> ParseManifest(std::string_view bytes) {
  ASSAY_ASSIGN(const Value document, ParseJson(bytes, "the manifest", kManifestLimits));
  if (document["schemaVersion"].integer() == 1) {
    return Invalid("the manifest is of schema 1, which runtimes no longer pull; push the image again");
  }
  const Value& config = document["config"];
  if (document["manifests"].is_list() == config.is_map()) return Invalid("the reply is neither an index nor an image");
  if (!config.is_map()) return ReadIndex(document);
  if (!IsImageConfig(config["mediaType"].text())) return Manifest();
  if (!IsDigest(config["digest"].text())) return Invalid("the manifest's config has no valid digest");
  return Manifest{.config = config["digest"].text()};
}

Result<std::optional<Platform>> ParseImageConfig(std::string_view bytes) {
  ASSAY_ASSIGN(const Value document, ParseJson(bytes, "the image's config", kManifestLimits));
  std::optional<Platform> platform = PlatformIn(document);
  // A runtime does not check the variant of an image that it was led straight to.
  if (platform && !HasKnownVariant(*platform)) return MakePlatform(platform->os, platform->architecture, "");
  return platform;
}

}  // namespace assay::oci
