#include "tests/cluster/nfd_fixture.h"

#include "lib/base/json.h"
#include "lib/base/names.h"
#include "lib/base/yaml.h"
#include "probes/features.h"
#include "tests/support/paths.h"

namespace assay::test {

void NfdTest::SetUp() {
  DaemonTest::SetUp();
  if (cluster_ == nullptr) return;
  space_ = "nfd-of-" + node_;
  cluster_->CreateNamespace(space_);
  machine_.AddNvidiaGpu("0000:01:00.0", 0);
  machine_.AddFunction({"0000:02:00.0", 0x0207, 0x15b3, 0x101b, "mlx5_core"});
}

// No controller runs that would empty the namespace.
void NfdTest::TearDown() {
  if (cluster_ != nullptr) {
    for (const char* resource : {"deployments", "daemonsets"}) {
      cluster_->Delete(fmt::format("/apis/apps/v1/namespaces/{}/{}", space_, resource));
    }
  }
  DaemonTest::TearDown();
}

Value NfdTest::Workload(const std::string& kind, const std::string& name, std::string_view pod,
                        const StringMap& labels) {
  Value spec = Yaml(pod);
  std::vector<Value> containers = spec["containers"].items();
  for (Value& container : containers) {
    if (!container.Has("name")) container.At("name") = "main";
    if (!container.Has("image")) container.At("image") = "nfd.example/node-feature-discovery:v0.19.0";
  }
  spec.At("containers") = containers;
  const StringMap selector = {{"app", name}};
  Value object = Value::Map({{"apiVersion", "apps/v1"}, {"kind", kind}});
  object.At("metadata") = Value::Map({{"name", name}, {"labels", labels}});
  object.At("spec").At("selector").At("matchLabels") = selector;
  object.At("spec").At("template") = Value::Map({{"metadata", Value::Map({{"labels", selector}})}, {"spec", spec}});
  return object;
}

Value NfdTest::ConfigMap(const std::string& name, const StringMap& data) {
  return Value::Map(
      {{"apiVersion", "v1"}, {"kind", "ConfigMap"}, {"metadata", Value::Map({{"name", name}})}, {"data", data}});
}

std::vector<Value> NfdTest::ChartObjects(const std::string& prefix, const std::string& worker_config,
                                         const std::string& master_config, std::string_view master_args) {
  const std::string master = fmt::format(R"(
containers:
- command: [nfd-master]
  args: [-port=8080, -feature-gates=NodeFeatureGroupAPI=false, {1}]
  volumeMounts: [{{name: conf, mountPath: /etc/kubernetes/node-feature-discovery}}]
volumes: [{{name: conf, configMap: {{name: {0}-master-conf, items: [{{key: nfd-master.conf, path: nfd-master.conf}}]}}}}])",
                                         prefix, master_args);
  const std::string worker = fmt::format(R"(
containers:
- command: [nfd-worker]
  args: ["-owner-refs=pod,ds", -port=8080]
  env: [{{name: NODE_NAME, valueFrom: {{fieldRef: {{fieldPath: spec.nodeName}}}}}}]
  volumeMounts:
  - {{name: sys, mountPath: /host-sys}}
  - {{name: features, mountPath: /etc/kubernetes/node-feature-discovery/features.d/}}
  - {{name: conf, mountPath: /etc/kubernetes/node-feature-discovery}}
volumes:
- {{name: sys, hostPath: {{path: /sys}}}}
- {{name: features, hostPath: {{path: /etc/kubernetes/node-feature-discovery/features.d/}}}}
- {{name: conf, configMap: {{name: {0}-worker-conf, items: [{{key: nfd-worker.conf, path: nfd-worker.conf}}]}}}})",
                                         prefix);
  const StringMap labels = {{"helm.sh/chart", "node-feature-discovery-0.19.0"}};
  return {Workload("Deployment", prefix + "-master", master, labels),
          Workload("DaemonSet", prefix + "-worker", worker, labels),
          Workload("Deployment", prefix + "-gc", "containers: [{command: [nfd-gc]}]", labels),
          ConfigMap(prefix + "-master-conf", {{"nfd-master.conf", master_config}}),
          ConfigMap(prefix + "-worker-conf", {{"nfd-worker.conf", worker_config}})};
}

void NfdTest::Make(const std::vector<Value>& objects, const std::string& space) {
  for (const Value& object : objects) {
    const std::string& version = object["apiVersion"].text();
    Put(fmt::format("/{}/{}/namespaces/{}/{}s", version == "v1" ? "api" : "apis", version,
                    space.empty() ? space_ : space, Lower(object["kind"].text())),
        object);
  }
}

std::string NfdTest::WriteChart(const std::string& folder, std::string_view chart_yaml,
                                std::vector<Value> objects) const {
  Value chart = Yaml(chart_yaml);
  chart.At("apiVersion") = "v2";
  files_.Write(folder + "/Chart.yaml", ToYaml(chart));
  for (size_t i = 0; i < objects.size(); ++i) {
    files_.Write(fmt::format("{}/templates/{}.yaml", folder, i), ToYaml(objects[i]));
  }
  return files_.Path(folder);
}

void NfdTest::AddNode(const std::string& name, const StringMap& labels) {
  StringMap all = labels;
  all["kubernetes.io/os"] = "linux";
  Put("/api/v1/nodes", Value::Map({{"metadata", Value::Map({{"name", name}, {"labels", all}})}}));
}

void NfdTest::ReportAsWorker(const std::string& node, const std::string& group) {
  if (features_.empty()) features_ = ToJson(AssayJson({"features", "--root", machine_.root()}));
  const Value document = Yaml(features_);
  Features features = Must(ReadFeatures(Field(document, "features")));
  const auto is_assays = [](const auto& feature) { return feature.first.starts_with("assay."); };
  std::erase_if(features.attributes, is_assays);
  std::erase_if(features.instances, is_assays);
  Value object = Yaml(fmt::format(R"(
apiVersion: {0}/v1alpha1
kind: NodeFeature
metadata:
  name: {1}
  labels: {{nfd.node.kubernetes.io/node-name: {1}}}
  annotations: {{nfd.node.kubernetes.io/worker.version: v0.19.0}})",
                                  group, node));
  object.At("spec").At("features") = ToValue(features);
  Make({object});
}

void NfdTest::LabelAsMaster(const std::string& node, const StringMap& labels, const std::string& instance) const {
  std::vector<std::string_view> names;
  for (const auto& [key, value] : labels) {
    names.push_back(KeyPrefix(key) == "feature.node.kubernetes.io" ? BaseName(key) : key);
  }
  Value patch;
  patch.At("metadata").At("labels") = labels;
  patch.At("metadata").At("annotations").At(instance + "nfd.node.kubernetes.io/feature-labels") = Join(names, ",");
  cluster_->MergePatch("/api/v1/nodes/" + node, patch);
}

StringMap NfdTest::LabelsUnder(const std::string& worker_config) const {
  const std::string path = files_.Write("as-nfd-has-it.conf", worker_config);
  StringMap labels = AssayJson({"labels", "--root", machine_.root(), "--nfd-config", path}).ToStringMap();
  std::erase_if(labels, [](const auto& label) { return InDomain(KeyPrefix(label.first), "assay.node"); });
  return labels;
}

ProcessResult NfdTest::Migrate(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), {"migrate", "--kubeconfig", cluster_->kubeconfig(), "--namespace", space_});
  return RunAssay(std::move(arguments));
}

Value NfdTest::MigrateAsJson(std::vector<std::string> arguments) const {
  arguments.insert(arguments.end(), {"-o", "json"});
  const ProcessResult result = Migrate(std::move(arguments));
  if (result.output.empty()) throw std::runtime_error(result.errors);
  Value report = Must(ParseJson(result.output, "the report"));
  EXPECT_EQ(result.exit_code, report["safe"].is_true() ? 0 : 1);
  return report;
}

void NfdTest::RunStep(const Value& report, std::string_view text, const StringMap& placeholders) const {
  std::vector<std::string> found;
  for (const Value& step : report["steps"].items()) {
    for (const std::string& command : step["commands"].ToStrings()) {
      if (command.find(text) != std::string::npos) found.push_back(command);
    }
  }
  ASSERT_EQ(found.size(), 1U) << text << " in " << ToYaml(report["steps"]);
  for (const auto& [word, value] : placeholders) found[0].replace(found[0].find(word), word.size(), value);
  const ProcessResult result =
      Must(RunProcess({.arguments = {"sh", "-c", found[0]},
                       .environment = {{"KUBECONFIG", cluster_->kubeconfig()}, {"HOME", files_.root()}},
                       .deadline = std::chrono::minutes(2)}));
  ASSERT_EQ(result.exit_code, 0) << found[0] << "\n" << result.errors;
}

void NfdTest::StartWithValues(const std::string& values_path) {
  const Value rendered = Yaml(MustRun({"helm", "template", "assay", SourcePath("daemonset/chart"), "--values",
                                       values_path, "--show-only", "templates/config.yaml"}));
  daemon_.reset();
  daemon_ = std::make_unique<RunningDaemon>(
      node_, machine_.root(), cluster_->DaemonKubeconfig(node_),
      std::vector<std::string>{"--config", files_.Write("config.yaml", rendered["data"]["config.yaml"].text()),
                               "--nfd-config",
                               files_.Write("nfd-worker.conf", rendered["data"]["nfd-worker.conf"].text())});
  daemon_->AwaitReady();
}

}  // namespace assay::test
