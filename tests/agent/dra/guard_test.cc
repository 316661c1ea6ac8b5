#include <gmock/gmock.h>

#include "agent/dra/device_guard.h"
#include "agent/plan/device_offer.h"
#include "tests/support/run.h"
#include "tests/support/tree.h"

namespace assay::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

Device MadeUpDevice(const std::string& name, const std::string& family, const std::string& address,
                    const std::vector<std::string>& nodes, const std::string& uuid = "") {
  Device device{
      .slice = {.name = name}, .family = family, .hardware_family = family, .hardware_paths = {name}, .uuid = uuid};
  if (!address.empty()) device.pci_addresses = {address};
  for (const std::string& path : nodes) device.nodes.push_back({path, path, RoleOfNode(path)});
  return device;
}

nri::Container Handed(const std::vector<std::string>& nodes, const std::string& variable = "A=b") {
  nri::Container container;
  container.set_name("app");
  container.add_env(variable);
  for (const std::string& path : nodes) container.mutable_os()->add_devices()->set_path(path);
  return container;
}

// The claim "held" has the first of each pair of devices.
class HeldDevices : public testing::Test {
 protected:
  HeldDevices() {
    Must(store.Open());
    guard.SetCatalog(std::make_shared<std::vector<Device>>(catalog));
    Prepare("held", {"gpu-0", "mig-0", "amd-0", "kvm-0", "t4-0", "stick"});
  }

  void Prepare(const std::string& claim, const std::vector<std::string>& devices, bool admin_access = false) {
    ClaimGrant grant{"team", claim};
    for (const std::string& name : devices)
      grant.devices.push_back(
          {.request = "it", .device = name, .hardware_paths = {name}, .admin_access = admin_access});
    Must(store.Update([&](CpusetManager& it) { return it.PrepareClaim(claim, grant); }));
  }
  // The pod's container "app" has the claim, if one is named.
  void SetPod(const std::string& claim = "") {
    ApiPod pod;
    if (!claim.empty()) pod.claims = {"team", "pod", {{"app", claim}}};
    store.Update([&](CpusetManager& it) { it.SetPods({{"uid", pod}}); });
  }
  bool Admits(const nri::Container& container) { return guard.Admit({"uid", "team", "pod"}, container).has_value(); }

  static std::vector<Device> Catalog() {
    std::vector<Device> devices = {
        MadeUpDevice("gpu-0", "gpu.nvidia", "0000:01:00.0", {"/dev/nvidia0", "/dev/nvidiactl", "/dev/nvidia-uvm"},
                     "GPU-a"),
        MadeUpDevice("gpu-1", "gpu.nvidia", "0000:02:00.0", {"/dev/nvidia1", "/dev/nvidiactl", "/dev/nvidia-uvm"},
                     "GPU-b"),
        MadeUpDevice("mig-0", "gpu.nvidia", "0000:03:00.0", {"/dev/nvidia2", "/dev/nvidia-caps/nvidia-cap1"}, "MIG-a"),
        MadeUpDevice("mig-1", "gpu.nvidia", "0000:03:00.0", {"/dev/nvidia2", "/dev/nvidia-caps/nvidia-cap2"}, "MIG-b"),
        MadeUpDevice("amd-0", "gpu.amd", "0000:04:00.0", {"/dev/kfd", "/dev/dri/renderD128", "/dev/dri/card0"}),
        MadeUpDevice("amd-1", "gpu.amd", "0000:05:00.0", {"/dev/kfd", "/dev/dri/renderD129", "/dev/dri/card1"}),
        MadeUpDevice("stick", "declared.stick", "", {"/dev/ttyUSB0"})};
    for (const std::string number : {"0", "1"}) {
      devices.push_back(MadeUpDevice("kvm-" + number, "declared.kvm", "", {"/dev/kvm"}));
      devices.push_back(MadeUpDevice("t4-" + number, "declared.t4", "0000:06:00.0", {"/dev/nvidia3"}, "GPU-t4"));
      devices.back().hardware_family = "gpu.nvidia";
    }
    return devices;
  }

  Tree root;
  metrics::Registry registry;
  std::vector<Device> catalog = Catalog();
  std::vector<kube::Event> events;
  agent::AllocationStore store{root.Host(), registry, [](const CoreEvent&) {}};
  agent::DeviceGuard guard{root.Host(), store, [this](const kube::Event& event) { events.push_back(event); }};
};

TEST_F(HeldDevices, AreRefusedInEachWayThatAPluginHandsOneOver) {
  SetPod();
  for (const char* node :
       {"/dev/nvidia0", "/dev/nvidia-caps/nvidia-cap1", "/dev/dri/renderD128", "/dev/nvidia3", "/dev/ttyUSB0"}) {
    EXPECT_FALSE(Admits(Handed({node}))) << node;
  }
  for (const std::string ids : {"GPU-a", "GPU-b,GPU-a", "MIG-a", "runtime.nvidia.com/gpu=GPU-a"}) {
    EXPECT_FALSE(Admits(Handed({}, "NVIDIA_VISIBLE_DEVICES=" + ids))) << ids;
  }
  EXPECT_FALSE(Admits(Handed({"/dev/dri/renderD128"}, "NVIDIA_VISIBLE_DEVICES=all")));
  nri::Container by_name = Handed({});
  by_name.add_cdi_devices()->set_name("k8s.device-plugin.nvidia.com/gpu=GPU-a");
  EXPECT_FALSE(Admits(by_name));
  nri::Container by_annotation = Handed({});
  nri::KeyValue& annotation = *by_annotation.add_annotations();
  annotation.set_key("cdi.k8s.io/nvidia-device-plugin_1");
  annotation.set_value("nvidia.com/gpu=GPU-b,nvidia.com/gpu=GPU-a");
  EXPECT_FALSE(Admits(by_annotation));
  EXPECT_EQ(events.back().reason, "DeviceRefused");
  EXPECT_THAT(events.back().note, HasSubstr("device gpu-0, which the ResourceClaim team/held holds"));
}

TEST_F(HeldDevices, AreRefusedByTheKubeletsRecordWhereTheContainerShowsNothing) {
  nri::Container privileged = Handed({"/dev/nvidia0", "/dev/dri/renderD128"}, "NVIDIA_VISIBLE_DEVICES=0");
  privileged.mutable_os()->mutable_resources()->add_devices()->set_allow(true);
  const auto admits_with = [&](std::string_view pod, std::string_view container, std::string_view id) {
    root.Write(
        "var/lib/kubelet/device-plugins/kubelet_internal_checkpoint",
        fmt::format(
            R"({{"Data":{{"PodDeviceEntries":[{{"PodUID":"{}","ContainerName":"{}","DeviceIDs":{{"-1":["{}"]}}}}]}}}})",
            pod, container, id));
    return Admits(privileged);
  };
  for (const char* id : {"GPU-a", "GPU-a::3", "0000:04:00.0"}) EXPECT_FALSE(admits_with("uid", "app", id)) << id;
  EXPECT_TRUE(admits_with("uid", "app", "GPU-b"));
  EXPECT_TRUE(admits_with("uid", "app", "0000:03:00.0"));
  EXPECT_TRUE(admits_with("uid", "sidecar", "GPU-a"));
  EXPECT_TRUE(admits_with("other-uid", "app", "GPU-a"));
}

TEST_F(HeldDevices, StopNoContainerThatWasHandedAnotherOrSeesThemAll) {
  SetPod();
  EXPECT_TRUE(Admits(Handed({"/dev/nvidia1", "/dev/nvidiactl", "/dev/nvidia-uvm"}, "NVIDIA_VISIBLE_DEVICES=GPU-b")));
  EXPECT_TRUE(Admits(Handed({"/dev/nvidia2", "/dev/nvidia-caps/nvidia-cap2"}, "NVIDIA_VISIBLE_DEVICES=MIG-b")));
  EXPECT_TRUE(Admits(Handed({"/dev/kfd", "/dev/dri/renderD129", "/dev/dri/card1"})));
  EXPECT_TRUE(Admits(Handed({"/dev/kvm"})));
  EXPECT_TRUE(Admits(Handed({}, "NVIDIA_VISIBLE_DEVICES=")));
  EXPECT_TRUE(Admits(Handed({"/dev/nvidia0", "/dev/nvidia1"}, "NVIDIA_VISIBLE_DEVICES=all")));
  nri::Container exporter = Handed({"/dev/nvidia0", "/dev/nvidia1"}, "NVIDIA_VISIBLE_DEVICES=void");
  exporter.add_cdi_devices()->set_name("management.nvidia.com/gpu=all");
  EXPECT_TRUE(Admits(exporter));
  EXPECT_THAT(events, IsEmpty());
}

TEST_F(HeldDevices, ReachTheirHoldersSharersAndAdminsEvenWithoutTheApiServer) {
  EXPECT_TRUE(Admits(Handed({"/dev/nvidia0"}, "ASSAY_IT_DEVICES=mig-0,gpu-0")));
  EXPECT_FALSE(Admits(Handed({"/dev/nvidia0"})));
  SetPod();
  EXPECT_FALSE(Admits(Handed({"/dev/nvidia0"}, "ASSAY_IT_DEVICES=gpu-0")));
  SetPod("held");
  EXPECT_TRUE(Admits(Handed({"/dev/nvidia0"}, "NVIDIA_VISIBLE_DEVICES=GPU-a")));
  Prepare("share", {"t4-1"});
  SetPod("share");
  EXPECT_TRUE(Admits(Handed({"/dev/nvidia3"})));
  Prepare("watch", {"gpu-0", "gpu-1"}, true);
  SetPod("watch");
  EXPECT_TRUE(Admits(Handed({"/dev/nvidia0"})));
  SetPod();
  EXPECT_TRUE(Admits(Handed({"/dev/nvidia1"})));
}

TEST_F(HeldDevices, StayTheirHoldersUnderASharesNameThatIsNoLongerMade) {
  Prepare("late", {"gpu-0-share-3", "gpu-1-share-3"});
  SetPod("late");
  EXPECT_TRUE(Admits(Handed({"/dev/nvidia0", "/dev/nvidia1"})));
  SetPod();
  EXPECT_FALSE(Admits(Handed({"/dev/nvidia1"})));
}

TEST_F(HeldDevices, OfAFamilyThatWasTakenBackAreContestedOnlyWhereAPluginListsThem) {
  root.Write("var/lib/kubelet/device-plugins/kubelet_internal_checkpoint",
             R"({"Data":{"RegisteredDevices":{"nvidia.com/gpu":["GPU-b"]}}})");
  EXPECT_THAT(FindPluginDevices(root.Host(), {}, catalog, {}), ElementsAre(Pair("gpu-1", "nvidia.com/gpu")));
}

TEST(InjectedDevices, KnowsANodeByItsNumbersUnderAnyPath) {
  const HostFs host = Must(HostFs::Open("/"));
  nri::LinuxDevice node;
  node.set_path("/dev/zero");
  node.set_type("c");
  node.set_major_number(1);
  node.set_minor_number(3);
  const agent::InjectedDevices injected{.nodes = {node}};
  EXPECT_TRUE(injected.HasNode(host, {"/dev/null"}));
  EXPECT_FALSE(injected.HasNode(host, {"/dev/zero"}));
}

}  // namespace
}  // namespace assay::test
