#pragma once

#include <array>

#include "metrics/registry.h"

namespace assay::extender {

constexpr metrics::Metric kCalls = {
    "assay_extender_calls_total", metrics::Type::kCounter, "verb, result",
    "The scheduler's calls. The result is ok, refused (no node would do), error, invalid, forbidden or unready."};
constexpr metrics::Metric kCallDuration = {"assay_extender_call_duration_seconds", metrics::Type::kHistogram, "verb",
                                           "From a call's last byte to its reply."};
constexpr metrics::Metric kRejections = {"assay_extender_rejections_total", metrics::Type::kCounter, "verb, reason",
                                         "Nodes that filter or bind refused."};
constexpr metrics::Metric kRefusedRequests = {"assay_extender_refused_requests_total", metrics::Type::kCounter, "code",
                                              "Requests that broke a limit, had no route or were not authenticated."};
constexpr metrics::Metric kRequeues = {"assay_extender_wakes_total", metrics::Type::kCounter, "result",
                                       "Attempts to have the scheduler try a pod again: ok, gone or error."};
constexpr metrics::Metric kNominationWrites = {
    "assay_extender_nominations_total", metrics::Type::kCounter, "result",
    "Writes that send a pod to a node beyond the scheduler's sample, or take that back: set, cleared or error."};
constexpr metrics::Metric kMissedPods = {
    "assay_extender_missed_pods", metrics::Type::kGauge, "",
    "Pods that needed a filter call and were scheduled without one, since the last call."};
constexpr metrics::Metric kServing = {"assay_extender_serving", metrics::Type::kGauge, "",
                                      "1 in the replica that may hand out cores."};
constexpr metrics::Metric kKnownObjects = {"assay_extender_objects", metrics::Type::kGauge, "kind",
                                           "What is kept in memory: nodes, pods_with_cores and waiting_pods."};
constexpr metrics::Metric kExtenderCertificateExpiry = {
    "assay_extender_certificate_expiry_timestamp_seconds", metrics::Type::kGauge, "",
    "When its certificate expires, in Unix time, if it keeps that itself."};

inline constexpr std::array kExtenderMetrics = {
    kCalls,      kCallDuration, kRejections,   kRefusedRequests,          kRequeues, kNominationWrites,
    kMissedPods, kServing,      kKnownObjects, kExtenderCertificateExpiry};

}  // namespace assay::extender
