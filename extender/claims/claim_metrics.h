#pragma once

#include <array>

#include "metrics/registry.h"

namespace assay::claims {

constexpr metrics::Metric kImmediateClaims = {"assay_immediate_claims", metrics::Type::kGauge, "state",
                                              "Claims that ask for immediate allocation: held, pending or ignored."};
constexpr metrics::Metric kImmediateClaimWrites = {
    "assay_immediate_claim_writes_total", metrics::Type::kCounter, "result",
    "Writes for those claims: ok, refused (as by a quota or policy) or error."};

inline constexpr std::array kImmediateClaimMetrics = {kImmediateClaims, kImmediateClaimWrites};

}  // namespace assay::claims
