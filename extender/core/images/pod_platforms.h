#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/oci/platform.h"

namespace assay::images {

// From architecture to a weight of 1 to 100.
using Weights = std::map<std::string, int, std::less<>>;

struct KnownImage {
  // As the pod spells it.
  std::string name;
  std::vector<oci::Platform> platforms;

  bool operator==(const KnownImage&) const = default;
};

// Where a pod's images run. Its node affinity follows from this, and so does `assay explain --images`.
struct PodPlatforms {
  enum class State : uint8_t {
    kResolved,
    // The images are being looked up for the first time, and the pod must wait.
    kPending,
    // The pod or its namespace has turned image checks off.
    kOptedOut,
  };

  State state = State::kResolved;
  // The images that constrain the pod.
  std::vector<KnownImage> images;
  // The preferred architectures if every image is known; otherwise those on which ready pods run the unknown images.
  Weights weights;
  bool allow_32_bit = false;

  bool pending() const { return state == State::kPending; }
  bool Allows(const oci::NodePlatform& node) const;
  // Why the pod cannot run there, in the same words for every node of a platform. Nothing if it can, or if the node
  // does not say what it is.
  std::optional<std::string> Mismatch(const oci::NodePlatform& node) const;
  // From 0 to 100.
  int WeightOf(std::string_view architecture) const;
  // Each OS and architecture on which some variant runs all the images.
  std::vector<oci::NodePlatform> CommonPlatforms() const;
  // If there is no common platform, a message that names the images.
  std::optional<std::string> Conflict() const;

  bool operator==(const PodPlatforms&) const = default;
};

}  // namespace assay::images
