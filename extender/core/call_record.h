#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace assay::extender {

// The serving extender says on a Lease of its own whether the scheduler calls it, for `assay doctor`. The annotation
// has the name of a CallState; a reader passes over any other value.
constexpr std::string_view kCallRecordComponent = "extender-calls";
constexpr std::string_view kCallRecordAnnotation = "assay.node/calls.v1";

enum class CallState : uint8_t {
  // No pod has been scheduled since the extender began to serve.
  kAwaited,
  kArrive,
  // Pods are scheduled without a call.
  kMissing,
  // They arrive even for pods that ask for nothing, so an entry of the configuration has no managedResources.
  kForEveryPod,
};

constexpr std::string_view NameOf(CallState state) {
  return std::array{"awaited", "arrive", "missing", "every-pod"}.at(static_cast<size_t>(state));
}

}  // namespace assay::extender
