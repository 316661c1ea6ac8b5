#include "allocator/cores/placement_hint.h"
#include "extender/certificates/certificate_plan.h"
#include "lib/base/file.h"
#include "tests/cluster/stored_state.h"
#include "tests/support/paths.h"

// Makes the samples of tests/released: see docs/internals/development.md. Each test also checks that there was
// something to store.
namespace assay::test {
namespace {

class RecordRelease : public StoredStateTest {
 protected:
  std::string SamplePath(std::string_view name) const {
    return fmt::format("{}/{}", Environment("ASSAY_RECORD_INTO").value_or(files_.root()), name);
  }
  void Save(std::string_view name, const std::string& text) const { Must(ReplaceFile(SamplePath(name), text)); }
};

TEST_F(RecordRelease, Cores) {
  WriteFeatures("site", "example.com/rack=12");
  FakeRuntime runtime(machine_);
  Start();
  runtime.Accept();
  ASSERT_TRUE(Eventually([this] { return Node()["status"]["capacity"].Has("assay.node/reserved-cores"); }));
  std::vector<Value> pods = Yaml(R"(
- {name: required, annotations: {assay.node/cores-alignment: numa},
   containers: [{name: app, image: x, resources: {limits: {cpu: "4", assay.node/reserved-cores: "2"}}}]}
- {name: best-effort, annotations: {reserved-cores.assay.node/app: "1"},
   containers: [{name: app, image: x, resources: {requests: {cpu: "2"}}}]}
- {name: plain, annotations: {}, containers: [{name: app, image: x}]})")
                                .items();
  for (Value& pod : pods) {
    const nri::PodSandbox sandbox = BindPod(pod);
    ASSERT_TRUE(Eventually([&] { return runtime.Create(sandbox).has_value(); }));
    pod.At("uid") = sandbox.uid();
    pod.At("cpus") = runtime.Cpus(sandbox.uid());
  }
  ASSERT_TRUE(Eventually([this] {
    return Node()["metadata"]["annotations"]["assay.node/cores"].text().find("bestEffort") != std::string::npos;
  }));
  const Value node = Node();
  Value kept;
  for (const char* part : {"labels", "annotations"}) kept.At("metadata").At(part) = node["metadata"][part];
  for (const char* part : {"capacity", "allocatable"}) kept.At("status").At(part) = node["status"][part];
  Save("cores-node.json", ToPrettyJson(kept));
  Save("cores-pods.json", ToPrettyJson(pods));
  Save("cores-ledger.json", machine_.Read(kLedgerPath));
}

TEST_F(RecordRelease, AClaim) {
  AddIntelGpu();
  FakeKubelet kubelet(machine_);
  StartReady();
  kubelet.Register();
  const Value claim = AllocatedClaim("stored");
  ASSERT_TRUE(Eventually([&] { return kubelet.Prepare(claim).error().empty(); }));
  Save("claim-ledger.json", machine_.Read(kLedgerPath));
  Save("claim-cdi.json", machine_.Read(CdiPath(claim)));
}

TEST_F(RecordRelease, AFamilyLeftToAnotherPluginAndASnapshot) {
  machine_.AddNvidiaGpu("0000:01:00.0", 0);
  cluster_->MergePatch(NodePath() + "/status", Yaml("status: {capacity: {nvidia.com/gpu: '1'}}"));
  StartReady();
  ASSERT_TRUE(Eventually([this] { return Node()["metadata"]["annotations"].Has("assay.node/devices"); }));
  Save("ceded-annotations.json", ToPrettyJson(Node()["metadata"]["annotations"]));
  Save("ceded.json", machine_.Read(kPluginFamiliesPath));
  ASSERT_EQ(RunAssay({"snapshot", "--root", machine_.root(), "--file", SamplePath("snapshot.tar.gz")}).exit_code, 0);
  Save("snapshot-labels.json", ToPrettyJson(AssayJson({"labels", "--root", machine_.root()})));
}

TEST_F(RecordRelease, WhatTheExtenderAndTheChartStore) {
  Save("cores-placement.json",
       FormatPlacementHint({{"app", {{CoreGroup{.numa_node = 1, .cache = 2, .threads = 2}, 3}}}}));
  const auto now = WallClock::now();
  const certificates::WebhookCertificates certificates = Must(certificates::Renew({}, {"assay-gate.assay.svc"}, now));
  ASSERT_FALSE(certificates.server.key.empty());
  Save("gate-secret.json",
       ToPrettyJson(Value::Map({{"made", FormatTimestamp(now)}, {"data", certificates::ToSecretData(certificates)}})));
  Save("chart-values.yaml", Must(ReadFile(SourcePath("daemonset/chart/values.yaml"), kMiB)));
}

}  // namespace
}  // namespace assay::test
