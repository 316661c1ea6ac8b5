#include "tests/lab/running_webhook.h"

#include <iostream>

#include "lib/base/json.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

constexpr std::string_view kWebhookConfigurations =
    "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";

// Some entry matches it, whatever the chart's values are.
constexpr std::string_view kWebhookProbe = R"(
metadata: {name: webhook-probe}
spec: {containers: [{name: app, image: none, resources: {limits: {cpu: 1, assay.node/reserved-cores: 1}}}]})";

}  // namespace

RunningWebhook::RunningWebhook(ControlPlane& cluster, std::string space, std::string name,
                               const std::string& image_config)
    : cluster_(cluster), space_(std::move(space)), name_(std::move(name)) {
  const Value grant = cluster.Create(fmt::format("/api/v1/namespaces/{}/serviceaccounts/{}/token", space_, name_),
                                     Yaml("spec: {expirationSeconds: 86400}"));
  kubeconfig_ = cluster.WriteKubeconfig(Value::Map({{"token", grant["status"]["token"]}}));
  const std::string ignoring_all = fmt::format("{{ignore: ['*'], nodes: {{tlsDirectory: {}}}}}", files_.Path("nodes"));
  const std::string settings = image_config.empty() ? files_.Write("images.yaml", ignoring_all) : image_config;
  const Value deployment = cluster.Get(fmt::format("/apis/apps/v1/namespaces/{}/deployments/{}", space_, name_));
  for (const Value& argument : deployment["spec"]["template"]["spec"]["containers"].items().at(0)["args"].items()) {
    const std::string& word = argument.text();
    if (word.starts_with("--listen=") || word.starts_with("--tls-directory=")) continue;
    arguments_.push_back(word.starts_with("--image-config=") ? "--image-config=" + settings : word);
  }
  const Value configuration = cluster.Get(fmt::format("{}/{}", kWebhookConfigurations, name_));
  for (const Value& entry : configuration["webhooks"].items()) {
    entries_.emplace_back(entry["name"].text(), entry["clientConfig"]["service"]["path"].text());
  }
  process_ = NewReplica();
  Route(*process_);
}

// The API server may be stopped, or the release uninstalled.
RunningWebhook::~RunningWebhook() {
  try {
    SetClientConfig(0);
  } catch (const std::exception& error) {
    std::cerr << "the webhook's entries still name its port: " << error.what() << '\n';
  }
}

std::string RunningWebhook::authority() const {
  const Value secret = cluster_.Get(fmt::format("/api/v1/namespaces/{}/secrets/{}", space_, name_));
  return DecodeBase64(secret["data"]["ca.crt"].text()).value();
}

std::unique_ptr<RunningExtender> RunningWebhook::NewReplica() {
  std::vector<std::string> arguments = arguments_;
  arguments.push_back("--tls-directory=" + files_.Path(fmt::format("tls-{}", replicas_++)));
  return std::make_unique<RunningExtender>(kubeconfig_, std::move(arguments));
}

void RunningWebhook::Route(const RunningExtender& replica) const {
  ApiReply reply = SetClientConfig(replica.port());
  if (!reply.ok()) throw std::runtime_error(ToJson(reply.body));
  // The release's own namespace is exempt from some entries.
  const std::string space = space_ == "default" ? "webhook-probe" : "default";
  if (space != "default") cluster_.CreateNamespace(space);
  const ApiCall probe{"POST", fmt::format("/api/v1/namespaces/{}/pods?dryRun=All", space), Yaml(kWebhookProbe)};
  const bool called = Eventually([&] {
    if (replica.Get("/readyz").status != 200) return false;
    const double reviews = replica.Metric("assay_gate_reviews_total");
    reply = cluster_.Call(probe);
    return reply.ok() && replica.Metric("assay_gate_reviews_total") > reviews;
  });
  if (!called) throw std::runtime_error("the webhook is not called: " + ToJson(reply.body) + "\n" + replica.Log());
}

ApiReply RunningWebhook::SetClientConfig(int port) const {
  Value patch;
  for (const auto& [entry, path] : entries_) {
    const Value service = StringMap{{"namespace", space_}, {"name", name_}, {"path", path}};
    const Value url = fmt::format("https://127.0.0.1:{}{}", port, path);
    const Value client = Value::Map({{"service", port == 0 ? service : Value()}, {"url", port == 0 ? Value() : url}});
    patch.At("webhooks").Append(Value::Map({{"name", entry}, {"clientConfig", client}}));
  }
  return cluster_.Call(
      {"PATCH", fmt::format("{}/{}", kWebhookConfigurations, name_), patch, "application/strategic-merge-patch+json"});
}

}  // namespace assay::test
