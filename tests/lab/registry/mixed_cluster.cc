#include "tests/lab/registry/mixed_cluster.h"

#include <algorithm>

#include "extender/core/scheduling_gate.h"
#include "lib/base/json.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {

MixedCluster::MixedCluster() {
  control.CreateNamespace("assay");
  control.Helm({"install", "assay", SourcePath("daemonset/chart"), "--namespace=assay", "--values=-"},
               ToJson(ChartValues()));
  for (const std::string name : {"amd64-1", "amd64-2", "amd64-3", "arm64-1"}) {
    control.CreateNode(name, {{"kubernetes.io/arch", name.substr(0, 5)}});
  }
  settings_ = ChartSettings("images.yaml", "client");
  webhook_.emplace(control, "assay", "assay-gate", files_.Write("images.yaml", ToJson(settings_)));
  AwaitGating();
}

Value MixedCluster::ChartValues() const {
  Value values = Yaml(R"(
crds: {install: false}
extender: {enabled: true}
gate: {timeoutSeconds: 30, skipNamespaces: ["skipped-*"]}
images: {deadline: 10m, pullSecrets: {enabled: true}})");
  Value lookup = Yaml(registry.LookupSettings());
  lookup.At("allowAddresses").Append(faulty.address());
  lookup.At("registries").Append(Value::Map({{"host", faulty.address()}, {"plainHttp", true}}));
  lookup.At("timeout") = "10m";
  lookup.At("proxy") = nowhere_.address();
  lookup.At("noProxy").Append("127.0.0.1");
  values.At("images").At("lookup") = lookup;
  Value& nodes = values.At("images").At("nodes");
  nodes.At("registries").Append(nodes_registry.address());
  nodes.At("lookup").At("allowAddresses").Append(nodes_registry.address());
  return values;
}

Value MixedCluster::ChartSettings(const std::string& file, const std::string& end) const {
  const Value secret = control.Get("/api/v1/namespaces/assay/secrets/assay-images-" + end);
  for (const auto& [name, text] : secret["data"].ToStringMap())
    files_.Write(fmt::format("{}/{}", end, name), DecodeBase64(text).value());
  Value settings = Yaml(control.Get("/api/v1/namespaces/assay/configmaps/assay-images")["data"][file].text());
  settings.At("nodes").At("tlsDirectory") = files_.Path(end);
  return settings;
}

kube::Pod MixedCluster::TryOut(const std::string& space, const Value& pod) const {
  return kube::ParsePod(control.Create("/api/v1/namespaces/" + space + "/pods?dryRun=All", pod));
}

bool MixedCluster::WouldGate(const std::string& space, const Value& pod) const {
  return TryOut(space, pod).HasSchedulingGate(admission::kImageGate);
}

void MixedCluster::AwaitGating() const {
  const bool gating = Eventually([this] {
    return running().Metric("assay_gate_leader") == 1 &&
           WouldGate("default", PodOf("probe", {faulty.address() + "/probe"}));
  });
  if (!gating) throw std::runtime_error("the webhook gates no pod: " + running().Log());
}

void MixedCluster::Configure(const std::function<void(Value& settings)>& edit) {
  Value settings = settings_;
  if (edit) edit(settings);
  if (ToJson(settings) == files_.Read("images.yaml")) return;
  const size_t logged = running().Log().size();
  files_.Write("images.yaml", ToJson(settings));
  if (!Eventually([&] { return running().Log().find("reloaded", logged) != std::string::npos; })) {
    throw std::runtime_error("the settings were not taken: " + running().Log());
  }
}

Value PodOf(const std::string& name, const std::vector<std::string>& images, std::string_view more) {
  Value pod = Value::Map({{"metadata", Value::Map({{"name", name}})}, {"spec", Yaml(more)}});
  for (const std::string& image : images) {
    const size_t number = pod["spec"]["containers"].items().size();
    pod.At("spec").At("containers").Append(Value::Map({{"name", fmt::format("c{}", number)}, {"image", image}}));
  }
  return pod;
}

}  // namespace assay::test
