#include <csignal>

#include "labels/devices/offer.h"
#include "lib/base/json.h"
#include "probes/accelerators/nvml.h"
#include "tests/agent/dra/fake_kubelet.h"
#include "tests/agent/nri/fake_runtime.h"
#include "tests/cluster/daemon_fixture.h"
#include "tests/support/paths.h"

namespace assay::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

constexpr std::string_view kFunctionsDeclared =
    "devices: {declared: [{name: vf, pci: {vendor: '8086', device: 154c}}]}";
constexpr std::string_view kServedResources = "{nvidia.com/gpu: gpu, nvidia.com/mig-1g.5gb.me: gpu}";
constexpr const char* kA100 = "gpu-0000-3b-00-0";

// The real scheduler allocates, and the test plays the kubelet. Its cluster is apart, with no other tests' Nodes.
class DeviceTest : public DaemonTest {
 protected:
  static void TearDownTestSuite() { Own().reset(); }

  ControlPlane& Cluster() override {
    if (Own()) return *Own();
    ControlPlane& cluster =
        Own().emplace(ControlPlaneOptions{.feature_gates = "DRAConsumableCapacity=true,DRAExtendedResource=true"});
    cluster.StartControllers();
    cluster.StartScheduler();
    const std::string classes = cluster.Helm(
        {"template", "assay", SourcePath("daemonset/chart"), "--show-only=templates/device-classes.yaml", "--values=-"},
        fmt::format("config: {{{}}}\ndeviceClasses: {{kinds: [gpu, npu], controlNodes: [npu], extendedResources: {}}}",
                    kFunctionsDeclared, kServedResources));
    cluster.Kubectl({"apply", "--filename=-"}, classes);
    return cluster;
  }
  void SetUp() override {
    DaemonTest::SetUp();
    if (cluster_ != nullptr) cluster_->CreateNamespace(node_);
  }
  void TearDown() override {
    if (cluster_ != nullptr) cluster_->Delete(PodsPath());
    DaemonTest::TearDown();
    if (cluster_ != nullptr) cluster_->Delete(kSlicesPath);
  }

  void UseCorpusMachine(std::string_view name) const {
    for (const char* part : {"sys", "proc"}) machine_.Remove(part);
    machine_.CopyFrom(CorpusMachine(name));
  }
  void PlugA100() const { machine_.AddNvidiaGpu("0000:3b:00.0", 0); }
  // Captures have no /dev.
  void AddAmdNodes() const {
    machine_.Write("dev/kfd", "");
    for (int minor = 128; minor < 256; ++minor) machine_.Write(fmt::format("dev/dri/renderD{}", minor), "");
  }
  void StartDriver() {
    StartReady();
    kubelet_.Register();
  }
  std::vector<std::string> Offered() const {
    std::vector<std::string> names;
    for (const Value& slice : Slices()) {
      if (slice["spec"]["driver"].text() != "assay.node") continue;
      for (const Value& device : slice["spec"]["devices"].items()) names.push_back(device["name"].text());
    }
    return names;
  }
  bool OffersSoon(size_t count) const {
    return Eventually([&] { return Offered().size() == count; });
  }

  std::string PodsPath() const { return fmt::format("/api/v1/namespaces/{}/pods", node_); }
  std::string ClaimsPath() const { return fmt::format("/apis/resource.k8s.io/v1/namespaces/{}/resourceclaims", node_); }
  void ApplyExample(std::string_view name) const {
    cluster_->Kubectl({"apply", "--namespace", node_, "-f", SourcePath(fmt::format("examples/devices/{}.yaml", name))});
  }
  // A claim with these `spec.devices`, and a pod of the same name that uses it.
  void CreateClaimAndPod(const std::string& name, std::string_view devices, std::string_view limits = "") const {
    cluster_->Create(ClaimsPath(),
                     Yaml(fmt::format("{{metadata: {{name: {}}}, spec: {{devices: {}}}}}", name, devices)));
    cluster_->Create(PodsPath(), Yaml(fmt::format(R"(
metadata: {{name: {0}}}
spec:
  resourceClaims: [{{name: it, resourceClaimName: {0}}}]
  containers: [{{name: app, image: app, resources: {{claims: [{{name: it}}], limits: {{{1}}}}}}}])",
                                                  name, limits)));
  }
  void CreateGpuPod(const std::string& name, std::string_view limits = "") const {
    CreateClaimAndPod(name, "{requests: [{name: gpu, exactly: {deviceClassName: gpu.assay.node}}]}", limits);
  }
  Value Pod(const std::string& name) const { return cluster_->Get(PodsPath() + "/" + name); }
  // Waits until the pod is bound.
  Value ClaimOf(const std::string& name) const {
    if (!Eventually([&] { return Pod(name)["spec"].Has("nodeName"); }))
      throw std::runtime_error(ToJson(Pod(name)["status"]));
    const Value pod = Pod(name);
    if (const Value& implied = pod["status"]["extendedResourceClaimStatus"]; !implied.is_null()) {
      return cluster_->Get(ClaimsPath() + "/" + implied["resourceClaimName"].text());
    }
    const Value& made = pod["status"]["resourceClaimStatuses"];
    const Value& entry = (made.is_null() ? pod["spec"]["resourceClaims"] : made).items().at(0);
    return cluster_->Get(ClaimsPath() + "/" + entry["resourceClaimName"].text());
  }
  // "REQUEST=DEVICE"
  std::vector<std::string> DevicesOf(const std::string& pod) const {
    std::vector<std::string> results;
    const Value claim = ClaimOf(pod);
    for (const Value& result : claim["status"]["allocation"]["devices"]["results"].items()) {
      results.push_back(result["request"].text() + "=" + result["device"].text());
    }
    return results;
  }
  bool Waits(const std::string& name) const {
    return Eventually([&] { return ToJson(Pod(name)["status"]).find("cannot allocate") != std::string::npos; });
  }
  std::string CdiFileOf(const Value& claim) const {
    return machine_.Read(fmt::format("var/run/cdi/assay.node-{}.json", claim["metadata"]["uid"].text()));
  }
  bool GetsEvent(const std::string& pod, std::string_view reason, size_t times = 1) const {
    const std::string path =
        fmt::format("/api/v1/namespaces/{}/events?fieldSelector=involvedObject.name={},reason={}", node_, pod, reason);
    return Eventually([&] { return cluster_->Get(path)["items"].items().size() == times; });
  }
  bool MetricBecomes(std::string_view series, double value) const {
    return Eventually([&] { return daemon_->Metric(series) == value; });
  }
  nri::PodSandbox SandboxOf(const std::string& pod) const {
    nri::PodSandbox sandbox = FakeRuntime::Pod(Pod(pod)["metadata"]["uid"].text());
    sandbox.set_in_namespace(node_);
    sandbox.set_name(pod);
    return sandbox;
  }
  bool OffersTheResource() const { return Node()["status"]["capacity"].Has("assay.node/reserved-cores"); }

  FakeKubelet kubelet_{machine_};

 private:
  static std::optional<ControlPlane>& Own() {
    static std::optional<ControlPlane> own;
    return own;
  }
};

TEST_F(DeviceTest, TheExamplesGetPartitionsOfAnMi300x) {
  REQUIRE_CORPUS();
  UseCorpusMachine("partial-mi300-cpx-kfd");
  AddAmdNodes();
  // The capture's GPUs are all joined. Without its links the first stands alone, and a group must pass it over.
  for (int node = 2; node < 10; ++node)
    machine_.Remove(fmt::format("sys/class/kfd/kfd/topology/nodes/{}/io_links", node));
  for (int node = 10; node < 65; ++node) {
    const std::string links = fmt::format("sys/class/kfd/kfd/topology/nodes/{}/io_links", node);
    for (int link = 1; link <= 8; ++link) machine_.Remove(fmt::format("{}/{}", links, link));
  }
  StartDriver();
  ApplyExample("linked-gpus");
  const std::vector<std::string> linked = DevicesOf("linked-gpus");
  EXPECT_THAT(linked, AllOf(testing::SizeIs(4), testing::Each(testing::Not(HasSubstr("gpu-0000-05-00-0")))));
  for (const char* example : {"any-gpu", "first-available", "shared-claim"}) ApplyExample(example);
  EXPECT_THAT(DevicesOf("any-gpu"), ElementsAre(HasSubstr("gpu-0000-05-00-0-part-")));
  EXPECT_THAT(DevicesOf("first-available"), ElementsAre(StartsWith("accelerator/partition=gpu-")));
  EXPECT_EQ(DevicesOf("shared-first"), DevicesOf("shared-second"));
  EXPECT_NE(DevicesOf("shared-first"), DevicesOf("any-gpu"));

  const Value claim = ClaimOf("first-available");
  const dra::Prepared prepared = kubelet_.Prepare(claim);
  ASSERT_EQ(prepared.error(), "");
  EXPECT_THAT(prepared.devices(0).request_names(), ElementsAre("accelerator"));
  EXPECT_THAT(CdiFileOf(claim), AllOf(HasSubstr("/dev/kfd"), HasSubstr("ASSAY_ACCELERATOR_NODES=/dev/dri/renderD")));
}

TEST_F(DeviceTest, TheExamplesGetNeighboursAmongSixtyFourVirtualFunctions) {
  REQUIRE_CORPUS();
  UseCorpusMachine("xeon-gold-6230r-2s-sriov-vfs");
  Configure(kFunctionsDeclared);
  StartDriver();
  ASSERT_TRUE(OffersSoon(64));
  // That leaves one on the first NUMA node, which a pair must pass over.
  CreateClaimAndPod("most", "{requests: [{name: nic, exactly: {deviceClassName: vf.declared.assay.node, count: 31}}]}");
  EXPECT_THAT(DevicesOf("most"), testing::Each(StartsWith("nic=vf-0000-3b-")));
  for (const char* example : {"same-numa-node", "same-pcie-root"}) {
    ApplyExample(example);
    EXPECT_THAT(DevicesOf(example), AllOf(testing::SizeIs(2), testing::Each(testing::Not(HasSubstr("-3b-")))));
    EXPECT_EQ(kubelet_.Prepare(ClaimOf(example)).devices_size(), 2);
  }
  EXPECT_THAT(CdiFileOf(ClaimOf("same-pcie-root")), HasSubstr("ASSAY_OUTBOUND_PCI_ADDRESSES=0000:"));
}

TEST_F(DeviceTest, TheExampleByMemoryGetsTheRadeonAndASecondClaimWaitsForIt) {
  REQUIRE_CORPUS();
  UseCorpusMachine("partial-radeon-w6600m-kfd");
  AddAmdNodes();
  StartDriver();
  ApplyExample("gpu-by-memory");
  EXPECT_THAT(DevicesOf("gpu-by-memory"), ElementsAre("gpu=gpu-0000-03-00-0"));
  CreateClaimAndPod("second", ToJson(ClaimOf("gpu-by-memory")["spec"]["devices"]));
  EXPECT_TRUE(Waits("second"));
  cluster_->Delete(PodsPath() + "/gpu-by-memory");
  EXPECT_THAT(DevicesOf("second"), ElementsAre("gpu=gpu-0000-03-00-0"));
  EXPECT_EQ(kubelet_.Prepare(ClaimOf("second")).error(), "");
  EXPECT_THAT(CdiFileOf(ClaimOf("second")), HasSubstr("TRAIN_GPU_DEVICES=gpu-0000-03-00-0"));
}

TEST_F(DeviceTest, ABatchHasAnErrorForEachBadClaimAloneAndOutlastsAKill) {
  PlugA100();
  machine_.AddNvidiaGpu("0000:3c:00.0", 1);
  StartReady();
  EXPECT_THAT(kubelet_.Register().supported_versions(), Contains("v1.DRAPlugin"));
  CreateGpuPod("good");
  const Value good = ClaimOf("good");
  CreateClaimAndPod("bad", R"({requests: [{name: gpu, exactly: {deviceClassName: gpu.assay.node}}], config: [{opaque:
      {driver: assay.node, parameters: {apiVersion: assay.node/v1, kind: ClassParameters, controlNodes: true}}}]})");
  const Value gone = Yaml(fmt::format("metadata: {{namespace: {}, name: gone, uid: gone}}", node_));
  const auto outcomes = kubelet_.PrepareAll({ClaimOf("bad"), good, gone}, "v1beta1");
  EXPECT_THAT(outcomes[0].error(), AllOf(HasSubstr(node_ + "/bad"), HasSubstr("must be ClaimParameters")));
  EXPECT_EQ(outcomes[1].devices(0).device_name(), kA100);
  EXPECT_EQ(outcomes[1].devices(0).pool_name(), node_);
  EXPECT_THAT(outcomes[2].error(), HasSubstr("not found"));
  EXPECT_EQ(daemon_->Metric(R"(assay_claim_failures_total{operation="prepare")"), 2);
  EXPECT_EQ(daemon_->Metric("assay_claim_prepare_duration_seconds_count"), 3);

  const std::string file = CdiFileOf(good);
  daemon_->Stop(SIGKILL);
  machine_.Remove("var/run/cdi");
  StartDriver();
  EXPECT_TRUE(MetricBecomes("assay_devices_allocated", 1));
  EXPECT_EQ(CdiFileOf(good), file);
  machine_.Remove("var/lib/kubelet/plugins_registry/assay.node-reg.sock");
  kubelet_.Register();
  EXPECT_EQ(kubelet_.Unprepare(gone), "");
  EXPECT_EQ(kubelet_.Unprepare(good), "");
  EXPECT_THAT(Must(machine_.Host().List("/var/run/cdi")), IsEmpty());
  EXPECT_TRUE(MetricBecomes("assay_devices_allocated", 0));
}

TEST_F(DeviceTest, AClassGivesControlNodesOnlyToItsOwnDevices) {
  const std::string directory = machine_.AddFunction({"0000:03:00.0", 0x0300, 0x8086, 0x56C0, "i915"});
  for (const std::string node : {"card0", "renderD128"}) {
    machine_.MakeDirectory(fmt::format("{}/drm/{}", directory, node));
    machine_.Write("dev/dri/" + node, "");
  }
  StartDriver();
  // The class that is passed over has controlNodes.
  ApplyExample("first-available");
  const Value claim = ClaimOf("first-available");
  ASSERT_EQ(kubelet_.Prepare(claim).error(), "");
  EXPECT_THAT(CdiFileOf(claim), AllOf(HasSubstr("renderD128"), testing::Not(HasSubstr("card0"))));
  kubelet_.Unprepare(claim);
  cluster_->Delete(PodsPath() + "/first-available");

  Value with_control = cluster_->Get("/apis/resource.k8s.io/v1/deviceclasses/gpu.assay.node");
  with_control.At("metadata") = Yaml("name: console");
  with_control.At("spec").At("config") =
      cluster_->Get("/apis/resource.k8s.io/v1/deviceclasses/npu.assay.node")["spec"]["config"];
  cluster_->Create("/apis/resource.k8s.io/v1/deviceclasses", with_control);
  CreateClaimAndPod("console", "{requests: [{name: gpu, exactly: {deviceClassName: console}}]}");
  ASSERT_EQ(kubelet_.Prepare(ClaimOf("console")).error(), "");
  EXPECT_THAT(CdiFileOf(ClaimOf("console")), HasSubstr("/dev/dri/card0"));
}

TEST_F(DeviceTest, ADeviceThatLosesItsDriverLeavesTheSliceTellsItsHolderAndReturns) {
  PlugA100();
  Configure("rescanInterval: 100ms");
  StartDriver();
  CreateGpuPod("holder");
  ASSERT_EQ(kubelet_.Prepare(ClaimOf("holder")).error(), "");
  machine_.Bind("0000:3b:00.0", "nouveau");
  EXPECT_TRUE(OffersSoon(0));
  EXPECT_TRUE(GetsEvent("holder", "DeviceUnhealthy"));
  EXPECT_TRUE(MetricBecomes(R"(assay_devices_unhealthy{kind="gpu")", 1));
  machine_.Bind("0000:3b:00.0", "nvidia");
  EXPECT_TRUE(OffersSoon(1));
  EXPECT_TRUE(GetsEvent("holder", "DeviceRecovered"));
  EXPECT_TRUE(MetricBecomes("assay_devices_unhealthy", 0));
  EXPECT_EQ(daemon_->Metric("assay_devices"), 1);
  machine_.Bind("0000:3b:00.0", "nouveau");
  EXPECT_TRUE(GetsEvent("holder", "DeviceUnhealthy", 2));
}

TEST_F(DeviceTest, NothingIsOfferedWhileTheKubeletCannotReachTheDriver) {
  PlugA100();
  machine_.Write("var/lib/kubelet/plugins", "in the way");
  StartReady();
  ASSERT_TRUE(MetricBecomes(R"(assay_problems{origin="devices")", 1));
  EXPECT_THAT(Offered(), IsEmpty());
  machine_.Remove("var/lib/kubelet/plugins");
  EXPECT_TRUE(OffersSoon(1));
}

TEST_F(DeviceTest, AVendorsPluginThatComesLateOrRestartsKeepsItsFamily) {
  PlugA100();
  StartDriver();
  CreateGpuPod("early");
  const Value early = ClaimOf("early");
  // The socket is there before the kubelet counts the plugin's devices.
  machine_.Write("var/lib/kubelet/device-plugins/nvidia-gpu.sock", "");
  ASSERT_TRUE(OffersSoon(0));
  EXPECT_THAT(kubelet_.Prepare(early).error(), HasSubstr("another plugin"));
  EXPECT_THAT(RunAssay({"doctor", "--kubeconfig", cluster_->kubeconfig()}).output,
              HasSubstr("gpu.nvidia devices are skipped on " + node_));

  // A reboot, after which the plugin is slower than assay.
  daemon_->Stop(SIGKILL);
  machine_.Remove("var/lib/kubelet/device-plugins");
  machine_.Write("proc/sys/kernel/random/boot_id", "another");
  const size_t writes = Writes();
  StartDriver();
  ASSERT_TRUE(MetricBecomes(R"(assay_published{target="slices")", 1));
  EXPECT_EQ(Writes(), writes);
  EXPECT_THAT(Assay({"diff"}).output, testing::Not(HasSubstr("+ slice")));
  Configure("devices: {offer: {gpu.nvidia: always}}");
  EXPECT_TRUE(OffersSoon(1));
  EXPECT_TRUE(Eventually([&] { return !Node()["metadata"]["annotations"].Has(kDevicesAnnotation); }));
}

TEST_F(DeviceTest, APluginThatArrivesUnderAClaimIsReportedAndCannotStartASecondUser) {
  PlugA100();
  // The guard needs NRI, and no cores.
  Configure("{cores: {enabled: false}, nri: {nodeLabels: []}}");
  FakeRuntime runtime(machine_);
  StartDriver();
  CreateGpuPod("holder");
  const Value claim = ClaimOf("holder");
  ASSERT_EQ(kubelet_.Prepare(claim).error(), "");
  machine_.Write("var/lib/kubelet/device-plugins/nvidia-gpu.sock", "");
  ASSERT_TRUE(GetsEvent("holder", "DeviceContested"));
  EXPECT_TRUE(MetricBecomes(R"(assay_devices_contested{kind="gpu")", 1));
  const auto findings = [&] { return RunAssay({"doctor", "--kubeconfig", cluster_->kubeconfig()}).output; };
  const std::string overlap = fmt::format("{0} on {1} (claim {1}/holder)", kA100, node_);
  ASSERT_TRUE(Eventually([&] { return findings().find(overlap) != std::string::npos; }));
  EXPECT_THAT(findings(), testing::ContainsRegex("error[^\n]*may hand out devices that claims hold"));

  runtime.Accept();
  const auto bound = [&](const std::string& name, std::string_view container) {
    cluster_->Create(PodsPath(), Yaml(fmt::format("{{metadata: {{name: {}}}, spec: {{nodeName: {}, containers: "
                                                  "[{{name: app, image: app, {}}}]}}}}",
                                                  name, node_, container)));
    return SandboxOf(name);
  };
  nri::Container with_gpu;
  with_gpu.mutable_os()->add_devices()->set_path("/dev/nvidia0");
  const nri::PodSandbox second = bound("second", "resources: {limits: {nvidia.com/gpu: 1}}");
  EXPECT_THAT(ErrorOf(runtime.Create(second, with_gpu)), HasSubstr(node_ + "/holder holds"));
  EXPECT_TRUE(GetsEvent("second", "DeviceRefused"));
  EXPECT_TRUE(runtime.Create(SandboxOf("holder"), with_gpu));
  EXPECT_TRUE(runtime.Create(bound("plugin", "securityContext: {privileged: true}"), with_gpu));
  EXPECT_TRUE(runtime.Create(bound("plain", "")));

  // With nothing left to guard and no other use for NRI, the daemon would hang up in the middle of the next creation.
  Configure("cores: {enabled: false}");
  AwaitAnotherPass();
  kubelet_.Unprepare(claim);
  EXPECT_TRUE(runtime.Create(second, with_gpu));
  EXPECT_TRUE(MetricBecomes("assay_devices_contested", 0));
  EXPECT_TRUE(Eventually([&] { return findings().find(overlap) == std::string::npos; }));
}

TEST_F(DeviceTest, AClaimThatTheKubeletHasForgottenIsReleasedOnceItsPodIsGone) {
  PlugA100();
  StartDriver();
  CreateGpuPod("holder");
  const Value claim = ClaimOf("holder");
  ASSERT_EQ(kubelet_.Prepare(claim).error(), "");
  const auto held_with = [&](const Value& claims) {
    machine_.Write("var/lib/kubelet/dra_manager_state", ToJson(Value::Map({{"Data", ToJson(claims)}})));
    AwaitAnotherPass();
    return daemon_->Metric("assay_devices_allocated");
  };
  const Value recorded = Value::List({Value::Map({{"ClaimUID", claim["metadata"]["uid"]}})});
  EXPECT_EQ(held_with(Value::List()), 1);
  EXPECT_EQ(held_with(recorded), 1);
  cluster_->Delete(PodsPath() + "/holder");
  CreateGpuPod("next");
  const Value next = ClaimOf("next");
  EXPECT_EQ(held_with(recorded), 1);
  EXPECT_NE(kubelet_.Prepare(next).error(), "");
  machine_.Write("var/lib/kubelet/dra_manager_state", R"({"Data":"[]"})");
  EXPECT_TRUE(Eventually([&] { return kubelet_.Prepare(next).error().empty(); }));
}

TEST_F(DeviceTest, AVendorsResourceOrSliceIsSeenBeforeAnythingIsOffered) {
  PlugA100();
  machine_.AddFunction({"0000:03:00.0", 0x0300, 0x8086, 0x56C0, "i915"});
  cluster_->MergePatch(NodePath() + "/status", Yaml("status: {capacity: {gpu.intel.com/i915: '0'}}"));
  cluster_->Create(kSlicesPath, Yaml(fmt::format(R"(
metadata: {{name: theirs}}
spec: {{driver: gpus.example.com, nodeName: {}, pool: {{name: theirs, resourceSliceCount: 1}},
        devices: [{{name: a, attributes: {{resource.kubernetes.io/pciBusID: {{string: '0000:3b:00.0'}}}}}}]}})",
                                                 node_)));
  StartReady();
  ASSERT_TRUE(MetricBecomes(R"(assay_published{target="slices")", 1));
  for (const AuditRecord& write : cluster_->WritesOf(node_)) EXPECT_NE(write.resource, "resourceslices");
  EXPECT_THAT(Node()["metadata"]["annotations"][kDevicesAnnotation].text(),
              AllOf(HasSubstr("gpus.example.com"), HasSubstr("gpu.intel.com/i915")));
}

TEST_F(DeviceTest, CoresByTheResourceGoBesideTheContainersDevice) {
  PlugA100();
  FakeRuntime runtime(machine_);
  Start();
  runtime.Accept();
  kubelet_.Register();
  CreateGpuPod("near", "cpu: 2, assay.node/reserved-cores: 1");
  ASSERT_EQ(kubelet_.Prepare(ClaimOf("near")).error(), "");
  const nri::PodSandbox pod = SandboxOf("near");
  Must(runtime.Create(pod));
  EXPECT_TRUE(Eventually([&] { return runtime.Cpus(pod.uid()) == "4,12"; })) << "NUMA node 0 is the tighter fit";
}

TEST_F(DeviceTest, OneClaimGetsAGpuAndCoresOnItsNumaNodeAndNoCoreIsOfferedBothWays) {
  PlugA100();
  FakeRuntime runtime(machine_);
  Start();
  runtime.Accept();
  kubelet_.Register();
  ASSERT_TRUE(Eventually([&] { return OffersTheResource(); }));
  Configure("cores: {offerAs: claims}");
  ASSERT_TRUE(OffersSoon(3));
  EXPECT_FALSE(OffersTheResource());

  ApplyExample("gpu-and-cores");
  EXPECT_THAT(DevicesOf("gpu-and-cores"), ElementsAre("gpu=gpu-0000-3b-00-0", "cores=cores-numa-1"));
  const Value claim = ClaimOf("gpu-and-cores");
  ASSERT_EQ(kubelet_.Prepare(claim).error(), "");
  EXPECT_THAT(CdiFileOf(claim), HasSubstr("ASSAY_RESERVED_CPUS=4-5,12-13"));
  const nri::PodSandbox pod = SandboxOf("gpu-and-cores");
  ASSERT_TRUE(Eventually([&] { return runtime.Create(pod, "ASSAY_RESERVED_CPUS=4-5,12-13").has_value(); }));
  EXPECT_EQ(runtime.Cpus(pod.uid()), "4-5,12-13");
  const auto cores = [](int count) {
    return fmt::format(
        "{{requests: [{{name: c, exactly: {{deviceClassName: cores.assay.node, capacity: {{requests: {{cores: "
        "{}}}}}}}}}]}}",
        count);
  };
  for (const char* way : {"count: 2", "allocationMode: All"}) {
    const Value several =
        Yaml(fmt::format("{{metadata: {{name: several}}, spec: {{devices: {{requests: [{{name: c, "
                         "firstAvailable: [{{name: a, deviceClassName: cores.assay.node, {}}}]}}]}}}}}}",
                         way));
    EXPECT_THAT(cluster_->Call({"POST", ClaimsPath(), several}).body["message"].text(), HasSubstr("capacity.requests"));
  }
  CreateClaimAndPod("too-many", cores(5));
  EXPECT_TRUE(Waits("too-many"));
  CreateClaimAndPod("three", cores(3));
  EXPECT_THAT(DevicesOf("three"), ElementsAre("c=cores-numa-0"));
  CreateClaimAndPod("three-more", cores(3));
  EXPECT_TRUE(Waits("three-more"));

  daemon_->Stop(SIGKILL);
  const size_t writes = Writes();
  Start();
  runtime.Accept();
  kubelet_.Register();
  ASSERT_TRUE(MetricBecomes(R"(assay_held_reserved_cores{class="required")", 2));
  EXPECT_EQ(Writes(), writes);
  EXPECT_EQ(runtime.Cpus(pod.uid()), "4-5,12-13");

  Configure("cores: {offerAs: resource}");
  ASSERT_TRUE(OffersSoon(1));
  AwaitAnotherPass();
  EXPECT_FALSE(OffersTheResource());
  runtime.StopPod(pod.uid());
  kubelet_.Unprepare(claim);
  EXPECT_TRUE(Eventually([&] { return OffersTheResource(); }));
}

TEST_F(DeviceTest, OneClaimGetsAnotherDriversGpuAndCoresOnItsNumaNode) {
  cluster_->Create("/apis/resource.k8s.io/v1/deviceclasses", Yaml(R"(
metadata: {name: gpu.nvidia.com}
spec: {selectors: [{cel: {expression: "device.driver == 'gpu.nvidia.com'"}}]})"));
  cluster_->Create(kSlicesPath, Yaml(fmt::format(R"(
metadata: {{name: theirs}}
spec: {{driver: gpu.nvidia.com, nodeName: {}, pool: {{name: theirs, resourceSliceCount: 1}},
        devices: [{{name: gpu-0, attributes: {{resource.kubernetes.io/numaNode: {{int: 1}}}}}}]}})",
                                                 node_)));
  FakeRuntime runtime(machine_);
  Configure("cores: {offerAs: claims}");
  Start();
  runtime.Accept();
  kubelet_.Register();
  ApplyExample("cores-beside-another-driver");
  EXPECT_THAT(DevicesOf("cores-beside-gpu"), ElementsAre("gpu=gpu-0", "cores=cores-numa-1"));
  const dra::Prepared prepared = kubelet_.Prepare(ClaimOf("cores-beside-gpu"));
  ASSERT_EQ(prepared.error(), "");
  EXPECT_THAT(CdiFileOf(ClaimOf("cores-beside-gpu")), HasSubstr("ASSAY_RESERVED_CPUS=4-5,12-13"));
}

TEST_F(DeviceTest, FourPodsShareOneGpusMemory) {
  PlugA100();
  machine_.Write(kNvmlAnswersPath, ToJsonLine({.pci_address = "0000:3b:00.0", .memory_bytes = 40960 * kMiB}));
  Configure("devices: {share: {gpu.nvidia: 4}}");
  StartDriver();
  const auto ask_for = [this](const std::string& name, std::string_view memory) {
    CreateClaimAndPod(name, fmt::format("{{requests: [{{name: gpu, exactly: {{deviceClassName: gpu.assay.node, "
                                        "capacity: {{requests: {{memory: {}}}}}}}}}]}}",
                                        memory));
  };
  const auto memory_of = [this](const std::string& pod) {
    const Value claim = ClaimOf(pod);
    EXPECT_EQ(kubelet_.Prepare(claim).error(), "");
    EXPECT_THAT(CdiFileOf(claim), AllOf(HasSubstr("/dev/nvidia0"), HasSubstr("libcuda.so.1")));
    return claim["status"]["allocation"]["devices"]["results"].items().at(0)["consumedCapacity"]["memory"].text();
  };
  CreateGpuPod("plain");
  EXPECT_EQ(memory_of("plain"), "10Gi");
  ApplyExample("gpu-memory-share");
  EXPECT_EQ(memory_of("gpu-memory-share"), "4Gi");
  ask_for("too-large", "27Gi");
  EXPECT_TRUE(Waits("too-large"));
  for (const char* pod : {"third", "fourth"}) {
    ask_for(pod, "1Gi");
    EXPECT_EQ(memory_of(pod), "1Gi");
  }
  ask_for("fifth", "1Gi");
  EXPECT_TRUE(Waits("fifth"));

  daemon_->Stop(SIGKILL);
  const size_t writes = Writes();
  StartDriver();
  ASSERT_TRUE(MetricBecomes(R"(assay_published{target="slices")", 1));
  EXPECT_EQ(Writes(), writes);
  EXPECT_EQ(ToJson(Yaml(Assay({"diff", "-o", "json"}).output)["slices"]), "[]");
}

TEST_F(DeviceTest, RequestsForSeveralSharesAreRefusedWhereTheyWouldCrashTheScheduler) {
  const std::string policy = cluster_->Helm(
      {"template", "assay", SourcePath("daemonset/chart"), "--namespace", node_, "--kube-version=1.34.3",
       "--api-versions=resource.k8s.io/v1", "--show-only=templates/share-policy.yaml", "--values=-"},
      "{config: {devices: {share: {npu.habana: 2}}}, deviceClasses: {extendedResources: {habana.ai/gaudi: npu}}}");
  cluster_->Kubectl({"apply", "--filename=-"}, policy);
  const auto answer = [this](const std::string& path, const std::string& spec) {
    const Value object = Yaml(fmt::format("{{metadata: {{name: trial}}, spec: {}}}", spec));
    return cluster_->Call({"POST", path + "?dryRun=All", object}).body["message"].text();
  };
  const auto to_claim = [&](std::string_view kind, int count) {
    return answer(ClaimsPath(), fmt::format("{{devices: {{requests: [{{name: a, exactly: {{deviceClassName: "
                                            "{}.assay.node, count: {}}}}}]}}}}",
                                            kind, count));
  };
  const auto to_pod = [&](std::string_view limits) {
    return answer(PodsPath(),
                  fmt::format("{{containers: [{{name: a, image: a, resources: {{limits: {{{}}}}}}}]}}", limits));
  };
  ASSERT_TRUE(Eventually([&] { return !to_claim("npu", 2).empty(); }));
  EXPECT_THAT(to_claim("npu", 2), HasSubstr("make a request for each"));
  EXPECT_THAT(to_pod("habana.ai/gaudi: 2"), HasSubstr("ask for one"));
  EXPECT_EQ(to_claim("npu", 1) + to_claim("gpu", 2) + to_pod("habana.ai/gaudi: 1") + to_pod("nvidia.com/gpu: 2"), "");
}

TEST_F(DeviceTest, UnchangedPodsGetWhatTheirVendorsResourcesMean) {
  const std::string intel = machine_.AddFunction({"0000:01:00.0", 0x0380, 0x8086, 0x56C0, "i915"});
  machine_.MakeDirectory(intel + "/drm/renderD128");
  machine_.Write("dev/dri/renderD128", "");
  machine_.AddNvidiaGpu("0000:02:00.0", 2);
  PlugA100();
  const NvmlMig mig{.facts = {1, 1}, .memory_bytes = 4864 * kMiB, .suffix = "+me"};
  machine_.Write(kNvmlAnswersPath, ToJsonLine({.pci_address = "0000:02:00.0",
                                               .minor = 2,
                                               .memory_bytes = 40960 * kMiB,
                                               .mig_enabled = true,
                                               .migs = {mig}}));
  StartDriver();
  ASSERT_TRUE(OffersSoon(3));
  for (const auto& [resource, device] : std::vector<std::pair<std::string, std::string>>{
           {"gpu", kA100}, {"mig-1g.5gb.me", "gpu-0000-02-00-0-mig-0-0"}}) {
    const std::string pod = resource.substr(0, 3);
    cluster_->Create(PodsPath(), Yaml(fmt::format("{{metadata: {{name: {}}}, spec: {{containers: [{{name: app, image: "
                                                  "app, resources: {{limits: {{nvidia.com/{}: 1}}}}}}]}}}}",
                                                  pod, resource)));
    EXPECT_THAT(DevicesOf(pod), ElementsAre(testing::EndsWith("=" + device)));
    EXPECT_EQ(kubelet_.Prepare(ClaimOf(pod)).error(), "");
  }
  AwaitAnotherPass();
  EXPECT_EQ(Offered().size(), 3) << "the mapping is no vendor's plugin";
  EXPECT_FALSE(Node()["metadata"]["annotations"].Has(kDevicesAnnotation));
}

TEST_F(DeviceTest, AGpuIsOfferedOnceItsLastNodeIsMade) {
  PlugA100();
  machine_.Remove("dev/nvidia-uvm");
  machine_.Write("etc/cdi/nvidia.yaml", "kind: nvidia.com/gpu\ndevices: [");
  StartReady();
  ASSERT_TRUE(Eventually([&] { return Node()["metadata"]["annotations"].Has(kDevicesAnnotation); }));
  EXPECT_THAT(RunAssay({"doctor", "--kubeconfig", cluster_->kubeconfig()}).output, HasSubstr("nvidia-modprobe"));
  EXPECT_TRUE(EventSays({"/etc/cdi/nvidia.yaml", "nvidia-ctk cdi generate"}));
  EXPECT_THAT(Offered(), IsEmpty());
  machine_.Write("dev/nvidia-uvm", "");
  EXPECT_TRUE(OffersSoon(1));
}

using WithoutConsumableCapacity = DaemonTest;

TEST_F(WithoutConsumableCapacity, CoresAreOfferedAsTheResourceAndTheDaemonSaysSo) {
  FakeRuntime runtime(machine_);
  Configure("cores: {offerAs: claims}");
  Start();
  runtime.Accept();
  EXPECT_TRUE(Eventually([&] { return Node()["status"]["capacity"]["assay.node/reserved-cores"].text() == "7"; }));
  EXPECT_TRUE(Eventually(
      [&] { return daemon_->Log().find("lacks the feature gate DRAConsumableCapacity") != std::string::npos; }));
  EXPECT_THAT(Slices(), IsEmpty());
}

}  // namespace
}  // namespace assay::test
