#include <gmock/gmock.h>

#include <random>

#include "agent/config/config.h"
#include "lib/base/hardware_paths.h"
#include "lib/base/names.h"
#include "tests/support/fake_machine.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

Result<Config> WithDevices(std::string_view section) {
  Config config;
  const Value document = Yaml(fmt::format("devices: {}", section));
  ASSAY_TRY(ReadConfig(Field(document, "assay.yaml"), config));
  return config;
}

class Offer : public testing::Test {
 protected:
  std::vector<Device> Catalog(std::string_view section, const PluginTraces& others = {}) {
    const Config config = Must(WithDevices(section));
    ProbeMachine(machine.Host(), config.ForProbes("node", {}), inventory, {ProbeId::kPci});
    std::vector<Device> catalog = DeviceCatalog(inventory);
    RecordPluginFamilies(catalog, others, config.offer, plugin_families);
    RecordPluginFamilies(catalog, ReadPluginTraces(machine.Host(), ""), config.offer, plugin_families);
    WithholdDevices(inventory, config.offer, plugin_families, catalog);
    ShareDevices(config.share, consumable_capacity, catalog);
    return catalog;
  }
  std::vector<std::string> Offered(std::string_view section = "{}", const PluginTraces& others = {}) {
    std::vector<std::string> names;
    for (const kube::Device& device : OfferedOf(Catalog(section, others))) names.push_back(device.name);
    return names;
  }
  static std::vector<std::string> NodesOf(const Device& device) {
    std::vector<std::string> paths;
    paths.reserve(device.nodes.size());
    for (const DeviceNode& node : device.nodes) paths.push_back(node.host_path);
    return paths;
  }
  void AddNode(const std::string& directory, std::string_view name) const {
    machine.Write(directory + "/dev", "1:1\n");
    machine.Write(directory + "/uevent", fmt::format("MAJOR=1\nDEVNAME={}\n", name));
    machine.Write(fmt::format("dev/{}", name), "");
  }
  void AddStick(const std::string& port, std::string_view serial, std::string_view tty) const {
    const std::string directory = "sys/bus/usb/devices/" + port;
    machine.Write(directory + "/idVendor", "10c4\n");
    machine.Write(directory + "/idProduct", "ea60\n");
    machine.Write(directory + "/serial", serial);
    AddNode(fmt::format("{0}/{1}:1.0/{2}/tty/{2}", directory, port, tty), tty);
    AddNode(fmt::format("{}/{}.1", directory, port), "behind-a-hub");
  }
  void AddToGroup(const std::string& directory, int group) const {
    machine.MakeDirectory("sys/bus/pci/drivers/vfio-pci");
    machine.MakeDirectory(fmt::format("sys/kernel/iommu_groups/{}/devices/{}", group, BaseName(directory)));
    machine.Link(directory + "/iommu_group", fmt::format("/sys/kernel/iommu_groups/{}", group));
  }

  FakeMachine machine;
  Inventory inventory;
  PluginFamilies plugin_families;
  bool consumable_capacity = false;
};

TEST_F(Offer, APathIsOfferedAsOftenAsStatedAndOnlyWhereItIsADeviceNode) {
  machine.Write("dev/kvm", "");
  machine.Write("etc/shadow", "");
  machine.Link("dev/escape", "../etc/shadow");
  machine.MakeDirectory("dev/shm");
  EXPECT_THAT(Offered("{declared: [{name: kvm, path: /dev/kvm, count: 3}, {name: again, path: /dev/kv*}, "
                      "{name: fuse, path: /dev/fuse}, {name: out, path: /dev/escape}, {name: shm, path: /dev/shm}]}"),
              ElementsAre("kvm-0", "kvm-1", "kvm-2"));
  EXPECT_EQ(Offered("{declared: [{name: a, path: /dev/kvm, count: 1024}, {name: b, path: /dev/kvm}]}").size(), 1024);
  EXPECT_THAT(inventory.attached.read_errors, ElementsAre(HasSubstr("b is cut short")));
}

TEST_F(Offer, AUsbDeviceKeepsItsNameInAnotherPortAndTwinsAreToldApart) {
  constexpr std::string_view kSticks = "{declared: [{name: stick, usb: {vendor: 0x10C4, product: [ea60, ea70]}}]}";
  AddStick("1-2", "0001", "ttyUSB0");
  const Device before = Catalog(kSticks).at(0);
  EXPECT_THAT(NodesOf(before), ElementsAre("/dev/ttyUSB0"));
  machine.Remove("sys/bus/usb/devices/1-2");
  AddStick("3-1.4", "0001", "ttyUSB1");
  EXPECT_THAT(Offered(kSticks), ElementsAre(before.slice.name));
  AddStick("1-2", "0001", "ttyUSB0");
  EXPECT_EQ(Offered(kSticks).size(), 2);
  EXPECT_THAT(Offered("{declared: [{name: stick, usb: {serial: '0002'}}]}"), IsEmpty());
}

TEST_F(Offer, APciMatchFindsItsNodesAndNeedsADriver) {
  constexpr std::string_view kDisplays = "{declared: [{name: display, pci: {vendor: 1af4, class: '03'}}]}";
  const std::string directory = machine.AddFunction({"0000:41:00.0", 0x0380, 0x1AF4, 0x1050, "virtio-pci", 1});
  machine.AddFunction({"0000:42:00.0", 0x0200, 0x1AF4, 0x1041, "virtio-pci"});
  machine.AddFunction({"0000:43:00.0", 0x0380, 0x1AF4, 0x1050});
  AddNode(directory + "/virtio3/drm/renderD128", "dri/renderD128");
  machine.Link(directory + "/virtio3/drm/renderD128/device", "../..");
  const std::vector<Device> catalog = Catalog(kDisplays);
  ASSERT_EQ(catalog.size(), 1);
  EXPECT_EQ(catalog[0].slice.name, "display-0000-41-00-0-0");
  EXPECT_EQ(catalog[0].slice.attributes.at("numaNode"), kube::DeviceAttribute(int64_t{1}));
  EXPECT_THAT(NodesOf(catalog[0]), ElementsAre("/dev/dri/renderD128"));
  EXPECT_THAT(Offered("{declared: [{name: nic, pci: {address: '42:00.0'}}]}"), ElementsAre("nic-0000-42-00-0-0"));
}

TEST_F(Offer, ADeclarationTakesAGpusPlaceAndYieldsWithItsFamily) {
  machine.AddNvidiaGpu("0000:3b:00.0", 0);
  machine.AddNvidiaGpu("0000:3c:00.0", 1);
  machine.Write("dev/nvidia0", "");
  machine.Write("dev/nvidiactl", "");
  EXPECT_THAT(Offered("{declared: [{name: one, path: /dev/nvidia0}, {name: ctl, path: /dev/nvidiactl}]}"),
              ElementsAre("gpu-0000-3c-00-0", "one-0", "ctl-0"));
  constexpr std::string_view kSlices = "{declared: [{name: slice, pci: {address: '0000:3b:*'}, count: 2}]}";
  EXPECT_THAT(Offered(kSlices), ElementsAre("gpu-0000-3c-00-0", "slice-0000-3b-00-0-0", "slice-0000-3b-00-0-1"));
  EXPECT_THAT(NodesOf(Catalog(kSlices).at(1)), testing::IsSupersetOf({"/dev/nvidia0", "/dev/nvidiactl"}));
  EXPECT_THAT(Offered(kSlices, {{"nvidia.com/gpu", {}}}), IsEmpty());
}

TEST_F(Offer, AVfioGroupIsOneDeviceAndItsFunctionsGoBeforeTheirCard) {
  AddToGroup(machine.AddFunction({"0000:01:00.0", 0x0300, 0x10DE, 0x1B06, "vfio-pci"}), 7);
  AddToGroup(machine.AddFunction({"0000:01:00.1", 0x0403, 0x10DE, 0x10EF, "vfio-pci"}), 7);
  AddToGroup(machine.AddFunction({"0000:02:00.0", 0x0200, 0x8086, 0x1572, "vfio-pci"}), 8);
  AddToGroup(machine.AddVirtualFunction({"0000:02:02.0", 0x0200, 0x8086, 0x154C, "vfio-pci"}, "0000:02:00.0"), 9);
  AddToGroup(machine.AddFunction({"0000:05:00.0", 0x00FF, 0x1AE0, 0x0063, "vfio-pci"}), 10);
  EXPECT_THAT(Offered(), ElementsAre("npu-0000-05-00-0", "vfio-0000-01-00-0", "vfio-0000-02-02-0"));
  const Device group = Catalog("{}").at(1);
  EXPECT_THAT(group.pci_addresses, ElementsAre("0000:01:00.0", "0000:01:00.1"));
  EXPECT_THAT(NodesOf(group), ElementsAre("/dev/vfio/vfio", "/dev/vfio/7"));
  machine.Bind("0000:01:00.1", "snd_hda_intel");
  EXPECT_THAT(Offered("{offer: {npu: never}}"), ElementsAre("vfio-0000-02-02-0"));
}

TEST_F(Offer, AFamilyIsLeftToAPluginThatWasEverSeenUntilTheAdminTakesItBack) {
  machine.AddNvidiaGpu("0000:3b:00.0", 0);
  machine.AddFunction({"0000:03:00.0", 0x0300, 0x8086, 0x56C0, "i915"});
  EXPECT_EQ(Offered("{}", {{"gpu.intel.com/millicores", {}}, {"assay.node", {"0000:03:00.0"}}}).size(), 2);
  EXPECT_THAT(Offered("{}", {{"nvidia.com/mig-1g.5gb", {}}}), ElementsAre("gpu-0000-03-00-0"));
  EXPECT_THAT(Offered(), ElementsAre("gpu-0000-03-00-0"));
  EXPECT_THAT(SkippedFamilies(Catalog("{}"), {}), ElementsAre(Pair("gpu.nvidia", HasSubstr("nvidia.com/mig-1g.5gb"))));
  EXPECT_THAT(Offered("{offer: {gpu: never, gpu.nvidia: always}}"), ElementsAre("gpu-0000-3b-00-0"));
  EXPECT_EQ(Offered().size(), 2);
}

TEST_F(Offer, APluginUnderAnyNameIsKnownByItsDevices) {
  machine.AddNvidiaGpu("0000:3b:00.0", 0);
  machine.Write(
      "var/lib/kubelet/device-plugins/kubelet_internal_checkpoint",
      R"({"Data":{"RegisteredDevices":{"example.com/big":["GPU-5c89852c-d268-c3f3-1b07-005d5ae1dc30::2"]}}})");
  EXPECT_THAT(Offered(), IsEmpty());
  EXPECT_THAT(plugin_families, ElementsAre(Pair("gpu.nvidia", "example.com/big")));
}

TEST_F(Offer, DeclaredAndVfioFunctionsAreLeftToTheirPluginsToo) {
  constexpr std::string_view kFunctions = "{declared: [{name: vf, pci: {device: 154c}}]}";
  machine.AddFunction({"0000:02:02.0", 0x0200, 0x8086, 0x154C, "iavf"});
  AddToGroup(machine.AddFunction({"0000:01:00.0", 0x0300, 0x10DE, 0x1B06, "vfio-pci"}), 7);
  EXPECT_THAT(Offered(kFunctions, {{"example.com/nic", {"0000:02:02.0"}}}), ElementsAre("vfio-0000-01-00-0"));
  EXPECT_THAT(Offered(kFunctions, {{"kubevirt-kvm.sock", {}}}), IsEmpty());
}

TEST_F(Offer, ARuntimeWithoutCdiGetsNoDevices) {
  machine.AddNvidiaGpu("0000:3b:00.0", 0);
  inventory.runtimes.value = Runtime{.running = true, .cdi = false};
  EXPECT_THAT(SkippedFamilies(Catalog("{}"), {}), ElementsAre(Pair("gpu.nvidia", HasSubstr("enable_cdi"))));
  for (const auto& [version, offered] : {std::pair("1.7.12", 0), std::pair("1.7.24~ds1", 1), std::pair("2.0.0", 1)}) {
    inventory.runtimes.value = Runtime{.name = "containerd", .version = version, .running = true, .cdi = true};
    EXPECT_EQ(Offered().size(), offered) << version;
  }
}

TEST_F(Offer, ARuntimeThatDoesNotReadOurCdiDirectoryGetsNoDevices) {
  machine.AddNvidiaGpu("0000:3b:00.0", 0);
  machine.Write("etc/containerd/config.toml",
                "version = 3\n[plugins.'io.containerd.cri.v1.runtime']\ncdi_spec_dirs = ['/etc/cdi', '/var/cdi']\n");
  ProbeMachine(machine.Host(), {}, inventory, {ProbeId::kRuntimes});
  Runtime& runtime = inventory.runtimes.value.value();
  runtime.running = true;
  EXPECT_THAT(SkippedFamilies(Catalog("{}"), {}), ElementsAre(Pair("gpu.nvidia", HasSubstr("to its cdi_spec_dirs"))));
  for (const char* directory : {"/run/cdi", "/var/run/cdi/"}) {
    runtime.cdi_directories = {{directory}};
    EXPECT_EQ(Offered().size(), 1) << directory;
  }
}

TEST_F(Offer, ADeclaredGpuKeepsWhatDescribesIt) {
  machine.AddNvidiaGpu("0000:3b:00.0", 0);
  const kube::Device gpu = Catalog("{}").at(0).slice;
  for (const char* match : {"pci: {vendor: 10de}", "path: /dev/nvidia0"}) {
    const Device declared = Catalog(fmt::format("{{declared: [{{name: a, count: 2, {}}}]}}", match)).at(1);
    auto described = gpu.attributes;
    described["hardwareKind"] = std::exchange(described["kind"], "declared");
    EXPECT_THAT(declared.slice.attributes, testing::IsSupersetOf(described)) << match;
    EXPECT_THAT(NodesOf(declared), testing::IsSupersetOf({"/dev/nvidia0", "/dev/nvidiactl", "/dev/nvidia-uvm"}));
  }
}

TEST_F(Offer, SharesKeepTheirDevicesAttributesAndGoRoundTheDevices) {
  machine.AddNvidiaGpu("0000:3b:00.0", 0);
  machine.AddNvidiaGpu("0000:3c:00.0", 1);
  machine.AddFunction({"0000:03:00.0", 0x0300, 0x8086, 0x56C0, "i915"});
  constexpr std::string_view kShared = "{share: {gpu: 2, gpu.intel: 1}}";
  EXPECT_THAT(Offered(kShared), ElementsAre("gpu-0000-3b-00-0", "gpu-0000-3c-00-0", "gpu-0000-03-00-0",
                                            "gpu-0000-3b-00-0-share-1", "gpu-0000-3c-00-0-share-1"));
  auto attributes = Catalog("{}").at(0).slice.attributes;
  attributes["shares"] = int64_t{2};
  EXPECT_EQ(Catalog(kShared).at(3).slice.attributes, attributes);

  consumable_capacity = true;
  EXPECT_EQ(Offered(kShared).size(), 3);
  const kube::Device consumable = Catalog(kShared).at(0).slice;
  EXPECT_EQ(consumable.attributes, attributes);
  EXPECT_TRUE(consumable.shared);
  EXPECT_THAT(consumable.capacities, ElementsAre(Pair("shares", "2")));
}

TEST_F(Offer, AnInvalidSettingCostsOnlyItsFamily) {
  machine.AddNvidiaGpu("0000:3b:00.0", 0);
  machine.AddFunction({"0000:03:00.0", 0x0300, 0x8086, 0x56C0, "i915"});
  for (const auto& [section, message] : StringMap{{"{share: {gpu.nvidia: 0}}", "devices.share.gpu.nvidia"},
                                                  {"{share: {gpu: many, gpu.intel: 1}}", "devices.share.gpu"},
                                                  {"{offer: {gpu.nvidia: off}}", "auto, always, never"}}) {
    EXPECT_THAT(Offered(section), ElementsAre("gpu-0000-03-00-0"));
    EXPECT_THAT(SkippedFamilies(Catalog(section), {}), ElementsAre(Pair("gpu.nvidia", HasSubstr(message))));
  }
  machine.Write("dev/kvm", "");
  EXPECT_THAT(Offered("{declared: [{name: bad}, {name: kvm, path: /dev/kvm}]}"),
              ElementsAre("gpu-0000-3b-00-0", "gpu-0000-03-00-0", "kvm-0"));
  EXPECT_THAT(SkippedFamilies(Catalog("{declared: [{name: a, path: /dev/kvm, count: 9}], share: {declared: 128}}"), {}),
              ElementsAre(Pair("declared.a", HasSubstr("more than 1024 shares"))));
  std::vector<std::string> families;
  for (const char name : std::string("abcde")) {
    machine.Write(fmt::format("dev/{}", name), "");
    families.push_back(fmt::format("{{name: {0}, path: /dev/{0}, count: 8}}", name));
  }
  EXPECT_THAT(
      SkippedFamilies(Catalog(fmt::format("{{declared: [{}], share: {{declared: 128}}}}", Join(families, ", "))), {}),
      testing::AllOf(testing::SizeIs(5), testing::Each(Pair(testing::_, HasSubstr("more than 4096 shares")))));
  EXPECT_THAT(ErrorOf(Must(WithDevices("{share: {vfio: 2}}")).share.at("vfio")), HasSubstr("VFIO group"));
}

TEST_F(Offer, NoDeclarationsPutHardwareInItTwice) {
  for (int card = 1; card <= 3; ++card) {
    const std::string address = fmt::format("0000:0{}:00.0", card);
    const std::string directory = machine.AddFunction({address, 0x0300, 0x8086, 0x56C0, "i915"});
    AddNode(fmt::format("{}/drm/renderD12{}", directory, card), fmt::format("dri/renderD12{}", card));
    for (int function = 1; function < card; ++function) {
      const std::string own = fmt::format("0000:0{}:00.{}", card, function);
      AddToGroup(machine.AddVirtualFunction({own, 0x0300, 0x8086, 0x56C0, "vfio-pci"}, address), card * 10 + function);
    }
  }
  const std::vector<std::string> matches = {"path: /dev/dri/renderD121", "path: /dev/dri/render*",
                                            "path: /dev/dri/renderD123", "pci: {vendor: '8086'}",
                                            "pci: {driver: vfio-pci}",   "pci: {address: '0000:02:00.0'}"};
  for (unsigned seed = 0; seed < 60; ++seed) {
    std::mt19937 random(seed);
    std::vector<std::string> entries(random() % 4);
    for (size_t i = 0; i < entries.size(); ++i) {
      entries[i] = fmt::format("{{name: d{}, {}}}", i, matches[random() % matches.size()]);
    }
    SCOPED_TRACE(Join(entries, ", "));
    TakenHardware cards;
    const std::vector<Device> catalog = Catalog(fmt::format("{{declared: [{}]}}", Join(entries, ", ")));
    EXPECT_GE(catalog.size(), 3);
    for (const Device& device : catalog) {
      EXPECT_TRUE(IsDnsLabel(device.slice.name));
      // Worked out from the machine above, and not from the device's own places.
      const std::string node = device.nodes.back().host_path;
      const std::string place = node.starts_with("/dev/dri") ? node.substr(node.size() - 1)
                                                             : fmt::format("{}/{}", node[node.size() - 2], node.back());
      EXPECT_FALSE(cards.Overlap({place})) << device.slice.name;
      cards.Add({place});
    }
  }
}

TEST(DeviceSettings, AMistakeIsNamed) {
  EXPECT_THAT(ErrorOf(WithDevices("{offer: {gpus: never}}")), HasSubstr("offer.gpus: is not a device family"));
  EXPECT_THAT(ErrorOf(WithDevices("{share: {nvidia: 2}}")), HasSubstr("share.nvidia: is not a device family"));
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"{declared: [kvm]}", "declared[0]"},
      {"{declared: [{path: /dev/kvm}]}", "declared[0].name"},
      {"{declared: [{name: Kvm, path: /dev/kvm}]}", "lower-case"},
      {"{declared: [{name: a}]}", "exactly one of path, pci and usb"},
      {"{declared: [{name: a, path: /dev/a}, {name: a, path: /dev/b}]}", "declared[1].name: is used"},
      {"{declared: [{name: a, path: /etc/shadow}]}", "below /dev"},
      {"{declared: [{name: a, path: /dev/../etc/shadow}]}", "below /dev"},
      {"{declared: [{name: a, path: /dev/*/x}]}", "last component"},
      {"{declared: [{name: a, path: /dev/a, count: 0}]}", "count"},
      {"{declared: [{name: a, pci: {}}]}", "every function"},
      {"{declared: [{name: a, pci: {vendor: intel}}]}", "four hexadecimal digits"},
      {"{declared: [{name: a, usb: {vendor: '10c4'}, containerPath: /dev/a}]}", "only with path"}};
  for (const auto& [section, message] : cases) {
    EXPECT_THAT(Must(WithDevices(section)).invalid_declared,
                ElementsAre(testing::Field(&InvalidDeclaration::reason, HasSubstr(message))));
  }
}

}  // namespace
}  // namespace assay::test
