#pragma once

#include <string_view>

namespace assay::extender {

// The serving extender says on a Lease of its own whether the scheduler calls it, for `assay doctor`. The annotation
// has one of the three values below; a reader passes over any other.
constexpr std::string_view kCallRecordComponent = "extender-calls";
constexpr std::string_view kCallRecordAnnotation = "assay.node/calls.v1";

// No pod has been scheduled since it began to serve.
constexpr std::string_view kCallsAwaited = "awaited";
constexpr std::string_view kCallsArrive = "arrive";
// Pods are scheduled without a call.
constexpr std::string_view kCallsMissing = "missing";

}  // namespace assay::extender
