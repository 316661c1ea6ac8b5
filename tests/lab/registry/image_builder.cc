#include "tests/lab/registry/image_builder.h"

#include "lib/base/json.h"
#include "lib/oci/digest.h"

namespace assay::test {
namespace {

ImagePart PartOf(const std::string& media_type, Value document) {
  if (!media_type.empty()) {
    document.At("schemaVersion") = 2;
    document.At("mediaType") = media_type;
  }
  const std::string bytes = ToJson(document);
  return {media_type, oci::DigestOf(bytes), bytes};
}

Value DescriptorOf(const ImagePart& part, const std::string& media_type) {
  return Value::Map({{"mediaType", media_type}, {"digest", part.digest}, {"size", part.bytes.size()}});
}

Value PlatformObject(std::string_view platform) {
  const std::vector<std::string_view> words = Split(platform, '/');
  Value object = Value::Map({{"architecture", words.at(1)}});
  if (!words[0].empty()) object.At("os") = words[0];
  if (words.size() > 2) object.At("variant") = words[2];
  return object;
}

}  // namespace

BuiltImage SingleImage(const std::string& platform, ImageFormat format) {
  const bool oci = format == ImageFormat::kOci;
  Value settings = PlatformObject(platform);
  settings.At("rootfs") = Value::Map({{"type", "layers"}, {"diff_ids", Value::List()}});
  const ImagePart config = PartOf("", settings);
  const Value descriptor = DescriptorOf(
      config, oci ? "application/vnd.oci.image.config.v1+json" : "application/vnd.docker.container.image.v1+json");
  return {{config, PartOf(oci ? "application/vnd.oci.image.manifest.v1+json"
                              : "application/vnd.docker.distribution.manifest.v2+json",
                          Value::Map({{"config", descriptor}, {"layers", Value::List()}}))}};
}

BuiltImage IndexedImage(const std::vector<std::string>& platforms, ImageFormat format) {
  BuiltImage index;
  Value entries = Value::List();
  for (const std::string& platform : platforms) {
    const BuiltImage child = SingleImage(std::string(Trim(platform, "?")), format);
    index.parts.insert(index.parts.end(), child.parts.begin(), child.parts.end());
    Value entry = DescriptorOf(child.top(), child.top().media_type);
    if (!platform.starts_with('?')) entry.At("platform") = PlatformObject(platform);
    entries.Append(entry);
  }
  index.parts.push_back(PartOf(format == ImageFormat::kOci
                                   ? "application/vnd.oci.image.index.v1+json"
                                   : "application/vnd.docker.distribution.manifest.list.v2+json",
                               Value::Map({{"manifests", entries}})));
  return index;
}

BuiltArtifact ArtifactOf(const ImagePart& subject, std::string_view type, const std::string& content,
                         const std::string& created) {
  const ImagePart config = PartOf("", Value::Map());
  const ImagePart layer{"", oci::DigestOf(content), content};
  Value annotations = Value::Map();
  if (!created.empty()) annotations.At("org.opencontainers.image.created") = created;
  const ImagePart manifest = PartOf("application/vnd.oci.image.manifest.v1+json",
                                    Value::Map({{"artifactType", type},
                                                {"config", DescriptorOf(config, "application/vnd.oci.empty.v1+json")},
                                                {"layers", Value::List({DescriptorOf(layer, "application/yaml")})},
                                                {"subject", DescriptorOf(subject, subject.media_type)},
                                                {"annotations", annotations}}));
  Value descriptor = DescriptorOf(manifest, manifest.media_type);
  descriptor.At("artifactType") = type;
  descriptor.At("annotations") = annotations;
  return {{{config, layer, manifest}}, descriptor};
}

BuiltImage ReferrersIndex(const std::vector<BuiltArtifact>& artifacts) {
  BuiltImage index;
  Value entries = Value::List();
  for (const BuiltArtifact& artifact : artifacts) {
    index.parts.insert(index.parts.end(), artifact.image.parts.begin(), artifact.image.parts.end());
    entries.Append(artifact.descriptor);
  }
  index.parts.push_back(PartOf("application/vnd.oci.image.index.v1+json", Value::Map({{"manifests", entries}})));
  return index;
}

std::string DockerConfig(const std::string& key, const std::string& username, const std::string& password) {
  const Value entry = Value::Map({{"auth", EncodeBase64(username + ":" + password)}});
  return ToJson(Value::Map({{"auths", Value::Map({{key, entry}})}}));
}

}  // namespace assay::test
