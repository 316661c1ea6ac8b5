#include "allocator/cores/pod_request.h"
#include "cli/cluster.h"
#include "cli/doctor/check.h"
#include "lib/kube/api/small_kinds.h"

namespace assay::cli::doctor {
namespace {

constexpr std::string_view kCoresWebhook = "cores.assay.node";

// Only a call shows a firewall or a stale certificate between the API server and replicas that are ready.
Result<Value> TryOutPodWithCores(kube::Client& client, const std::string& in_namespace) {
  const Value limits = StringMap{{"cpu", "1"}, {std::string(kReservedCoresResource), "1"}};
  const Value container =
      Value::Map({{"name", "probe"}, {"image", "none"}, {"resources", Value::Map({{"limits", limits}})}});
  return client.Call({.verb = kube::Verb::kCreate,
                      .collection = kube::Pods().InNamespace(in_namespace),
                      .query = {{"dryRun", "All"}},
                      .body = Value::Map({{"metadata", StringMap{{"generateName", "assay-doctor-"}}},
                                          {"spec", Value::Map({{"containers", Value::List({container})}})}})});
}

}  // namespace

Result<Findings> CheckWebhook(const Cluster& cluster) {
  ASSAY_ASSIGN(const auto configurations,
               cluster.client.ListAll(kube::MutatingWebhookConfigurations().WithLabels(kAssaySelector),
                                      kube::ParseWebhookConfiguration));
  for (const kube::WebhookConfiguration& configuration : configurations) {
    for (const kube::Webhook& webhook : configuration.webhooks) {
      if (webhook.name != kCoresWebhook) continue;
      // The entry leaves out its own namespace. Any other refusal comes after the webhook has answered, or says
      // nothing.
      const auto tried =
          TryOutPodWithCores(cluster.client, webhook.service_namespace == "default" ? "kube-public" : "default");
      if (tried || tried.error().message.find(kCoresWebhook) == std::string::npos) continue;
      return Findings{
          {Severity::kError, "pods that require cores are refused: " + tried.error().message,
           fmt::format("see that the Deployment {0} is ready and the API server can reach its port; if assay "
                       "is gone, kubectl delete mutatingwebhookconfiguration {0}",
                       configuration.name)}};
    }
  }
  return Findings();
}

}  // namespace assay::cli::doctor
