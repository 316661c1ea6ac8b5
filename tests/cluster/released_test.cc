#include <filesystem>

#include "allocator/cores/core_report.h"
#include "allocator/cores/placement_hint.h"
#include "allocator/state/ledger.h"
#include "extender/certificates/certificate_plan.h"
#include "labels/devices/offer.h"
#include "lib/base/file.h"
#include "publisher/ownership.h"
#include "tests/cluster/stored_state.h"
#include "tests/support/paths.h"

// What a release has stored opens whole in every later one.
namespace assay::test {
namespace {

using testing::HasSubstr;
using testing::IsSupersetOf;

struct Samples {
  std::string name;
  std::string directory;
  // Where the cores were granted; empty for the FakeMachine.
  std::string corpus_machine;
};

std::string WithReplaced(std::string text, const StringMap& replacements) {
  for (const auto& [from, to] : replacements) {
    for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
      text.replace(at, from.size(), to);
  }
  return text;
}

// NOLINTNEXTLINE(misc-multiple-inheritance): GoogleTest's way to give a fixture parameters.
class Released : public StoredStateTest, public testing::WithParamInterface<Samples> {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(GetParam().directory)) GTEST_SKIP() << "needs the samples in " << GetParam().directory;
    StoredStateTest::SetUp();
  }

  // The API server chooses each object's UID, so a sample's are replaced.
  static std::string Text(const std::string& name, const StringMap& uids = {}) {
    return WithReplaced(Must(ReadFile(GetParam().directory + "/" + name, kMiB)), uids);
  }
  static Value Sample(const std::string& name, const StringMap& uids = {}) {
    return Must(ParseJson(Text(name, uids), name));
  }
};

TEST_P(Released, PodsKeepTheirCoresAndTheNodeItsLabels) {
  if (!GetParam().corpus_machine.empty()) {
    REQUIRE_CORPUS();
    for (const char* part : {"sys", "proc", "etc"}) machine_.Remove(part);
    machine_.CopyFrom(CorpusMachine(GetParam().corpus_machine));
    SetBootId();
  }
  WriteFeatures("site", "example.com/rack=12");
  FakeRuntime runtime(machine_);
  StringMap uids;
  const Value pods = Sample("cores-pods.json");
  for (const Value& pod : pods.items()) {
    const nri::PodSandbox sandbox = BindPod(pod);
    nri::Container running;
    running.mutable_os()->mutable_resources()->mutable_cpu()->set_cpus(pod["cpus"].text());
    Must(runtime.Create(sandbox, running));
    uids[pod["uid"].text()] = sandbox.uid();
  }
  const std::string ledger = Text("cores-ledger.json", uids);
  machine_.Write(kLedgerPath, ledger);
  const Value stored = Sample("cores-node.json", uids);
  Value patch = Value::Map({{"status", stored["status"]}});
  for (const char* part : {"labels", "annotations"}) patch.At("metadata").At(part) = stored["metadata"][part];
  cluster_->MergePatch(NodePath() + "/status", patch);

  Start();
  runtime.Accept();
  ASSERT_TRUE(Eventually([this] { return daemon_->Metric("assay_cores_offered") == 1; }));
  AwaitAnotherPass();
  EXPECT_EQ(Must(ReadLedger(machine_.Host())).cores, Must(ParseLedger(ledger, "the sample")).cores);
  EXPECT_EQ(Must(ReadLedger(machine_.Host())).cores.size(), 2U);
  for (const Value& pod : pods.items()) EXPECT_EQ(runtime.Cpus(uids.at(pod["uid"].text())), pod["cpus"].text());

  const kube::Node before = kube::ParseNode(stored);
  const kube::Node after = kube::ParseNode(Node());
  EXPECT_THAT(after.labels, IsSupersetOf(before.labels));
  EXPECT_THAT(after.status.capacity, IsSupersetOf(before.status.capacity));
  const auto owned = [](const kube::Node& node) {
    return Must(ParseOwnership(node.annotations.at(OwnershipKey("")))).labels;
  };
  EXPECT_THAT(owned(after), IsSupersetOf(owned(before)));
  const auto report = [](const kube::Node& node) {
    return Must(ParseCoreReport(node.annotations.at(std::string(kCoresAnnotation))));
  };
  EXPECT_EQ(report(after).free, report(before).free);
  EXPECT_EQ(report(after).pods, report(before).pods);
}

TEST_P(Released, AClaimKeepsItsDeviceByTheLedgerAndByItsCdiFileAlone) {
  AddIntelGpu();
  const Value grant = Sample("claim-ledger.json")["claims"].items().at(0);
  const Value claim = AllocatedClaim(grant["name"].text());
  const Value rival = AllocatedClaim("rival");
  const StringMap uids = {{grant["uid"].text(), claim["metadata"]["uid"].text()}};
  const std::string ledger = Text("claim-ledger.json", uids);
  machine_.Write(CdiPath(claim), Text("claim-cdi.json", uids));
  machine_.Write(kLedgerPath, ledger);
  for (const char* source : {"the ledger", "the CDI file"}) {
    FakeKubelet kubelet(machine_);
    StartReady();
    kubelet.Register();
    EXPECT_THAT(kubelet.Prepare(rival).error(), HasSubstr(grant["name"].text())) << source;
    const dra::Prepared prepared = kubelet.Prepare(claim);
    ASSERT_EQ(prepared.error(), "") << source;
    const Value cdi = Sample("claim-cdi.json", uids);
    EXPECT_EQ(prepared.devices(0).cdi_device_ids(0), "assay.node/claim=" + cdi["devices"].items().at(0)["name"].text());
    const Value stored = cdi["devices"].items().at(0);
    const Value written = Yaml(machine_.Read(CdiPath(claim)))["devices"].items().at(0);
    EXPECT_EQ(written["name"], stored["name"]);
    for (const auto& [part, edits] : stored["containerEdits"].members()) {
      EXPECT_THAT(written["containerEdits"][part].items(), IsSupersetOf(edits.items())) << part;
    }
    EXPECT_EQ(Must(ReadLedger(machine_.Host())).claims, Must(ParseLedger(ledger, "the sample")).claims);
    daemon_.reset();
    machine_.Remove(kLedgerPath);
  }
}

TEST_P(Released, AFamilyThatWasLeftToAnotherPluginStaysSo) {
  machine_.AddNvidiaGpu("0000:01:00.0", 0);
  machine_.Write(kPluginFamiliesPath, Text("ceded.json"));
  StartReady();
  AwaitAnotherPass();
  EXPECT_THAT(Slices(), testing::IsEmpty());
  const StringMap skipped = Must(ParseSkippedFamilies(Sample("ceded-annotations.json")[kDevicesAnnotation].text()));
  EXPECT_THAT(skipped, testing::ElementsAre(testing::Key("gpu.nvidia")));
  EXPECT_EQ(Must(ParseSkippedFamilies(Node()["metadata"]["annotations"][kDevicesAnnotation].text())), skipped);
}

TEST_P(Released, ASnapshotGivesItsLabelsAndTheChartTakesItsValues) {
  const Tree unpacked;
  MustRun({"tar", "-C", unpacked.root(), "-xf", GetParam().directory + "/snapshot.tar.gz"});
  EXPECT_THAT(AssayJson({"labels", "--root", unpacked.root()}).ToStringMap(),
              IsSupersetOf(Sample("snapshot-labels.json").ToStringMap()));
  EXPECT_THAT(
      MustRun({"helm", "template", "assay", SourcePath("daemonset/chart"), "--values=-"}, Text("chart-values.yaml")),
      HasSubstr("kind: DaemonSet"));
}

INSTANTIATE_TEST_SUITE_P(At4da9c69, Released,
                         testing::Values(Samples{"Own", SourcePath("tests/released/4da9c69")},
                                         Samples{"Shared", CorpusPath("../released/4da9c69"),
                                                 "xeon-silver-4108-2s-vector-engines"}),
                         [](const auto& row) { return row.param.name; });

TEST(ReleasedAt4da9c69, APodsPlacementAndTheGatesCertificatesAreUsedAsTheyAre) {
  const auto text = [](const std::string& name) {
    return Must(ReadFile(SourcePath("tests/released/4da9c69/" + name), kMiB));
  };
  EXPECT_EQ(Must(ParsePlacementHint(text("cores-placement.json"))),
            (PlacementHint{{"app", {{CoreGroup{.numa_node = 1, .cache = 2, .threads = 2}, 3}}}}));
  const Value secret = Yaml(text("gate-secret.json"));
  const certificates::WebhookCertificates stored = Must(certificates::FromSecretData(secret["data"].ToStringMap()));
  EXPECT_EQ(certificates::ToSecretData(stored), secret["data"].ToStringMap());
  for (const certificates::KeyPair& pair : {stored.authority, stored.server}) {
    EXPECT_TRUE(certificates::ExpiryOf(pair) > ParseTimestamp(secret["made"].text()));
  }
}

}  // namespace
}  // namespace assay::test
