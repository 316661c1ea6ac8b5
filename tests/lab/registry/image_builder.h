#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/base/value.h"

namespace assay::test {

enum class ImageFormat { kOci, kDocker };

struct ImagePart {
  // Empty for a blob.
  std::string media_type;
  std::string digest;
  std::string bytes;
};

// An image without layers. Each part comes after those that it names, so the last is what a tag stands for.
struct BuiltImage {
  std::vector<ImagePart> parts;

  const ImagePart& top() const { return parts.back(); }
};

// A platform is "OS/ARCHITECTURE[/VARIANT]", written into the image just as it is spelled.
BuiltImage SingleImage(const std::string& platform, ImageFormat format = ImageFormat::kOci);
// With "?" in front, a platform is in the entry's config but not in the index.
BuiltImage IndexedImage(const std::vector<std::string>& platforms, ImageFormat format = ImageFormat::kOci);

struct BuiltArtifact {
  BuiltImage image;
  // As a list of referrers has it.
  Value descriptor;
};

// What `oras attach` pushes for one file. `created` is in RFC 3339, or empty.
BuiltArtifact ArtifactOf(const ImagePart& subject, std::string_view type, const std::string& content,
                         const std::string& created = "");
// The index that the referrers API answers with, or that a client keeps under the fallback tag.
BuiltImage ReferrersIndex(const std::vector<BuiltArtifact>& artifacts);

// A .dockerconfigjson with one login.
std::string DockerConfig(const std::string& key, const std::string& username, const std::string& password);

}  // namespace assay::test
