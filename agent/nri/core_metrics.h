#pragma once

#include <array>

#include "agent/nri/core_offer.h"
#include "allocator/cores/node_allocator.h"
#include "metrics/registry.h"

namespace assay::agent {

constexpr metrics::Metric kFreeCores = {"assay_free_reserved_cores", metrics::Type::kGauge, "numa_node, cache",
                                        "Cores that can be reserved and that nobody holds."};
constexpr metrics::Metric kHeldCores = {"assay_held_reserved_cores", metrics::Type::kGauge, "class",
                                        "Cores that are held, as required or best_effort."};
constexpr metrics::Metric kCoresOffered = {"assay_cores_offered", metrics::Type::kGauge, "",
                                           "1 while the Node says that it has cores to reserve."};
constexpr metrics::Metric kCoreGrants = {
    "assay_core_grants_total", metrics::Type::kCounter, "class, alignment",
    "Containers that were given cores, by what the cores share: cache, numa or none."};
constexpr metrics::Metric kLateGrants = {"assay_core_late_grants_total", metrics::Type::kCounter, "class",
                                         "Those of them that had already started without their cores."};
constexpr metrics::Metric kCoreDenials = {
    "assay_core_denials_total", metrics::Type::kCounter, "class",
    "Requests that were not met: a required container was held back, or a best_effort one runs shared."};
constexpr metrics::Metric kCoreRevocations = {
    "assay_core_revocations_total", metrics::Type::kCounter, "",
    "Best-effort containers that lost their cores to a required one, or by a resize."};
constexpr metrics::Metric kCpusetDrift = {"assay_cpuset_drift_total", metrics::Type::kCounter, "",
                                          "Times that a container was found on other CPUs than it had been given."};
constexpr metrics::Metric kMisplacedContainers = {"assay_misplaced_containers", metrics::Type::kGauge, "",
                                                  "Containers whose cpuset has yet to be changed."};
constexpr metrics::Metric kUnpinnedContainers = {"assay_unpinned_containers", metrics::Type::kGauge, "",
                                                 "Containers that require cores and are running without them."};
constexpr metrics::Metric kUnisolatedContainers = {
    "assay_unisolated_containers", metrics::Type::kGauge, "",
    "Containers on reserved cores that lack the level of isolation that they asked for, or that the node should give."};
constexpr metrics::Metric kLedgerFailures = {"assay_ledger_failures_total", metrics::Type::kCounter, "operation",
                                             "Times that the ledger failed to read, and was rebuilt, or to write."};
constexpr metrics::Metric kNriConnected = {"assay_nri_connected", metrics::Type::kGauge, "",
                                           "1 while the container runtime tells assay of its containers."};
constexpr metrics::Metric kNriSeconds = {"assay_nri_request_duration_seconds", metrics::Type::kHistogram, "method",
                                         "Time taken to answer the container runtime."};

inline constexpr std::array kCoreMetrics = {
    kFreeCores,       kHeldCores,   kCoresOffered,        kCoreGrants,         kLateGrants,           kCoreDenials,
    kCoreRevocations, kCpusetDrift, kMisplacedContainers, kUnpinnedContainers, kUnisolatedContainers, kLedgerFailures,
    kNriConnected,    kNriSeconds};

void InitCoreMetrics(metrics::Registry& registry);
// `claimed` is as in CoreSummary.
void RecordCoreOffer(const CoreOffer& offer, int claimed, metrics::Registry& registry);
void CountCoreEvent(const CoreEvent& event, metrics::Registry& registry);

}  // namespace assay::agent
