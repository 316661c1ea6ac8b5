#include "cli/compat/requirements.h"

#include "lib/base/short_list.h"

namespace assay::cli {
namespace {

Status KeepTaggedSets(const StringSet& wanted, const std::string& source, std::vector<CompatibilitySet>& sets) {
  if (wanted.empty()) return {};
  std::vector<std::string> tags;
  for (const CompatibilitySet& set : sets) {
    if (!set.tag.empty()) tags.push_back(Quoted(set.tag));
  }
  std::erase_if(sets, [&wanted](const CompatibilitySet& set) { return !wanted.contains(set.tag); });
  if (!sets.empty()) return {};
  return Invalid("{}: no set has a tag of --tags; {}", source, tags.empty() ? "it has none" : "it has " + SomeOf(tags));
}

}  // namespace

RequirementsFinder::RequirementsFinder(oci::Settings settings, oci::Reference image, Options options)
    : settings_(std::move(settings)), image_(std::move(image)), options_(std::move(options)) {}

Result<const Requirements*> RequirementsFinder::For(const std::optional<oci::Platform>& build) {
  const std::optional<oci::Platform> whole_image;
  ASSAY_ASSIGN(const Requirements* first, AttachedTo(options_.build_first ? build : whole_image));
  if (first != nullptr) return first;
  return AttachedTo(options_.build_first ? whole_image : build);
}

Result<const Requirements*> RequirementsFinder::AttachedTo(const std::optional<oci::Platform>& build) {
  auto entry = fetched_.find(build);
  if (entry == fetched_.end()) entry = fetched_.emplace(build, Fetch(build)).first;
  const Result<std::optional<Requirements>>& found = entry->second;
  if (!found) return Failure(found.error());
  return found->has_value() ? &**found : nullptr;
}

Result<std::optional<Requirements>> RequirementsFinder::Fetch(const std::optional<oci::Platform>& build) {
  ASSAY_ASSIGN(const std::optional<oci::Artifact> artifact,
               client_.FindArtifact(settings_, {image_}, build, kCompatibilityArtifactType));
  if (!artifact) return std::nullopt;
  const std::string source = "artifact " + artifact->digest;
  ASSAY_ASSIGN(std::vector<CompatibilitySet> sets, ParseCompatibility(artifact->first_layer, source));
  ASSAY_TRY(KeepTaggedSets(options_.tags, source, sets));
  return Requirements{artifact->digest, artifact->subject, std::move(sets)};
}

}  // namespace assay::cli
