#include <algorithm>

#include "agent/inventory/node_inventory.h"
#include "cli/cluster.h"
#include "cli/doctor/check.h"
#include "lib/kube/api/pod.h"
#include "lib/kube/api/small_kinds.h"
#include "publisher/health_report.h"
#include "publisher/ownership.h"

namespace assay::cli::doctor {
namespace {

constexpr std::string_view kRunningNotReady = "running, but not ready";

std::optional<std::string> WhyNotReady(const kube::Pod& pod) {
  if (pod.status.container_statuses.empty()) return "not started";
  for (const kube::ContainerStatus& container : pod.status.container_statuses) {
    if (container.ready) continue;
    if (container.waiting_reason.empty()) return std::string(kRunningNotReady);
    const std::vector<std::string_view> last_output = Lines(container.last_termination_message);
    if (last_output.empty()) return container.waiting_reason;
    return fmt::format("{} ({})", container.waiting_reason, last_output.back());
  }
  return std::nullopt;
}

}  // namespace

Result<Findings> CheckDaemons(const Cluster& cluster) {
  Findings findings;
  ASSAY_ASSIGN(const auto sets,
               cluster.client.ListAll(kube::DaemonSets().WithLabels(kAssaySelector), kube::ParseDaemonSet));
  for (const kube::DaemonSet& set : sets) {
    if (set.current_number_scheduled >= set.desired_number_scheduled) continue;
    findings.push_back(
        {Severity::kError,
         fmt::format("DaemonSet {} has pods on {} of {} nodes", set.name, set.current_number_scheduled,
                     set.desired_number_scheduled),
         fmt::format("see kubectl -n {} describe daemonset {}; the namespace must allow hostPath volumes",
                     set.in_namespace, set.name)});
  }
  if (sets.empty()) {
    findings.push_back(
        {Severity::kError, "no DaemonSet of assay is installed", "install the Helm chart or the manifests"});
  }

  std::map<std::string, std::vector<std::string>> pods_by_fault;
  const auto check_pod = [&pods_by_fault](const kube::Pod& pod) {
    const std::optional<std::string> fault = WhyNotReady(pod);
    // A standby extender is not ready. CheckExtender sees that one replica is.
    const bool standby =
        fault == kRunningNotReady && kube::ValueOf(pod.labels, "app.kubernetes.io/component") == "extender";
    if (fault && !standby) pods_by_fault[*fault].push_back(pod.key());
  };
  ASSAY_TRY(cluster.client.ForEach(kube::Pods().WithLabels(kAssaySelector), kube::ParsePod, check_pod));
  for (const auto& [fault, pods] : pods_by_fault) {
    const auto [space, name] = *Cut(pods.front(), '/');
    findings.push_back(
        {Severity::kError, fmt::format("{}: {}", SomeOf(pods), fault),
         fault.find("Image") != std::string::npos
             ? "push the image with ./dev image --push, and set image.repository to it"
             : fmt::format("see kubectl -n {0} describe pod {1} and kubectl -n {0} logs {1}", space, name)});
  }
  return findings;
}

Result<Findings> CheckAdmissionPolicy(const Cluster& cluster) {
  const kube::Collection all{"/apis/admissionregistration.k8s.io/v1", "validatingadmissionpolicybindings"};
  ASSAY_ASSIGN(const auto bindings, cluster.client.ListAll(all.WithLabels(kAssaySelector), kube::ParseObjectMeta));
  if (!bindings.empty()) return Findings();
  return Findings{{Severity::kWarning, "no admission policy holds each daemon to its own Node",
                   "set admissionPolicy.enabled in the chart"}};
}

Result<Findings> CheckInventories(const Cluster& cluster) {
  StringSet whole;
  const auto add = [&whole](const Value& object) {
    if (ParseNodeInventory(object).state != InventoryState::kCorrupt) whole.insert(kube::KeyOf(object));
  };
  const Status listed = cluster.client.ListRestarting(NodeInventories(), [] {}, add);
  if (!listed && !listed.error().not_found()) return Failure(listed.error());
  if (!listed) {
    return Findings{{Severity::kWarning, "the cluster has no NodeInventory, so --node, -l and --all do not work",
                     std::string(kHowToInstallInventories)}};
  }
  std::vector<std::string> lacking;
  for (const kube::Node& node : cluster.nodes) {
    const bool has_daemon = kube::FindCondition(node.status.conditions, ConditionType("")) != nullptr;
    if (has_daemon && !whole.contains(node.name)) lacking.push_back(node.name);
  }
  if (lacking.empty()) return Findings();
  return Findings{{Severity::kWarning, "the inventory is missing or corrupt for " + SomeOf(lacking),
                   "upgrade the daemon and its role there, or see its log"}};
}

Result<Findings> CheckSlices(const Cluster& cluster) {
  const auto labels_only = [&cluster](const kube::Node& node) { return IsLabelsOnly(node, cluster.instance); };
  if (std::ranges::any_of(cluster.nodes, labels_only)) return Findings();
  const auto listed =
      cluster.client.Call({.verb = kube::Verb::kList, .collection = kube::ResourceSlices(), .query = {{"limit", "1"}}});
  if (listed) return Findings();
  if (!listed.error().not_found()) return Failure(listed.error());
  return Findings{{Severity::kWarning, "the cluster does not serve resource.k8s.io/v1, so no devices are offered",
                   "use Kubernetes 1.34 or later"}};
}

}  // namespace assay::cli::doctor
