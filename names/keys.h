#pragma once

#include <string_view>

// The keys that one of assay's programs writes and another reads.
namespace assay {

// The prefix of assay's own keys, and the name of its DRA driver.
constexpr std::string_view kDomain = "assay.node";
constexpr std::string_view kCpuVariantLabel = "assay.node/cpu.variant";
// The webhook sizes the latch by it.
constexpr std::string_view kPageSizeLabel = "assay.node/memory.page-kib";
// On a pod: "true" if a container is latched, and "claims" if a claim may latch one.
constexpr std::string_view kLatchedLabel = "assay.node/latched";
// Each is followed by a runtime handler's name.
constexpr std::string_view kHandlerLabelPrefix = "runtime.assay.node/";
constexpr std::string_view kHandlerVersionLabelPrefix = "runtime-version.assay.node/";

// A limit of 0 of this resource marks a pod that needs the extender's verdict. The webhook adds it, and the scheduler
// calls an extender that manages a resource whenever a pod names it, whatever the quantity.
constexpr std::string_view kPlacementResource = "assay.node/placement";

// Followed by a NUMA node's id, this names the slice's device for that node's reservable cores.
constexpr std::string_view kCoresDevicePrefix = "cores-numa-";
constexpr std::string_view kCoresCapacity = "cores";

}  // namespace assay
