#pragma once

#include <string>
#include <string_view>

namespace assay {

// On a ResourceClaim. Its one value is kAllocateImmediately.
constexpr std::string_view kAllocateAnnotation = "assay.node/allocate";
constexpr std::string_view kAllocateImmediately = "immediate";

// The two pods that stand in for such a claim's users, by the claim's UID. The chart's policy knows these prefixes.
inline std::string HolderName(const std::string& claim_uid) { return "assay-holder-" + claim_uid; }
inline std::string PlaceholderName(const std::string& claim_uid) { return "assay-placeholder-" + claim_uid; }

}  // namespace assay
