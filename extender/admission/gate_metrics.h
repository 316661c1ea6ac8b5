#pragma once

#include <vector>

#include "metrics/registry.h"

namespace assay::admission {

constexpr metrics::Metric kGateReviews = {"assay_gate_reviews_total", metrics::Type::kCounter, "result",
                                          "Calls of the webhook: `gated`; `mutated` without the gate; `skipped` with "
                                          "no change; `refused`; or `invalid` for no review"};
constexpr metrics::Metric kGateRemovals = {
    "assay_gate_lifts_total", metrics::Type::kCounter, "result",
    "Attempts to remove a scheduling gate: `narrowed`, `unchanged` if the affinity stayed as it was, or `failed`"};
constexpr metrics::Metric kGateSeconds = {"assay_gate_wait_duration_seconds", metrics::Type::kHistogram, "",
                                          "From first seeing a gated pod to the removal of its gate"};
constexpr metrics::Metric kGatedPods = {"assay_gate_pods", metrics::Type::kGauge, "", "Pods that have the gate now"};
constexpr metrics::Metric kGateLeader = {"assay_gate_leader", metrics::Type::kGauge, "",
                                         "1 in the replica that removes gates and reports latches"};
constexpr metrics::Metric kGateReady = {"assay_gate_ready", metrics::Type::kGauge, "",
                                        "1 in a replica that has its certificate and has read the cluster"};
constexpr metrics::Metric kGateCertificateExpiry = {
    "assay_gate_certificate_expiry_timestamp_seconds", metrics::Type::kGauge, "",
    "When the webhook's certificate expires, if the gate makes it itself"};

inline std::vector<metrics::Metric> GateMetrics() {
  return {kGateReviews, kGateRemovals, kGateSeconds, kGatedPods, kGateLeader, kGateReady, kGateCertificateExpiry};
}

}  // namespace assay::admission
