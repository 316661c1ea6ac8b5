// `assay migrate` on a fleet with NFD's NodeFeature objects, against a real API server.

#include "lib/base/json.h"
#include "tests/bench/bench.h"
#include "tests/bench/made_up_cluster.h"
#include "tests/bench/made_up_fleet.h"
#include "tests/support/run.h"

namespace assay::bench {
namespace {

constexpr int kFewNfdNodes = 500;
constexpr const char* kWorkerReportsPath = "/apis/nfd.k8s-sigs.io/v1alpha1/namespaces/default/nodefeatures";

void MakeNfdWorkload(const test::ControlPlane& cluster, const std::string& resource, const std::string& program) {
  cluster.Create("/apis/apps/v1/namespaces/default/" + resource, test::Yaml(fmt::format(R"(
metadata: {{name: {0}}}
spec:
  selector: {{matchLabels: {{app: {0}}}}}
  template: {{metadata: {{labels: {{app: {0}}}}}, spec: {{containers: [{{name: a, image: none, command: [{0}]}}]}}}})",
                                                                                        program)));
}

// As on a small virtual machine, where the kernel's configuration is most of it.
Value MadeUpWorkerReport(const test::FakeMachine& machine) {
  Value report = test::Yaml(R"({apiVersion: nfd.k8s-sigs.io/v1alpha1, kind: NodeFeature,
      metadata: {annotations: {nfd.node.kubernetes.io/worker.version: v0.19.0}}})");
  Value& features = report.At("spec").At("features") = test::AssayJson({"features", "--root", machine.root()});
  StringMap options;
  for (int i = 0; i < 1700; ++i) options[fmt::format("MADE_UP_OPTION_{:04}", i)] = "y";
  features.At("attributes").At("kernel.config").At("elements") = options;
  return report;
}

Value MetadataFromNfd(const test::FakeMachine& machine) {
  StringMap labels = test::AssayJson({"labels", "--root", machine.root()}).ToStringMap();
  std::erase_if(labels, [](const auto& label) { return !label.first.starts_with("feature."); });
  std::vector<std::string> names;
  for (const auto& [key, value] : labels) names.emplace_back(BaseName(key));
  labels["kubernetes.io/os"] = "linux";
  return Value::Map(
      {{"labels", labels}, {"annotations", StringMap{{"nfd.node.kubernetes.io/feature-labels", Join(names, ",")}}}});
}

}  // namespace

Figures MeasureMigration() {
  const test::ControlPlane cluster;
  cluster.InstallCrds();
  MakeNfdWorkload(cluster, "deployments", "nfd-master");
  MakeNfdWorkload(cluster, "daemonsets", "nfd-worker");
  const test::FakeMachine machine;
  machine.AddNvidiaGpu("0000:3b:00.0", 0);
  Value report = MadeUpWorkerReport(machine);
  Value node = Value::Map({{"metadata", MetadataFromNfd(machine)}});

  int nodes = 0;
  const auto cost_with = [&](int wanted) {
    for (; nodes < wanted; ++nodes) {
      const std::string name = MadeUpNodeName(nodes);
      node.At("metadata").At("name") = name;
      cluster.Create("/api/v1/nodes", node);
      report.At("metadata").At("name") = name;
      report.At("metadata").At("labels").At("nfd.node.kubernetes.io/node-name") = name;
      report.At("spec").At("features").At("attributes").At("system.name").At("elements").At("nodename") = name;
      cluster.Create(kWorkerReportsPath, report);
    }
    return CostOf({"migrate", "--kubeconfig", cluster.kubeconfig()}, 1);
  };
  const Cost small = cost_with(kFewNfdNodes);
  const Cost large = cost_with(10 * kFewNfdNodes);
  Figures figures = {{"NFD's NodeFeature", static_cast<double>(ToJson(report).size()) / kKiB, "KiB"}};
  AddGrowth("assay migrate, time by nodes", "ms", kFewNfdNodes, small.milliseconds, large.milliseconds, figures);
  AddGrowth("assay migrate, peak memory by nodes", "MiB", kFewNfdNodes, small.mebibytes, large.mebibytes, figures);
  figures[figures.size() - 2].target = 300;
  return figures;
}

}  // namespace assay::bench
