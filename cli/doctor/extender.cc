#include "allocator/cores/pod_request.h"
#include "cli/cluster.h"
#include "cli/doctor/check.h"
#include "extender/core/call_record.h"
#include "extender/core/managed_resources.h"
#include "lib/kube/api/pod.h"
#include "lib/kube/api/small_kinds.h"

namespace assay::cli::doctor {
namespace {

// Pods that require cores, were made after `since`, and were bound by something other than the extender.
Result<std::vector<std::string>> PodsBoundWithoutExtender(kube::Client& client, const std::string& since) {
  std::vector<std::string> names;
  ASSAY_TRY(client.ForEach(kube::Pods(), kube::ParsePod, [&](const kube::Pod& pod) {
    if (pod.spec.node_name.empty() || pod.finished() || pod.creation_timestamp <= since) return;
    // No scheduler binds a static pod.
    if (pod.annotations.contains(kube::kMirrorPodAnnotation)) return;
    const bool placed_by_extender = !kube::ValueOf(pod.annotations, kPlacementAnnotation).empty();
    if (!placed_by_extender && ReadPodRequest(pod).RequiredCores() > 0) names.push_back(pod.key());
  }));
  return names;
}

// Pods that wait because the scheduler's call of the extender fails.
Result<std::vector<std::string>> PodsWithFailedCalls(kube::Client& client) {
  std::vector<std::string> names;
  ASSAY_TRY(client.ForEach(kube::Pods().OnNode(""), kube::ParsePod, [&names](const kube::Pod& pod) {
    const kube::Condition* scheduled = kube::FindCondition(pod.status.conditions, "PodScheduled");
    const bool call_failed = scheduled != nullptr && scheduled->reason == "SchedulerError" &&
                             scheduled->message.find("/v1/filter") != std::string::npos;
    if (call_failed && extender::NamesResource(pod, kReservedCoresResource)) names.push_back(pod.key());
  }));
  return names;
}

std::optional<Finding> CheckCallRecord(const kube::Lease& lease) {
  const std::string& state = kube::ValueOf(lease.annotations, extender::kCallRecordAnnotation);
  if (state == NameOf(extender::CallState::kMissing)) {
    return Finding{Severity::kError,
                   fmt::format("pods that need the extender are being scheduled, and it gets no filter call (Lease {})",
                               lease.key()),
                   "give the scheduler the configuration in the extender's ConfigMap, and see in its log whether "
                   "it can reach the extender; if that extender was removed, delete the Lease"};
  }
  if (state != NameOf(extender::CallState::kForEveryPod)) return std::nullopt;
  return Finding{
      Severity::kWarning,
      fmt::format("the scheduler calls the extender for every pod, which slows it (Lease {})", lease.key()),
      "replace its extenders with those in the extender's ConfigMap, and remove percentageOfNodesToScore: 100"};
}

}  // namespace

Result<Findings> CheckExtender(const Cluster& cluster) {
  Findings findings;
  const kube::Collection ours = kube::Deployments().WithLabels(AssayComponents("extender,scheduler"));
  ASSAY_ASSIGN(const auto deployments, cluster.client.ListAll(ours, kube::ParseDeployment));
  for (const kube::Deployment& deployment : deployments) {
    if (deployment.replicas == 0 || deployment.ready_replicas > 0) continue;
    findings.push_back({Severity::kError,
                        fmt::format("no replica of {} is ready, so pods that require cores wait", deployment.name),
                        fmt::format("see kubectl -n {} logs deployment/{}", deployment.in_namespace, deployment.name)});
  }

  if (deployments.empty()) {
    ASSAY_ASSIGN(const auto waiting, PodsWithFailedCalls(cluster.client));
    if (!waiting.empty()) {
      findings.push_back(
          {Severity::kError,
           fmt::format("the scheduler calls an extender that is gone, which holds up {}", SomeOf(waiting)),
           "take assay's entries out of the extenders in the scheduler's configuration and restart it, "
           "or install the extender again"});
    }
  }

  const kube::Collection call_records = kube::Leases().WithLabels(AssayComponents(extender::kCallRecordComponent));
  ASSAY_ASSIGN(const auto leases, cluster.client.ListAll(call_records, kube::ParseLease));
  std::string installed_at;
  for (const kube::Lease& lease : leases) {
    installed_at = std::max(installed_at, lease.creation_timestamp);
    if (const auto finding = CheckCallRecord(lease)) findings.push_back(*finding);
  }
  if (installed_at.empty()) return findings;

  ASSAY_ASSIGN(const auto pods, PodsBoundWithoutExtender(cluster.client, installed_at));
  if (!pods.empty()) {
    findings.push_back({Severity::kWarning,
                        fmt::format("{} required cores, and the extender did not place them", SomeOf(pods)),
                        "give such pods the schedulerName of the scheduler that calls it, and no nodeName"});
  }
  return findings;
}

}  // namespace assay::cli::doctor
