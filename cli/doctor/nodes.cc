#include <algorithm>

#include "cli/cluster.h"
#include "cli/doctor/check.h"
#include "labels/runtimes/runtime_labels.h"
#include "publisher/ownership.h"

namespace assay::cli::doctor {

Result<Findings> CheckNodes(const Cluster& cluster) {
  std::vector<std::string> silent;
  std::map<std::string, std::vector<std::string>> by_fault;
  for (const kube::Node& node : cluster.nodes) {
    const auto os = node.labels.find("kubernetes.io/os");
    if (os != node.labels.end() && os->second != "linux") continue;
    const auto ready = node.FindCondition(ConditionType(cluster.instance));
    if (!ready) silent.push_back(node.name);
    if (ready && ready->status != "True") by_fault[ready->message].push_back(node.name);
  }
  Findings findings;
  if (!silent.empty()) {
    findings.push_back({silent.size() == cluster.nodes.size(), "assay has never reported on " + SomeOf(silent),
                        "check the chart's nodeSelector and tolerations, and the daemon's log there"});
  }
  for (const auto& [fault, nodes] : by_fault) {
    findings.push_back({true, fmt::format("{}: {}", SomeOf(nodes), fault),
                        "repair what it names; until then the earlier labels stay, and so does a start-up taint"});
  }
  return findings;
}

Result<Findings> CheckReportedProblems(const Cluster& cluster) {
  std::map<std::string, std::vector<std::string>> by_note;
  ASSAY_TRY(cluster.client.List(
      {.api = "/api/v1", .resource = "events", .in_namespace = "default", .field_selector = "reason=AssayProblem"},
      [&by_note](const Value& event) {
        by_note[event["message"].text()].push_back(event["involvedObject"]["name"].text());
      }));
  Findings findings;
  for (const auto& [note, nodes] : by_note) {
    findings.push_back({false, fmt::format("{} lately reported: {}", SomeOf(nodes), note),
                        "the metric assay_problems says whether it still holds"});
  }
  return findings;
}

Result<Findings> CheckRuntimeClasses(const Cluster& cluster) {
  Findings findings;
  const auto check = [&](const Value& runtime_class) {
    const std::string& name = runtime_class["metadata"]["name"].text();
    const std::string& handler = runtime_class["handler"].text();
    const StringMap selector = runtime_class["scheduling"]["nodeSelector"].ToStringMap();
    std::vector<std::string> lacking;
    bool anywhere = false;
    for (const kube::Node& node : cluster.nodes) {
      if (!std::ranges::includes(node.labels, selector)) continue;
      const bool ready = node.labels.contains(std::string(kHandlerLabelPrefix) + handler);
      anywhere |= ready;
      if (!ready && node.labels.contains("assay.node/runtime.name")) lacking.push_back(node.name);
    }
    if (!anywhere) {
      findings.push_back({false,
                          fmt::format("RuntimeClass {}: handler {} is ready on no node that it selects", name, handler),
                          "run assay runtimes on a node that should have it, to see why"});
    } else if (!lacking.empty()) {
      findings.push_back({false,
                          fmt::format("RuntimeClass {} lets pods land on {}, where handler {} is not ready", name,
                                      SomeOf(lacking), handler),
                          "give it the node selector that assay runtimeclasses writes"});
    }
  };
  ASSAY_TRY(cluster.client.List({.api = "/apis/node.k8s.io/v1", .resource = "runtimeclasses"}, check));
  return findings;
}

}  // namespace assay::cli::doctor
