#include <gmock/gmock.h>

#include <atomic>

#include "agent/nri/cpuset_enforcer.h"
#include "lib/rpc/pod_resources.pb.h"
#include "tests/agent/nri/fake_runtime.h"
#include "tests/support/fake_machine.h"
#include "tests/support/fake_processes.h"

namespace assay::test {
namespace {

using testing::HasSubstr;

// Two NUMA nodes of four cores, on which core k has the CPUs k and k + 8. Left to itself, a request for one core gets
// the CPUs 1 and 9 of node 0. The function 0000:81:00.0 is on node 1.
class DevicesOverNri : public testing::Test {
 protected:
  static constexpr const char* kKubeletSocket = "/var/lib/kubelet/pod-resources/kubelet.sock";

  DevicesOverNri() {
    Topology& topology = inventory.topology.value.emplace();
    for (int core = 0; core < 8; ++core) topology.cores.push_back({{core, core + 8}, 0, core / 4, core / 4});
    topology.numa_nodes = {{0, Must(CpuSet::Parse("0-3,8-11"))}, {1, Must(CpuSet::Parse("4-7,12-15"))}};
    root.MakeDirectory(DirName(kKubeletSocket));
    listed.set_name("pod");
    listed.set_in_namespace("default");
    listed.add_containers()->set_name("app");
  }
  void TearDown() override { enforcer.reset(); }

  void Start() {
    enforcer.emplace(root.Host(), registry,
                     agent::CpusetEnforcer::Hooks{.need_pods = [this] { SyncPods(); },
                                                  .on_unknown_pod = [] {},
                                                  .on_change = [] {},
                                                  .record =
                                                      [this](const kube::Event& event) {
                                                        const MutexLock lock(mutex);
                                                        events += event.reason + ": " + event.note + "\n";
                                                      }},
                     agent::ReconcileIntervals{.noise = Milliseconds(5)});
    Configure();
    runtime.Accept();
  }
  void Configure() {
    enforcer->Update({.cores = settings,
                      .cri_socket = FakeRuntime::kCriSocket,
                      .inventory = inventory,
                      .devices = std::make_shared<const std::vector<Device>>(catalog),
                      .other_slices = slices});
  }
  void SyncPods() {
    enforcer->store().Update([this](CpusetManager& manager) { manager.SetPods(pods); });
  }
  // As before Kubernetes 1.34, it has no Get.
  void ServeKubelet() {
    const auto list = [this](const pod_resources::EmptyRequest&) -> Result<pod_resources::ListResponse> {
      ++kubelet_calls;
      pod_resources::ListResponse response;
      *response.add_pods() = listed;
      return response;
    };
    kubelet = Must(
        rpc::GrpcServer::Start({root.Path(kKubeletSocket)},
                               {{"/v1.PodResourcesLister/List", rpc::UnaryMethod<pod_resources::EmptyRequest>(list)}}));
  }
  void AddPluginDevice(const std::string& id, int numa_node) {
    pod_resources::Devices& devices = *listed.mutable_containers(0)->add_devices();
    devices.add_device_ids(id);
    devices.mutable_topology()->add_nodes()->set_id(numa_node);
  }
  // The CPUs of a pod that requires one core, which then ends.
  std::string Place(const StringMap& annotations = {}, const nri::Container& container = {}) {
    pods["pod"].request = ReadPodRequest(annotations, {{"app", ContainerRole::kApp, 8000, 1}});
    SyncPods();
    Must(runtime.Create(FakeRuntime::Pod("pod", annotations), container));
    std::string cpus = runtime.Cpus("pod");
    runtime.StopPod("pod");
    return cpus;
  }
  static nri::Container WithNode(const std::string& path, int major_number = 0) {
    nri::Container container;
    nri::LinuxDevice& node = *container.mutable_os()->add_devices();
    node.set_path(path);
    node.set_type("c");
    node.set_major_number(major_number);
    return container;
  }

  FakeMachine root;
  const std::string function = root.AddFunction({.address = "0000:81:00.0", .numa_node = 1});
  FakeRuntime runtime{root};
  Inventory inventory;
  CoreSettings settings;
  std::vector<Device> catalog = {{.numa_node = 1, .nodes = {{"/dev/nvidia0"}}, .uuid = "GPU-1"}};
  agent::SharedSlices slices;
  ApiPods pods;
  pod_resources::Pod listed;
  std::atomic<int> kubelet_calls = 0;
  std::unique_ptr<rpc::GrpcServer> kubelet;
  metrics::Registry registry;
  Mutex mutex;
  std::string events;
  std::optional<agent::CpusetEnforcer> enforcer;
};

TEST_F(DevicesOverNri, APluginsDeviceIsFoundByItsTopologyOrElseItsId) {
  ServeKubelet();
  Start();
  EXPECT_EQ(Place(), "1,9");
  for (const auto& [id, numa_node] : {std::pair("any", 1), std::pair("0000:81:00.0", -1), std::pair("GPU-1::3", -1)}) {
    listed.mutable_containers(0)->clear_devices();
    AddPluginDevice(id, numa_node);
    EXPECT_EQ(Place(), "4,12") << id;
  }
  const int calls = kubelet_calls;
  pods["plain"];
  SyncPods();
  Must(runtime.Create(FakeRuntime::Pod("plain")));
  EXPECT_EQ(kubelet_calls, calls) << "a container that gets no cores waited for the kubelet";
}

TEST_F(DevicesOverNri, AnotherDriversDeviceIsFoundInItsSlice) {
  pod_resources::ClaimDevice& claimed = *listed.mutable_containers(0)->add_claims()->add_devices();
  claimed.set_driver_name("other");
  claimed.set_pool_name("pool");
  claimed.set_device_name("it");
  ServeKubelet();
  Start();
  const std::map<std::string, kube::DeviceAttribute> ways = {{"dra.net/numaNode", int64_t{1}},
                                                             {"pcieBusID", "00000000:81:00.0"},
                                                             {"resource.kubernetes.io/pcieRoot", "pci0000:81"},
                                                             {"uuid", "GPU-1"}};
  for (const auto& [name, value] : ways) {
    const kube::ResourceSlice slice{
        {}, "other", "n", {"pool"}, {{"before", {{"numa", int64_t{0}}}}, {"it", {{name, value}}}}};
    slices = {std::make_shared<const kube::ResourceSlice>(slice)};
    Configure();
    EXPECT_EQ(Place(), "4,12") << name;
  }
}

TEST_F(DevicesOverNri, WithASilentKubeletTheContainersDeviceNodesDecide) {
  kubelet = Must(rpc::GrpcServer::Start({root.Path(kKubeletSocket)}, {{"/v1.PodResourcesLister/Get", nullptr}}));
  root.MakeDirectory(function + "/infiniband_verbs/uverbs0");
  root.Link("/sys/dev/char/231:0", function + "/infiniband_verbs/uverbs0");
  root.MakeDirectory("/sys/devices/virtual/vfio/7");
  root.Link("/sys/dev/char/240:0", "/sys/devices/virtual/vfio/7");
  root.Link("/sys/kernel/iommu_groups/7/devices/0000:81:00.0", function);
  Start();
  EXPECT_EQ(Place({}, WithNode("/dev/infiniband/uverbs0", 231)), "4,12");
  ServeKubelet();
  EXPECT_EQ(Place({}, WithNode("/dev/vfio/7", 240)), "4,12");
  EXPECT_EQ(Place({}, WithNode("/dev/nvidia0", 195)), "4,12");
  nri::Container privileged = WithNode("/dev/vfio/7", 240);
  privileged.mutable_os()->mutable_resources()->add_devices()->set_allow(true);
  EXPECT_EQ(Place({}, privileged), "1,9");
}

TEST_F(DevicesOverNri, AContainerThatIsPinnedLateIsPlacedNearItsDevicesToo) {
  AddPluginDevice("any", 1);
  ServeKubelet();
  pods["pod"].request = ReadPodRequest({}, {{.name = "app", .cpu_millis = 8000, .required_cores = 1}});
  Must(runtime.Create(FakeRuntime::Pod("pod")));
  Start();
  EXPECT_EQ(runtime.Cpus("pod"), "4,12");
}

TEST_F(DevicesOverNri, SoIsOneThatRunsWhenPinGuaranteedIsTurnedOn) {
  AddPluginDevice("any", 1);
  ServeKubelet();
  pods["pod"].request = ReadPodRequest({}, {{.name = "app", .cpu_millis = 8000, .guaranteed = true}});
  Start();
  Must(runtime.Create(FakeRuntime::Pod("pod")));
  Must(runtime.Resize("pod", 3000));
  settings.pin_guaranteed = true;
  Configure();
  EXPECT_TRUE(Eventually([&] { return runtime.Cpus("pod") == "4-5,12"; })) << runtime.Cpus("pod");
}

TEST_F(DevicesOverNri, CoresNearFollowsABondAndReportsWhatIsMissing) {
  root.MakeDirectory(function + "/virtio3");
  root.Link("/sys/class/net/eth1/device", function + "/virtio3");
  root.Link("/sys/class/net/bond0/lower_eth1", "../eth1");
  root.MakeDirectory("/sys/class/net/lo");
  Start();
  for (const char* near : {"bond0", "81:00.0", "1", "eth7, lo, 5, eth1"}) {
    EXPECT_EQ(Place({{"assay.node/cores-near", near}}), "4,12") << near;
  }
  const MutexLock lock(mutex);
  EXPECT_THAT(events, HasSubstr("AnnotationIgnored: in the annotation assay.node/cores-near, the machine has no NUMA "
                                "node 5, and the machine has no interface eth7, and the kernel names no NUMA node for "
                                "the interface lo\n"));
}

TEST_F(DevicesOverNri, LockedMemoryIsUnlimitedOnlyForAClaimedRdmaOrVfioDeviceAndNeverSetTwice) {
  pods["claims"].claims.uses = {{"app", "claim"}};
  pods["plain"];
  Start();
  const auto limits = [&](const std::string& uid, const nri::Container& container) {
    const nri::CreateContainerResponse response = Must(runtime.Create(FakeRuntime::Pod(uid), container));
    std::string text;
    for (const nri::Rlimit& limit : response.adjust().rlimits()) {
      text += fmt::format("{} {:x} {:x}", limit.type(), limit.soft(), limit.hard());
    }
    return text;
  };
  nri::Container vfio = WithNode("/dev/vfio/7");
  EXPECT_EQ(limits("claims", vfio), "RLIMIT_MEMLOCK ffffffffffffffff ffffffffffffffff");
  EXPECT_EQ(limits("claims", WithNode("/dev/infiniband/uverbs0")), limits("claims", vfio));
  EXPECT_EQ(limits("claims", WithNode("/dev/dri/renderD128")), "");
  EXPECT_EQ(limits("plain", vfio), "");
  root.Write("/proc/1/uid_map", "         0       1000          1\n");
  EXPECT_EQ(limits("claims", vfio), "");
  root.Write("/proc/1/uid_map", "         0          0 4294967295\n");
  EXPECT_NE(limits("claims", vfio), "");
  vfio.add_rlimits()->set_type("RLIMIT_MEMLOCK");
  EXPECT_EQ(limits("claims", vfio), "");
}

TEST_F(DevicesOverNri, NoiseIsMeasuredOnlyWhileCoresAreHeldAndNamesNoPod) {
  root.Write("/proc/interrupts", "CPU1\n24: 0  eth0\n");
  WriteThread(root, {7, "hog", "0-15", 1, 100});
  WriteContainerCgroup(root, 'a', "1,9", "root");
  pods["pod"].request = ReadPodRequest({}, {{"app", ContainerRole::kApp, 8000, 1}});
  Start();
  const auto shows = [&](std::string_view text) { return registry.Scrape().find(text) != std::string::npos; };
  EXPECT_FALSE(shows("assay_noise"));

  Must(runtime.Create(FakeRuntime::Pod("pod")));
  ASSERT_TRUE(
      Eventually([&] { return shows(R"(assay_noise_foreign_tasks{isolation="exclusive",kind="process"} 1)"); }));
  root.Write("/proc/interrupts", "CPU1\n24: 12  eth0\n");
  WriteThread(root, {7, "hog", "0-15", 1, 600});
  EXPECT_TRUE(Eventually([&] {
    return shows(R"(assay_noise_interrupts_total{isolation="exclusive",kind="movable"} 12)") &&
           shows(R"(assay_noise_foreign_cpu_seconds_total{isolation="exclusive",kind="process"} 0.5)");
  })) << registry.Scrape();
  runtime.StopPod("pod");
  EXPECT_TRUE(Eventually([&] { return !shows("assay_noise_foreign_tasks"); }));
}

TEST(PodResourcesClient, ReadsWhatTheKubeletsManagersHandOut) {
  const Tree files;
  const auto allocatable = [](const pod_resources::EmptyRequest&) -> Result<pod_resources::AllocatableResponse> {
    pod_resources::AllocatableResponse response;
    for (const int64_t cpu : {int64_t{3}, int64_t{2}, int64_t{-1}, INT64_MAX}) response.add_cpu_ids(cpu);
    pod_resources::Memory& memory = *response.add_memory();
    memory.set_memory_type("hugepages-2Mi");
    memory.set_size(4 * kMiB);
    memory.mutable_topology()->add_nodes();
    return response;
  };
  const auto server = Must(
      rpc::GrpcServer::Start({files.Path("socket")}, {{"/v1.PodResourcesLister/GetAllocatableResources",
                                                       rpc::UnaryMethod<pod_resources::EmptyRequest>(allocatable)}}));
  const rpc::ManagedResources resources =
      Must(rpc::PodResourcesClient(files.Path("socket"))
               .GetAllocatableResources(SteadyClock::now() + std::chrono::minutes(1)));
  EXPECT_EQ(resources.cpus.ToString(), "2-3");
  EXPECT_EQ(resources.memory.at(0).bytes, 4 * kMiB);
  EXPECT_EQ(resources.memory.at(0).numa_nodes, CpuSet{0});
}

}  // namespace
}  // namespace assay::test
