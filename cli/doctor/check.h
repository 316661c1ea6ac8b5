#pragma once

#include <string>
#include <vector>

#include "lib/kube/api/node.h"
#include "lib/kube/client.h"

namespace assay::cli::doctor {

// An error means that assay is not doing its job.
enum class Severity : uint8_t { kWarning, kError };

struct Finding {
  Severity severity = Severity::kWarning;
  std::string problem;
  std::string fix;
};
using Findings = std::vector<Finding>;

// What the checks share.
struct Cluster {
  kube::Client& client;
  std::vector<kube::Node> nodes;
  std::string instance;
};

// A check fails when it cannot read what it needs, most often for want of permission.
Result<Findings> CheckDaemons(const Cluster& cluster);
Result<Findings> CheckAdmissionPolicy(const Cluster& cluster);
Result<Findings> CheckNodes(const Cluster& cluster);
Result<Findings> CheckWrites(const Cluster& cluster);
Result<Findings> CheckReportedProblems(const Cluster& cluster);
Result<Findings> CheckSlices(const Cluster& cluster);
Result<Findings> CheckInventories(const Cluster& cluster);
Result<Findings> CheckDevices(const Cluster& cluster);
Result<Findings> CheckDeviceHealth(const Cluster& cluster);
Result<Findings> CheckImmediateClaims(const Cluster& cluster);
Result<Findings> CheckCores(const Cluster& cluster);
Result<Findings> CheckExtender(const Cluster& cluster);
Result<Findings> CheckWebhook(const Cluster& cluster);
Result<Findings> CheckGate(const Cluster& cluster);
Result<Findings> CheckImages(const Cluster& cluster);
Result<Findings> CheckRules(const Cluster& cluster);
Result<Findings> CheckNfd(const Cluster& cluster);
Result<Findings> CheckRuntimeClasses(const Cluster& cluster);

}  // namespace assay::cli::doctor
