#pragma once

#include <array>
#include <string>
#include <string_view>

#include "lib/base/timestamp.h"
#include "probes/features.h"

// What NodeFeatureGroups match on and a NodeInventory does not hold in full. The controller asks every daemon for it in
// one ConfigMap, and each answers in a section of its inventory.
namespace assay {

class HostFs;
struct WorkerSettings;

constexpr std::string_view kGroupRequestKey = "request.json";

constexpr std::string_view kKernelOptionsFeature = "kernel.config";
constexpr auto kFeaturesOnRequest =
    std::to_array<std::string_view>({kKernelOptionsFeature, "kernel.enabledmodule", "kernel.loadedmodule",
                                     "network.device", "network.virtual", "storage.block"});

// Of all groups together.
constexpr size_t kMaxRequestedOptions = 1024;
constexpr size_t kMaxRequestedPatterns = 32;
constexpr size_t kMaxRequestedPatternBytes = 256;
// An answer has only the first ones, by name.
constexpr size_t kMaxOptionsOfPattern = 64;
constexpr Milliseconds kLongestAnswerSpread = std::chrono::minutes(1);

// Whether a kernel could have an option of this name.
bool IsKernelOptionName(std::string_view name);
// The built-in command line and the key that signs modules, which no daemon gives to a group.
bool IsSecretKernelOption(std::string_view name);

struct GroupNeeds {
  // Of kFeaturesOnRequest. Each is wanted whole, but for kernel.config.
  StringSet features;
  StringSet kernel_options;
  // Regular expressions for the names of further options.
  StringSet kernel_option_patterns;

  bool empty() const { return features.empty(); }
  bool Contains(const GroupNeeds& other) const;
  void Merge(const GroupNeeds& other);
  bool operator==(const GroupNeeds&) const = default;
};

struct GroupRequest {
  GroupNeeds needs;
  // Each daemon answers at a random time within this, so that not all write at once.
  Milliseconds spread{0};

  bool operator==(const GroupRequest&) const = default;
};

std::string FormatGroupRequest(const GroupRequest& request);
// An empty text asks for nothing. Features that this release does not know are dropped, and so stay unanswered.
Result<GroupRequest> ParseGroupRequest(std::string_view text);

// The content of kGroupsSection.
struct GroupFacts {
  GroupNeeds answered;
  Features features;
  // Those that match more than kMaxOptionsOfPattern.
  StringSet truncated_patterns;

  bool operator==(const GroupFacts&) const = default;
};

GroupFacts ProbeGroupFacts(const HostFs& host, const WorkerSettings& settings, const GroupNeeds& needs);

}  // namespace assay
