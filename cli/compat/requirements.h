#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "labels/rules/compatibility.h"
#include "lib/oci/client.h"

namespace assay::cli {

// One compatibility artifact, with the sets that were asked for.
struct Requirements {
  std::string digest;
  // The index or the manifest that it is attached to.
  std::string subject;
  std::vector<CompatibilitySet> sets;
};

// Finds the artifact for each build of an image, and asks the registry for each only once.
class RequirementsFinder {
 public:
  struct Options {
    // Only the sets with one of these tags. None means all.
    StringSet tags;
    // Whether a build's own artifact counts before that of the index.
    bool build_first = false;
  };

  // `image` must have its digest, so that a tag that moves meanwhile changes nothing.
  RequirementsFinder(oci::Settings settings, oci::Reference image, Options options);

  // Null if there is no artifact. Without a build, only the image itself is looked at.
  Result<const Requirements*> For(const std::optional<oci::Platform>& build);

 private:
  Result<const Requirements*> AttachedTo(const std::optional<oci::Platform>& build);
  Result<std::optional<Requirements>> Fetch(const std::optional<oci::Platform>& build);

  const oci::Settings settings_;
  const oci::Reference image_;
  const Options options_;
  oci::Client client_;
  std::map<std::optional<oci::Platform>, Result<std::optional<Requirements>>> fetched_;
};

}  // namespace assay::cli
