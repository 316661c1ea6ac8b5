// Which devices the chart lets pods claim, with real Helm releases and the real scheduler.
#include <gmock/gmock.h>

#include "lib/base/json.h"
#include "tests/agent/dra/fake_kubelet.h"
#include "tests/lab/control_plane.h"
#include "tests/support/fake_machine.h"
#include "tests/support/paths.h"
#include "tests/support/running_daemon.h"

namespace assay::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;

// A node with two GPUs, of which the second is declared, and a declared /dev/kvm.
class DeviceClassTest : public testing::Test {
 protected:
  static constexpr const char* kClaims = "/apis/resource.k8s.io/v1/namespaces/default/resourceclaims";
  static constexpr const char* kPods = "/api/v1/namespaces/default/pods";
  static constexpr const char* kDeclared =
      "devices: {declared: [{name: shared, pci: {address: '0000:3c:00.0'}, count: 2}, {name: kvm, path: /dev/kvm}]}";

  static void TearDownTestSuite() { Own().reset(); }

  void SetUp() override {
    REQUIRE_CLUSTER();
    if (!Own()) {
      Own().emplace().StartScheduler();
      Cluster().CreateNode("gpus");
      Cluster().CreateNamespace("assay");
    }
    machine_.AddNvidiaGpu("0000:3b:00.0", 0);
    machine_.AddNvidiaGpu("0000:3c:00.0", 1);
    machine_.Write("dev/kvm", "");
  }
  void TearDown() override {
    if (!Own()) return;
    daemon_.reset();
    Cluster().Delete(kPods);
    // No controller runs here to release them.
    const Value claims = Cluster().Get(kClaims);
    for (const Value& claim : claims["items"].items()) {
      Cluster().MergePatch(fmt::format("{}/{}", kClaims, claim["metadata"]["name"].text()),
                           Yaml("metadata: {finalizers: null}"));
    }
    Cluster().Delete(kClaims);
    Cluster().Helm({"uninstall", "assay", "--namespace=assay", "--ignore-not-found"});
  }

  static ControlPlane& Cluster() { return *Own(); }
  // Gives what Helm tells the admin.
  static std::string Release(std::string_view chart, std::string_view values = "",
                             const char* reuse = "--reset-values") {
    return Cluster().Helm(
        {"upgrade", "--install", "assay", SourcePath(chart), "--namespace=assay", reuse, "--values=-"},
        fmt::format("crds: {{install: false}}\nconfig: {{{}}}\n{}", kDeclared, values));
  }
  void StartDaemon(std::string_view config = kDeclared) {
    const std::string token = Cluster().PodToken("assay", "assay", "gpus");
    daemon_.emplace("gpus", machine_.root(), Cluster().WriteKubeconfig(Value::Map({{"token", token}})),
                    std::vector<std::string>{"--config", files_.Write("config.yaml", config)});
    kubelet_.Register();
    ASSERT_TRUE(Eventually([&] { return daemon_->Metric(R"(assay_published{target="slices")") == 1; }));
  }
  // The UID of each, by name without ".assay.node".
  static StringMap Classes() {
    StringMap uids;
    const Value classes = Cluster().Get("/apis/resource.k8s.io/v1/deviceclasses");
    for (const Value& each : classes["items"].items()) {
      const std::string& name = each["metadata"]["name"].text();
      uids[name.substr(0, name.find(".assay.node"))] = each["metadata"]["uid"].text();
    }
    return uids;
  }
  // A claim on that class, and a pod of the same name.
  static void Ask(const std::string& name, std::string_view device_class) {
    Cluster().Create(kClaims, Yaml(fmt::format(R"(
metadata: {{name: {}}}
spec: {{devices: {{requests: [{{name: it, exactly: {{deviceClassName: {}.assay.node}}}}]}}}})",
                                               name, device_class)));
    Cluster().Create(kPods, Yaml(fmt::format(R"(
metadata: {{name: {0}}}
spec:
  resourceClaims: [{{name: it, resourceClaimName: {0}}}]
  containers: [{{name: app, image: app, resources: {{claims: [{{name: it}}]}}}}])",
                                             name)));
  }
  static Value Claim(const std::string& name) { return Cluster().Get(fmt::format("{}/{}", kClaims, name)); }
  static bool Gets(const std::string& name, std::string_view device) {
    return Eventually([&] { return ToJson(Claim(name)["status"]).find(device) != std::string::npos; });
  }
  static bool WaitsSince(const std::string& name, std::string_view reason) {
    const std::string pod = fmt::format("{}/{}", kPods, name);
    return Eventually([&] { return ToJson(Cluster().Get(pod)["status"]).find(reason) != std::string::npos; });
  }

  FakeMachine machine_;
  Tree files_;
  FakeKubelet kubelet_{machine_};
  std::optional<RunningDaemon> daemon_;

 private:
  static std::optional<ControlPlane>& Own() {
    static std::optional<ControlPlane> own;
    return own;
  }
};

TEST_F(DeviceClassTest, ANewReleasePublishesGpusAndLetsNobodyClaimOneUntilTheirKindIsListed) {
  EXPECT_THAT(Release("daemonset/chart"), HasSubstr("until deviceClasses.kinds lists"));
  ASSERT_THAT(Classes(), ElementsAre(Key("cores"), Key("declared"), Key("kvm.declared"), Key("shared.declared")));
  StartDaemon();
  EXPECT_THAT(ToJson(Cluster().Get("/apis/resource.k8s.io/v1/resourceslices")), HasSubstr("gpu-0000-3b-00-0"));
  Ask("kvm", "declared");
  ASSERT_TRUE(Gets("kvm", "kvm-"));
  Ask("whole", "gpu");
  Ask("by-name", "shared.declared");
  Ask("any-declared", "declared");
  EXPECT_TRUE(WaitsSince("whole", "does not exist"));
  EXPECT_TRUE(WaitsSince("by-name", "cannot allocate"));
  EXPECT_TRUE(WaitsSince("any-declared", "cannot allocate"));

  Release("daemonset/chart", "deviceClasses: {kinds: [gpu]}");
  EXPECT_TRUE(Gets("whole", "gpu-0000-3b-00-0"));
  EXPECT_TRUE(Gets("by-name", "shared-"));
  EXPECT_TRUE(Gets("any-declared", "shared-"));
}

TEST_F(DeviceClassTest, WithoutConsumableCapacityFourPodsShareAGpuByItsRepetitions) {
  constexpr const char* kShared = "devices: {share: {gpu: 4}}";
  machine_.RemoveFunction("0000:3c:00.0");
  Cluster().Helm({"upgrade", "--install", "assay", SourcePath("daemonset/chart"), "--namespace=assay", "--values=-"},
                 fmt::format("{{crds: {{install: false}}, deviceClasses: {{kinds: [gpu]}}, config: {{{}}}}}", kShared));
  StartDaemon(kShared);
  for (const char* pod : {"a", "b", "c", "d"}) {
    Ask(pod, "gpu");
    ASSERT_TRUE(Gets(pod, "gpu-0000-3b-00-0"));
    EXPECT_EQ(kubelet_.Prepare(Claim(pod)).error(), "");
  }
  Ask("fifth", "gpu");
  EXPECT_TRUE(WaitsSince("fifth", "cannot allocate"));
  // Here that harms no scheduler.
  Cluster().Create(kClaims, Yaml(R"(
metadata: {name: two}
spec: {devices: {requests: [{name: it, exactly: {deviceClassName: gpu.assay.node, count: 2}}]}})"));
}

TEST_F(DeviceClassTest, UpgradesKeepTheClassesUnderARunningClaimUntilKindsAreListed) {
  Release("tests/released/4da9c69/chart.tgz", "deviceClasses: {controlNodes: [npu]}");
  const StringMap classes = Classes();
  ASSERT_EQ(classes.size(), 9);
  StartDaemon();
  Ask("running", "gpu");
  ASSERT_TRUE(Gets("running", "gpu-0000-3b-00-0"));
  ASSERT_EQ(kubelet_.Prepare(Claim("running")).error(), "");
  const Value allocation = Claim("running")["status"]["allocation"];

  for (const char* reuse : {"--reuse-values", "--reset-values"}) {
    EXPECT_THAT(Release("daemonset/chart", "", reuse), HasSubstr("gpu, npu, fpga, rdma, vfio"));
    EXPECT_EQ(Classes(), classes);
  }
  Ask("next", "shared.declared");
  EXPECT_TRUE(Gets("next", "shared-"));

  Release("daemonset/chart", "deviceClasses: {kinds: []}");
  EXPECT_EQ(Classes().size(), 4);
  EXPECT_EQ(Claim("running")["status"]["allocation"], allocation);
  EXPECT_EQ(kubelet_.Prepare(Claim("running")).error(), "");
}

}  // namespace
}  // namespace assay::test
