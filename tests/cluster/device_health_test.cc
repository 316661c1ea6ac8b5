#include <csignal>
#include <thread>

#include "agent/plan/health_record.h"
#include "probes/accelerators/nvml.h"
#include "tests/agent/dra/fake_kubelet.h"
#include "tests/cluster/claim_lifecycle.h"
#include "tests/support/grpc_stream.h"

namespace assay::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr const char* kFirstNic = "rdma-0000-5e-00-0";
constexpr const char* kSecondNic = "rdma-0000-5f-00-0";
constexpr const char* kQuickHealth = "devices: {health: {interval: 100ms, recoveryDelay: 1h}}";

void SetNicPort(const FakeMachine& machine, int number, std::string_view state) {
  machine.Write(
      fmt::format("/sys/bus/pci/devices/0000:{:x}:00.0/infiniband/mlx5_{}/ports/1/state", 0x5E + number, number),
      state);
}

void PlugTwoNics(const FakeMachine& machine) {
  for (const int number : {0, 1}) {
    const std::string directory =
        machine.AddFunction({fmt::format("0000:{:x}:00.0", 0x5E + number), 0x0207, 0x15B3, 0x101B, "mlx5_core"});
    machine.MakeDirectory(fmt::format("{}/infiniband_verbs/uverbs{}", directory, number));
    machine.Write(fmt::format("/dev/infiniband/uverbs{}", number), "");
    SetNicPort(machine, number, "4: ACTIVE\n");
  }
}

// By name, the value of each device's taint.
StringMap TaintsIn(const std::vector<Value>& slices) {
  StringMap taints;
  for (const Value& slice : slices) {
    for (const Value& device : slice["spec"]["devices"].items()) {
      taints[device["name"].text()] = device.Has("taints") ? device["taints"].items().at(0)["value"].text() : "";
    }
  }
  return taints;
}

// Reads on until the stream says that of its one device, and gives the entry.
dra::DeviceHealth AwaitStreamed(GrpcStream& stream, dra::DeviceHealth::Health health) {
  dra::HealthList list;
  for (int repeats = 0; repeats < 4; ++repeats) {
    if (!list.ParseFromString(stream.Next().value()) || list.devices_size() != 1) break;
    if (list.devices(0).health() == health) return list.devices(0);
  }
  throw std::runtime_error("the health stream does not say so");
}

TEST_F(ClaimLifecycleTest, ANicWhosePortIsDownIsNeitherAllocatedNorPreparedAndItsHolderIsTold) {
  PlugTwoNics(machine_);
  SetNicPort(machine_, 0, "1: DOWN\n");
  Configure(kQuickHealth);
  FakeKubelet kubelet(machine_);
  StartReady();
  const dra::PluginInfo info = kubelet.Register();
  EXPECT_THAT(info.supported_versions(), testing::Contains("v1alpha1.DRAResourceHealth"));
  GrpcStream stream(machine_.Path(info.endpoint()), "/v1alpha1.DRAResourceHealth/NodeWatchResources");
  for (const char* name : {"holder", "waiter"}) CreateClaim(name);
  CreatePod("holder", "holder");
  ASSERT_TRUE(IsBoundSoon("holder"));
  EXPECT_EQ(TaintsIn(Slices()), (StringMap{{kFirstNic, "PortDown"}, {kSecondNic, ""}}));
  ASSERT_EQ(kubelet.Prepare(cluster_->Get(ClaimPath("holder"))).error(), "");
  const dra::DeviceHealth entry = AwaitStreamed(stream, dra::DeviceHealth::HEALTHY);
  EXPECT_EQ(entry.device().pool_name() + "/" + entry.device().device_name(), node_ + "/" + kSecondNic);
  CreatePod("waiter", "waiter");
  EXPECT_TRUE(IsUnschedulableSoon("waiter"));

  // It is allocated while it is well, and falls sick before it is prepared.
  SetNicPort(machine_, 0, "4: ACTIVE\n");
  ASSERT_TRUE(IsBoundSoon("waiter"));
  for (const int number : {0, 1}) SetNicPort(machine_, number, "1: DOWN\n");
  EXPECT_THAT(AwaitStreamed(stream, dra::DeviceHealth::UNHEALTHY).message(), HasSubstr("mlx5_1/1 is down"));
  EXPECT_THAT(AwaitEvents("holder", "DeviceUnhealthy"), HasSubstr("mlx5_1/1 is down"));
  // The two ports may be read in different checks.
  EXPECT_TRUE(Eventually([&] { return daemon_->Metric(R"(assay_devices_unhealthy{kind="rdma")") == 2; }));
  EXPECT_THAT(kubelet.Prepare(cluster_->Get(ClaimPath("waiter"))).error(), HasSubstr("mlx5_0/1 is down"));
  EXPECT_EQ(kubelet.Prepare(cluster_->Get(ClaimPath("holder"))).error(), "");
  ASSERT_TRUE(Eventually([&] { return TaintsIn(Slices()).at(kSecondNic) == "PortDown"; }));
  const std::string finding = fmt::format("unhealthy (PortDown): {} on {}", kFirstNic, node_);
  EXPECT_TRUE(Eventually([&] { return testing::Value(Doctor(), HasSubstr(finding)); })) << Doctor();
  EXPECT_THAT(Assay({"diff"}).output, testing::Not(HasSubstr("slice")));

  for (const std::string& path : {PodPath("waiter"), ClaimPath("waiter")}) cluster_->Delete(path);
  CreateClaim("repair", "", "tolerations: [{key: assay.node/unhealthy, operator: Exists}]");
  CreatePod("repair", "repair");
  ASSERT_TRUE(IsBoundSoon("repair"));
  const Value repair = cluster_->Get(ClaimPath("repair"));
  EXPECT_EQ(kubelet.Prepare(repair).error(), "");
  EXPECT_THAT(AwaitEvents("repair", "DeviceUnhealthy"), HasSubstr(kFirstNic));

  daemon_->Stop(SIGKILL);
  const size_t writes = cluster_->WritesOf(node_).size();
  Configure("devices: {health: {interval: 100ms, recoveryDelay: 100ms}}");
  StartReady();
  kubelet.Register();
  ASSERT_TRUE(Eventually([&] { return daemon_->Metric(R"(assay_published{target="slices")") == 1; }));
  EXPECT_EQ(cluster_->WritesOf(node_).size(), writes) << "a restart writes nothing";
  SetNicPort(machine_, 1, "4: ACTIVE\n");
  EXPECT_THAT(AwaitEvents("holder", "DeviceRecovered"), HasSubstr(kSecondNic));
  EXPECT_TRUE(Eventually([&] { return TaintsIn(Slices()).at(kSecondNic).empty(); }));
  EXPECT_EQ(Lines(AwaitEvents("holder", "DeviceUnhealthy")).size(), 1);
}

TEST_F(ClaimLifecycleTest, ALostGpuAndAStandingXidKeepTheirTaintsAndTheLabelsThroughARestart) {
  machine_.AddNvidiaGpu("0000:3b:00.0", 0);
  machine_.AddNvidiaGpu("0000:af:00.0", 1);
  const auto answer = [&](const NvmlGpu& first) {
    machine_.Write(kNvmlAnswersPath,
                   ToJsonLine(first) + ToJsonLine({.pci_address = "0000:af:00.0", .memory_bytes = 81920 * kMiB}));
  };
  answer({.pci_address = "0000:3b:00.0", .memory_bytes = 81920 * kMiB});
  const GpuError xid{.address = "0000:af:00.0",
                     .fault = {FaultReason::kXid, "Xid 48"},
                     .xid = 48,
                     .binding = DriverBinding(machine_.Host(), "0000:af:00.0")};
  machine_.Write("/proc/sys/kernel/random/boot_id", "first");
  machine_.Write("/var/lib/assay/health.json", FormatHealthRecord({.gpu_errors = {xid}}, "first"));
  Configure("{rescanInterval: 100ms, devices: {health: {recoveryDelay: 100ms}}}");
  const auto become = [&](const char* first, const char* second) {
    const StringMap wanted = {{"gpu-0000-3b-00-0", first}, {"gpu-0000-af-00-0", second}};
    return Eventually([&] { return TaintsIn(Slices()) == wanted; });
  };
  StartReady();
  ASSERT_TRUE(become("", "Xid"));
  const StringMap labels = Labels();
  ASSERT_TRUE(labels.contains("assay.node/gpu.count"));
  answer({.pci_address = "0000:3b:00.0", .error = Error{Error::Kind::kUnavailable, "GPU is lost (error 15)"}});
  ASSERT_TRUE(become("Lost", "Xid"));
  EXPECT_EQ(Labels(), labels);

  daemon_->Stop(SIGKILL);
  const std::vector<Value> slices = Slices();
  StartReady();
  AwaitAnotherPass();
  EXPECT_EQ(Slices(), slices);
  EXPECT_EQ(Labels(), labels);
  answer({.pci_address = "0000:3b:00.0", .memory_bytes = 81920 * kMiB});
  EXPECT_TRUE(become("", "Xid"));

  daemon_->Stop(SIGKILL);
  machine_.Write("/proc/sys/kernel/random/boot_id", "second");
  StartReady();
  EXPECT_TRUE(become("", ""));
  EXPECT_TRUE(Eventually([&] { return !Node()["metadata"]["annotations"].Has(kHealthAnnotation); }));
}

using WithoutDeviceTaints = DaemonTest;

TEST_F(WithoutDeviceTaints, ASickDeviceIsWithdrawnAndOneThatFlapsStaysSo) {
  PlugTwoNics(machine_);
  Configure(kQuickHealth);
  const auto offers = [&](size_t count) { return Eventually([&] { return TaintsIn(Slices()).size() == count; }); };
  StartReady();
  ASSERT_TRUE(offers(2));
  for (int time = 0; time < 2; ++time) {
    SetNicPort(machine_, 0, "1: DOWN\n");
    ASSERT_TRUE(offers(1));
    SetNicPort(machine_, 0, "4: ACTIVE\n");
    ASSERT_TRUE(offers(2));
  }
  SetNicPort(machine_, 0, "1: DOWN\n");
  ASSERT_TRUE(offers(1));
  // The slice is written after the Node, and can be read before the audit log has that write.
  const auto slice_is_last = [&] {
    bool is_last = false;
    for (const AuditRecord& record : cluster_->WritesOf(node_)) {
      if (record.resource != "events") is_last = record.resource == "resourceslices";
    }
    return is_last;
  };
  Eventually(slice_is_last, std::chrono::seconds(3));
  const size_t writes = Writes();
  for (int time = 0; time < 6; ++time) {
    SetNicPort(machine_, 0, time % 2 == 0 ? "4: ACTIVE\n" : "1: DOWN\n");
    std::this_thread::sleep_for(Milliseconds(150));
  }
  SetNicPort(machine_, 0, "4: ACTIVE\n");
  daemon_->Stop(SIGKILL);
  StartReady();
  ASSERT_TRUE(Eventually([&] { return daemon_->Metric(R"(assay_published{target="slices")") == 1; }));
  EXPECT_EQ(Writes(), writes);
  EXPECT_EQ(TaintsIn(Slices()), (StringMap{{kSecondNic, ""}}));
  EXPECT_THAT(Assay({"slices"}).output, AllOf(HasSubstr(kFirstNic), HasSubstr("PortDown")));
  Configure("devices: {health: {enabled: false}}");
  EXPECT_TRUE(offers(2));
}

}  // namespace
}  // namespace assay::test
