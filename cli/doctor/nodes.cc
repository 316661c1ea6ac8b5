#include <algorithm>

#include "agent/plan/contested_devices.h"
#include "allocator/cores/core_report.h"
#include "cli/cluster.h"
#include "cli/doctor/check.h"
#include "labels/devices/offer.h"
#include "lib/kube/api/small_kinds.h"
#include "names/keys.h"
#include "publisher/health_report.h"
#include "publisher/node_diff.h"
#include "publisher/ownership.h"

namespace assay::cli::doctor {
namespace {

WallClock::time_point TimeOf(const std::string& timestamp) {
  return ParseTimestamp(timestamp).value_or(WallClock::time_point());
}

bool WasWrittenSince(const kube::ManagedObject& node, const kube::Event& event) {
  // managedFields have whole seconds.
  const auto since = std::chrono::floor<std::chrono::seconds>(TimeOf(event.event_time));
  return std::ranges::any_of(node.managed_fields, [since](const kube::ManagedObject::Entry& entry) {
    return entry.manager == kFieldManager && TimeOf(entry.time) >= since;
  });
}

}  // namespace

Result<Findings> CheckNodes(const Cluster& cluster) {
  std::vector<std::string> unreported;
  // By the condition's reason and message.
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> by_fault;
  for (const kube::Node& node : cluster.nodes) {
    const auto os = node.labels.find(kube::kOsLabel);
    if (os != node.labels.end() && os->second != "linux") continue;
    const kube::Condition* ready = kube::FindCondition(node.status.conditions, ConditionType(cluster.instance));
    if (ready == nullptr) unreported.push_back(node.name);
    if (ready != nullptr && !ready->is_true()) by_fault[{ready->reason, ready->message}].push_back(node.name);
  }
  Findings findings;
  if (!unreported.empty()) {
    const Severity severity = unreported.size() == cluster.nodes.size() ? Severity::kError : Severity::kWarning;
    findings.push_back({severity, "assay has never reported on " + SomeOf(unreported),
                        "check the chart's nodeSelector and tolerations, and the daemon's log there"});
  }
  for (const auto& [fault, nodes] : by_fault) {
    const auto& [reason, message] = fault;
    findings.push_back(
        {Severity::kError, fmt::format("{}: {}", SomeOf(nodes), message),
         reason == kWriteRefused
             ? "allow the write, or stop asking for it; all else is published meanwhile"
             : "repair what it names; until then the earlier labels stay, and so does a start-up taint"});
  }
  return findings;
}

// A Node that takes no write at all cannot say so itself.
Result<Findings> CheckWrites(const Cluster& cluster) {
  std::map<std::string, kube::Event> latest;
  const kube::Collection events =
      kube::CoreEvents().InNamespace("default").WithFields(fmt::format("reason={}", kNodeRefusedEvent));
  ASSAY_TRY(cluster.client.ForEach(events, kube::ParseCoreEvent, [&latest](const kube::Event& event) {
    kube::Event& kept = latest[event.regarding.name];
    if (TimeOf(event.event_time) >= TimeOf(kept.event_time)) kept = event;
  }));
  if (latest.empty()) return Findings();
  std::vector<std::string> refused;
  ASSAY_TRY(cluster.client.ForEach(kube::Nodes(), kube::ParseManagedObject, [&](const kube::ManagedObject& node) {
    const auto event = latest.find(node.name);
    if (event != latest.end() && !WasWrittenSince(node, event->second)) refused.push_back(node.name);
  }));
  if (refused.empty()) return Findings();
  return Findings{{Severity::kError, fmt::format("{}: {}", SomeOf(refused), latest.at(refused.front()).note),
                   "restore the daemon's role, or exempt it from the policy or webhook that is named"}};
}

Result<Findings> CheckReportedProblems(const Cluster& cluster) {
  std::map<Problem, std::vector<std::string>> by_problem;
  std::vector<std::string> with_more;
  for (const kube::Node& node : cluster.nodes) {
    const ProblemRecord record = ProblemRecordOf(node, cluster.instance);
    for (const Problem& problem : record.problems) by_problem[problem].push_back(node.name);
    if (record.omitted > 0) with_more.push_back(node.name);
  }
  Findings findings;
  for (const auto& [problem, nodes] : by_problem) {
    findings.push_back({Severity::kWarning, fmt::format("{}: {}: {}", SomeOf(nodes), problem.origin, problem.message),
                        "do as it says, or correct what it names"});
  }
  if (!with_more.empty())
    findings.push_back(
        {Severity::kWarning, SomeOf(with_more) + ": more problems than fit on the Node", "see the daemon's log"});
  return findings;
}

Result<Findings> CheckRuntimeClasses(const Cluster& cluster) {
  Findings findings;
  ASSAY_ASSIGN(const auto classes, cluster.client.ListAll(kube::RuntimeClasses(), kube::ParseRuntimeClass));
  for (const kube::RuntimeClass& runtime_class : classes) {
    const std::string& name = runtime_class.name;
    const std::string& handler = runtime_class.handler;
    std::vector<std::string> lacking;
    bool anywhere = false;
    for (const kube::Node& node : cluster.nodes) {
      if (!std::ranges::includes(node.labels, runtime_class.node_selector)) continue;
      const bool ready = node.labels.contains(std::string(kHandlerLabelPrefix) + handler);
      // Such a daemon cannot tell.
      anywhere |= ready || IsLabelsOnly(node, cluster.instance);
      if (!ready && node.labels.contains("assay.node/runtime.name")) lacking.push_back(node.name);
    }
    if (!anywhere) {
      findings.push_back({Severity::kWarning,
                          fmt::format("RuntimeClass {}: handler {} is ready on no node that it selects", name, handler),
                          "run assay runtimes on a node that should have it, to see why"});
    } else if (!lacking.empty()) {
      findings.push_back({Severity::kWarning,
                          fmt::format("RuntimeClass {} lets pods land on {}, where handler {} is not ready", name,
                                      SomeOf(lacking), handler),
                          "give it the node selector that assay runtimeclasses writes"});
    }
  }
  return findings;
}

Result<Findings> CheckCores(const Cluster& cluster) {
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const kube::Node& node : cluster.nodes) {
    const auto annotation = node.annotations.find(kCoresAnnotation);
    if (annotation == node.annotations.end()) continue;
    const auto report = ParseCoreReport(annotation->second);
    const std::optional<std::string> reason = report ? report->unavailable : report.error().message;
    if (reason) by_reason[*reason].push_back(node.name);
  }
  Findings findings;
  for (const auto& [reason, nodes] : by_reason) {
    findings.push_back({Severity::kWarning, fmt::format("no cores can be reserved on {}: {}", SomeOf(nodes), reason),
                        "fix that, or set cores.enabled to false where none are wanted"});
  }
  return findings;
}

Result<Findings> CheckDevices(const Cluster& cluster) {
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> by_reason;
  // By plugin, "DEVICE on NODE (claim NAMESPACE/NAME)".
  std::map<std::string, std::vector<std::string>> contested;
  for (const kube::Node& node : cluster.nodes) {
    const auto annotation = node.annotations.find(kDevicesAnnotation);
    if (annotation == node.annotations.end()) continue;
    const auto skipped = ParseSkippedFamilies(annotation->second);
    for (const auto& [family, reason] : skipped ? *skipped : StringMap{{"some", skipped.error().message}}) {
      by_reason[{family, reason}].push_back(node.name);
    }
    for (const ContestedDevice& each :
         ParseContestedDevices(annotation->second).value_or(std::vector<ContestedDevice>())) {
      contested[each.plugin].push_back(fmt::format("{} on {} (claim {})", each.device, node.name, each.claim));
    }
  }
  Findings findings;
  for (const auto& [plugin, devices] : contested) {
    findings.push_back(
        {Severity::kError,
         fmt::format("another plugin ({}) may hand out devices that claims hold: {}", plugin, SomeOf(devices)),
         "end the pods of those claims or take that plugin off their nodes, and leave out of "
         "deviceClasses.kinds the kinds that plugins serve"});
  }
  for (const auto& [cause, nodes] : by_reason) {
    findings.push_back({Severity::kWarning,
                        fmt::format("{} devices are skipped on {}: {}", cause.first, SomeOf(nodes), cause.second),
                        "if that is as it should be, set the family to never in devices.offer"});
  }
  return findings;
}

}  // namespace assay::cli::doctor
