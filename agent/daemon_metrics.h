#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "metrics/registry.h"
#include "probes/machine.h"

namespace assay::agent {

using metrics::Metric;
using metrics::Type;

// Alerts and the dashboard tell a daemon by this, so no other program may serve it.
constexpr Metric kBuildInfo = {"assay_build_info", Type::kGauge, "version", "Always 1. Only a daemon serves it."};
constexpr Metric kConfigValid = {"assay_config_valid", Type::kGauge, "",
                                 "0 while the configuration file is invalid and the last good one is in use."};
constexpr Metric kProblems = {"assay_problems", Type::kGauge, "origin",
                              "Rules, lines and labels that are being skipped, by where they come from."};
constexpr Metric kApiRequests = {"assay_api_requests_total", Type::kCounter, "verb, resource, code",
                                 "Requests to the API server; a watch counts when it ends. Code 0 means no reply."};
constexpr Metric kPublished = {"assay_published", Type::kGauge, "target",
                               "1 if the last attempt left the target, node or slices, as it should be."};
constexpr Metric kPublishFailures = {"assay_publish_failures_total", Type::kCounter, "target",
                                     "Failed attempts to publish."};
constexpr Metric kLastPublish = {"assay_last_publish_timestamp_seconds", Type::kGauge, "",
                                 "When the Node was last written or found in order, in Unix time."};
constexpr Metric kInventoryPublished = {"assay_inventory_published", Type::kGauge, "",
                                        "1 if the NodeInventory is current; 0 if it cannot be written or has no CRD."};
constexpr Metric kResourceTopologyPublished = {
    "assay_resource_topology_published", Type::kGauge, "",
    "Where nfd.resourceTopology is on: 1 if the NodeResourceTopology is current, 0 if it cannot be kept so."};

// For kube::ClientOptions::on_request.
std::function<void(std::string_view verb, std::string_view resource, int status)> CountRequestsIn(
    metrics::Registry& registry);
void RecordProbes(const std::vector<ProbeReport>& reports, metrics::Registry& registry);
void RecordInventory(const Inventory& inventory, metrics::Registry& registry);
// `system` is what ProbeSystemFeatures gives.
void RecordKernel(const Features& system, metrics::Registry& registry);

// The text of docs/reference/metrics.md.
std::string MetricReference();

}  // namespace assay::agent
