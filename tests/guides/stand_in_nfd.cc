#include "tests/guides/stand_in_nfd.h"

#include "lib/base/json.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

constexpr std::string_view kWorkersNodeFeature = R"(
apiVersion: nfd.k8s-sigs.io/v1alpha1
kind: NodeFeature
metadata:
  name: {0}
  namespace: node-feature-discovery
  labels: {{nfd.node.kubernetes.io/node-name: {0}}}
  annotations: {{nfd.node.kubernetes.io/worker.version: v0.19.0}})";

void ReportAsWorker(const ControlPlane& cluster, const demo::Machine& machine) {
  Value object = Yaml(fmt::format(kWorkersNodeFeature, machine.name));
  const Value features = AssayJson({"features", "--root", machine.files->root()});
  for (const char* type : {"flags", "attributes", "instances"}) {
    for (const auto& [name, feature] : features[type].members()) {
      if (!name.starts_with("assay.")) object.At("spec").At("features").At(type).At(name) = feature;
    }
  }
  cluster.Kubectl({"apply", "--server-side", "--filename=-"}, ToJson(object));
}

void LabelAsMaster(const ControlPlane& cluster, const demo::Machine& machine) {
  const Value labels = AssayJson(
      {"labels", "--root", machine.files->root(), "--nfd-config", SourcePath("tests/guides/nfd/nfd-worker.conf")});
  Value metadata;
  std::vector<std::string_view> names;
  for (const auto& [key, value] : labels.members()) {
    if (!key.starts_with("feature.node.kubernetes.io/")) continue;
    metadata.At("labels").At(key) = value;
    names.push_back(BaseName(key));
  }
  metadata.At("annotations").At("nfd.node.kubernetes.io/feature-labels") = Join(names, ",");
  cluster.MergePatch("/api/v1/nodes/" + machine.name, Value::Map({{"metadata", metadata}}));
}

}  // namespace

void PublishAsNfd(const ControlPlane& cluster, const demo::Machine& machine) {
  ReportAsWorker(cluster, machine);
  LabelAsMaster(cluster, machine);
}

}  // namespace assay::test
