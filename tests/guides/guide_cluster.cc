#include "tests/guides/guide_cluster.h"

#include "lib/base/json.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

constexpr const char* kReleaseConfigMaps = "/api/v1/namespaces/assay/configmaps";
constexpr const char* kReleaseDeployments = "/apis/apps/v1/namespaces/assay/deployments";
constexpr const char* kReleaseLeases = "/apis/coordination.k8s.io/v1/namespaces/assay/leases";

ControlPlane& SharedControlPlane() {
  static ControlPlane shared({.feature_gates = "DRAExtendedResource=true"});
  shared.StartControllers();
  shared.StartScheduler();
  return shared;
}

}  // namespace

GuideCluster::GuideCluster()
    : control_(SharedControlPlane()),
      client_(Must(kube::LoadKubeconfig({control_.kubeconfig()}))),
      pods_(client_, kube::Pods(), kube::ParsePod, [] {}) {}

DeskCluster GuideCluster::ForDesk() {
  return {.kubeconfig = control_.kubeconfig(),
          .serve = [this] { Serve(); },
          .before_helm = [this] { webhook_.reset(); },
          .after_helm =
              [this] {
                StartWebhook();
                StartSecondScheduler();
              }};
}

void GuideCluster::AddNode(const demo::Machine& machine) {
  const std::vector<std::string> config_flags = {"--config=" + files_.Path("config/config.yaml"),
                                                 "--nfd-config=" + files_.Path("config/nfd-worker.conf")};
  nodes_.push_back(std::make_unique<demo::DemoNode>(machine, control_, client_, config_flags));
}

void GuideCluster::RescanNodes() const {
  for (const auto& node : nodes_) node->Rescan();
}

// The ConfigMap is read after the pods, so it is there for any daemon that they start.
void GuideCluster::Serve() {
  const demo::PodsByKey pods = pods_.Get().objects;
  MountDaemonConfig();
  for (const auto& node : nodes_) node->Sync(pods);
}

void GuideCluster::MountDaemonConfig() {
  const Value config_map = client_.Get(kube::ConfigMaps().InNamespace("assay"), "assay").value_or(Value());
  for (const auto& [name, text] : config_map["data"].ToStringMap()) {
    const std::string path = "config/" + name;
    if (ReadFile(files_.Path(path), kMiB).value_or("") != text) files_.Write(path, text);
  }
}

std::string GuideCluster::WriteImageSettings() const {
  const std::optional<Value> config_map = control_.Find(fmt::format("{}/assay-images", kReleaseConfigMaps));
  if (registry_ == nullptr || !config_map) return "";
  Value settings = Yaml((*config_map)["data"]["images.yaml"].text());
  settings.At("lookup") = Yaml(registry_->LookupSettings());
  settings.At("lookup").At("proxy") = nowhere_.address();
  settings.At("lookup").At("noProxy").Append("127.0.0.1");
  return files_.Write("images.yaml", ToJson(settings));
}

void GuideCluster::StartWebhook() {
  if (!control_.Find(fmt::format("{}/assay-gate", kReleaseDeployments))) return;
  // Or it would wait for the Lease of the last one to run out.
  control_.Delete(fmt::format("{}/assay-gate", kReleaseLeases));
  webhook_.emplace(control_, "assay", "assay-gate", WriteImageSettings());
}

void GuideCluster::StartSecondScheduler() {
  const std::optional<Value> deployment = control_.Find(fmt::format("{}/assay-scheduler", kReleaseDeployments));
  if (!deployment || second_scheduler_) return;
  const Value& pod = (*deployment)["spec"]["template"]["spec"];
  const Value grant = control_.Create(
      fmt::format("/api/v1/namespaces/assay/serviceaccounts/{}/token", pod["serviceAccountName"].text()), Value::Map());
  const std::string kubeconfig = control_.WriteKubeconfig(Value::Map({{"token", grant["status"]["token"]}}));
  extender_.emplace(kubeconfig, pod["containers"].items().at(0)["args"].ToStrings());

  const Value config_map = control_.Get(fmt::format("{}/assay-scheduler", kReleaseConfigMaps));
  Value configuration = Yaml(config_map["data"]["scheduler.yaml"].text());
  configuration.At("clientConnection").At("kubeconfig") = kubeconfig;
  std::vector<Value> entries = configuration["extenders"].items();
  for (Value& entry : entries) entry.At("urlPrefix") = fmt::format("http://127.0.0.1:{}/v1", extender_->port());
  configuration.At("extenders") = entries;
  second_scheduler_.emplace(
      std::vector<std::string>{"kube-scheduler", "--secure-port=0",
                               "--config=" + files_.Write("scheduler.yaml", ToJson(configuration))},
      files_.Path("scheduler.log"));
  extender_->AwaitServing();
}

void GuideCluster::Clear() {
  second_scheduler_.reset();
  extender_.reset();
  webhook_.reset();
  nodes_.clear();
  control_.Helm({"uninstall", "assay", "--namespace=assay", "--ignore-not-found"});
  control_.Delete(kReleaseLeases);
  const auto delete_all = [this](const kube::Collection& collection) {
    std::ignore = client_.Call(
        {.verb = kube::Verb::kDelete, .collection = collection, .body = Value::Map({{"gracePeriodSeconds", 0}})});
  };
  delete_all(kube::Nodes());
  delete_all(kube::ResourceSlices());
  delete_all({"/apis/assay.node/v1", "nodeinventories"});
  delete_all({"/apis/nfd.k8s-sigs.io/v1alpha1", "nodefeaturerules"});
  for (const char* space : {"default", "node-feature-discovery"}) {
    delete_all(kube::Collection{"/apis/nfd.k8s-sigs.io/v1alpha1", "nodefeatures"}.InNamespace(space));
  }
  const bool is_empty = Eventually([&] {
    const demo::PodsByKey pods = pods_.Get().objects;
    for (const auto& [key, pod] : pods) delete_all(kube::Pods().InNamespace(pod->in_namespace));
    return pods.empty() && Must(client_.ListAll(kube::ResourceClaims(), kube::ParseObjectMeta)).empty();
  });
  if (!is_empty) throw std::runtime_error("pods or claims are left:\n" + Diagnose());
}

std::string GuideCluster::Diagnose() const {
  std::string text = control_.Kubectl({"get", "pods,resourceclaims", "--all-namespaces", "--output=wide"});
  text += control_.Kubectl({"events", "--types=Warning"});
  for (const auto& node : nodes_) text += node->Diagnose();
  return text;
}

}  // namespace assay::test
