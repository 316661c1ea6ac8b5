#pragma once

#include <string>
#include <vector>

#include "extender/core/images/pod_platforms.h"
#include "lib/oci/node_lookup.h"
#include "lib/oci/settings.h"

namespace assay::images {

// The section `gate`.
struct GateSettings {
  // What the gate writes into a pod's affinity beside the architecture.
  bool by_os = false;
  bool by_variant = false;
  bool by_handler = false;
  // Also check the pods of DaemonSets and of Kubernetes' own namespaces.
  bool system_pods = false;
  // Patterns, beside the webhook's own namespace.
  std::vector<std::string> skipped_namespaces;
};

// The file of --image-config.
struct Settings {
  oci::Settings lookup;
  oci::NodeLookupSettings nodes;
  GateSettings gate;
  bool read_pull_secrets = false;
  // How long a pod waits for its images to be read.
  Milliseconds deadline = std::chrono::seconds(20);
  std::vector<std::string> ignored_images;
  Weights preferred;
  bool allow_32_bit = false;
  // This file, and the files that it names.
  std::vector<std::string> files;
};

Result<Settings> LoadSettings(const std::string& path);

// "arm64=80, amd64=20". An architecture without a weight has 100.
Result<Weights> ParseWeights(std::string_view text);

}  // namespace assay::images
