#include <gmock/gmock.h>

#include "labels/devices/offer.h"
#include "probes/accelerators/nvml.h"
#include "tests/cli/hardware/sketched_machine.h"
#include "tests/probes/hardware/probe_all.h"

namespace assay::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;
using testing::Not;
using testing::Pair;

auto Has(const char* name, const char* value) { return Contains(Pair(name, value)); }

class GpuLayouts : public testing::Test {
 protected:
  GpuLayouts() { machine.MakePlain(2); }

  // `location` is the bus number times 256, plus the number of the partition.
  void AddKfdNode(int location, unsigned device_id, uint64_t gib) {
    const std::string node = fmt::format("/sys/class/kfd/kfd/topology/nodes/{}/", ++kfd_nodes);
    machine.Write(node + "properties",
                  fmt::format("simd_count 80\ndevice_id {}\nlocation_id {}\ndomain 0\ndrm_render_minor {}\n", device_id,
                              location, 127 + kfd_nodes));
    machine.Write(node + "mem_banks/0/properties", fmt::format("size_in_bytes {}\n", gib << 30U));
  }
  // Root can open any file, so a directory in its place stands for the kernel's refusal.
  void AddHiddenKfdNode() {
    machine.MakeDirectory(fmt::format("/sys/class/kfd/kfd/topology/nodes/{}/properties", ++kfd_nodes));
  }
  void AddAmdGpu(const std::string& address, std::string_view id, uint64_t vram_mib, StringMap files = {}) const {
    files["mem_info_vram_total"] = std::to_string(vram_mib * kMiB);
    machine.AddFunction(address, fmt::format("1002:{}", id), "0380", "amdgpu", files);
  }

  SketchedMachine machine;
  int kfd_nodes = 0;
};

TEST_F(GpuLayouts, AnApuHasTheSizeThatKfdReportsAndACardItsVram) {
  AddAmdGpu("0000:c5:00.0", "1586", 512);
  AddKfdNode(0xC500, 0x1586, 110);
  EXPECT_EQ(machine.Label("gpu.amd.memory-mib"), "112640");
  AddAmdGpu("0000:d1:00.0", "744c", 24560);
  AddKfdNode(0xD100, 0x744C, 23);
  EXPECT_THAT(machine.Offered(), ElementsAre(Has("memory", "24560Mi"), Has("memory", "112640Mi")));
}

TEST_F(GpuLayouts, AnMi300AIsSizedByKfdAndIsNoBuiltInGraphics) {
  AddAmdGpu("0000:02:00.0", "74a0", 0, {{"current_compute_partition", "SPX"}});
  AddKfdNode(0x0200, 0x74A0, 120);
  EXPECT_THAT(machine.Offered(), ElementsAre(AllOf(Has("memory", "122880Mi"), Has("integrated", "false"))));
  AddAmdGpu("0000:03:00.0", "74a0", 0, {{"current_compute_partition", "TPX"}});
  for (const int location : {0x0300, 0x0301, 0x0302}) AddKfdNode(location, 0x74A0, 40);
  EXPECT_EQ(machine.Label("gpu.amd.memory-mib"), "122880");
}

TEST_F(GpuLayouts, NvidiasChipsWithSharedMemoryHaveTheMachines) {
  machine.AddNvidiaGpu("000f:01:00.0", "2e12");
  machine.Write(kNvmlAnswersPath, ToJsonLine({.pci_address = "000f:01:00.0"}));
  EXPECT_THAT(machine.Offered(), ElementsAre(AllOf(Has("memory", "32768Mi"), Has("integrated", "true"))));

  const SketchedMachine jetson("aarch64");
  jetson.MakePlain(2);
  jetson.Write("/sys/devices/platform/17000000.gpu/of_node/compatible", std::string("nvidia,ga10b\0", 13));
  jetson.Link("/sys/bus/platform/drivers/gk20a/17000000.gpu", "../../../../devices/platform/17000000.gpu");
  jetson.Write("/sys/bus/platform/drivers/gk20a/bind", "");
  const Value labels = jetson.Json({"labels"});
  EXPECT_EQ(labels["assay.node/gpu.nvidia.product"].text(), "Orin");
  EXPECT_EQ(labels["assay.node/gpu.nvidia.memory-mib"].text(), "32768");
  EXPECT_EQ(labels["assay.node/gpu.nvidia.integrated"].text(), "1");
}

TEST_F(GpuLayouts, BuiltInGraphicsDoNotDecideTheLabelsBesideACard) {
  AddAmdGpu("0000:7a:00.0", "13c0", 2048, {{"product_name", "Built in"}});
  EXPECT_EQ(machine.Label("gpu.amd.memory-mib"), "2048");
  AddAmdGpu("0000:03:00.0", "7551", 32768, {{"product_name", "Card"}});
  const Value labels = machine.Json({"labels"});
  for (const auto& [name, value] : StringMap{{"discrete", "1"},
                                             {"amd.count", "2"},
                                             {"amd.integrated", "1"},
                                             {"amd.memory-mib", "32768"},
                                             {"amd.product", "Card"}}) {
    EXPECT_EQ(labels["assay.node/gpu." + name].text(), value) << name;
  }
}

TEST_F(GpuLayouts, BuiltInGraphicsComeAfterCards) {
  machine.AddFunction("0000:00:02.0", "8086:a780", "0300", "i915");
  machine.AddNvidiaGpu("0000:01:00.0");
  machine.AddFunction("0000:03:00.0", "8086:56a0", "0300", "i915");
  EXPECT_THAT(machine.Offered(),
              ElementsAre(Has("name", "gpu-0000-01-00-0"), Has("integrated", "false"), Has("integrated", "true")));
}

TEST_F(GpuLayouts, ComputeCardsComeBeforeDisplayCardsAndLargerBeforeSmaller) {
  machine.AddFunction("0000:00:02.0", "8086:a780", "0300", "i915");
  machine.AddFunction("0000:01:00.0", "1002:6611", "0300", "amdgpu", {{"mem_info_vram_total", "1073741824"}});
  machine.AddFunction("0000:02:00.0", "1002:744c", "0300", "amdgpu", {{"mem_info_vram_total", "25753026560"}});
  machine.AddNvidiaGpu("0000:c1:00.0", "2330");
  EXPECT_THAT(machine.Offered(), ElementsAre(Has("deviceId", "2330"), Has("deviceId", "744c"), Has("deviceId", "6611"),
                                             Has("integrated", "true")));
}

TEST_F(GpuLayouts, GpusThatLinksJoinAreAGroupNamedByItsLowestAddress) {
  std::string answers;
  const std::vector<std::vector<std::string>> peers = {{"switch"},       {"0000:04:00.0"}, {"switch"},
                                                       {"0000:02:00.0"}, {"0000:f0:00.0"}, {}};
  for (size_t i = 0; i < peers.size(); ++i) {
    const std::string address = fmt::format("0000:0{}:00.0", i + 1);
    machine.AddNvidiaGpu(address);
    answers += ToJsonLine({.pci_address = address, .link_peers = peers[i]});
  }
  machine.Write(kNvmlAnswersPath, answers);
  std::vector<std::string> groups;
  for (StringMap& device : machine.Offered()) groups.push_back(device["linkGroup"]);
  EXPECT_THAT(groups, ElementsAre("0000:01:00.0", "0000:02:00.0", "0000:01:00.0", "0000:02:00.0", "", ""));
}

TEST_F(GpuLayouts, WhatIsNotOfferedIsListedWithTheReasonAndTheFix) {
  machine.AddNvidiaGpu("0000:01:00.0");
  machine.AddFunction("0000:02:00.0", "10de:27b8", "0302", "nouveau");
  for (const char* node : {"/dev/nvidia0", "/dev/nvidiactl"}) machine.Write(node, "");
  EXPECT_THAT(machine.Run({"slices"}).output, AllOf(testing::ContainsRegex("gpu-0000-01-00-0 .*nvidia-modprobe -u"),
                                                    testing::ContainsRegex("gpu-0000-02-00-0 .*bound to nouveau")));
  EXPECT_THAT(machine.Run({"slices", "--edits", "gpu-9"}).errors, HasSubstr("there is no device"));
}

TEST_F(GpuLayouts, BuiltInGraphicsAreKnownByIdBeforePosition) {
  machine.AddFunction("0000:00:02.0", "8086:e20b", "0300", "xe");
  machine.AddFunction("0000:06:10.0", "8086:46d1", "0300", "i915");
  AddAmdGpu("0000:07:00.0", "8888", 512);
  machine.AddFunction("0000:07:00.2", "1022:1649", "1080", "ccp");
  EXPECT_THAT(machine.Offered(),
              ElementsAre(Has("integrated", "false"), Has("integrated", "true"), Has("integrated", "true")));
}

TEST_F(GpuLayouts, APartitionedGpuThatKfdHidesIsReportedAndNotOfferedWhole) {
  AddAmdGpu("0000:05:00.0", "74a1", 196608, {{"current_compute_partition", "CPX"}});
  AddAmdGpu("0000:06:00.0", "74a1", 196608);
  AddAmdGpu("0000:07:00.0", "74a1", 196608, {{"current_compute_partition", "SPX"}});
  AddAmdGpu("0000:08:00.0", "1586", 512);
  AddHiddenKfdNode();
  EXPECT_THAT(machine.Offered(), ElementsAre(Has("name", "gpu-0000-07-00-0"), Not(Contains(Key("memory")))));
  EXPECT_THAT(machine.Run({"slices"}).errors, AllOf(HasSubstr("/sys/class/kfd"), HasSubstr("privileged: true")));
  EXPECT_EQ(machine.Label("gpu.amd.count"), "4");
}

TEST_F(GpuLayouts, WithLabelsOnlyWhatDriversHideIsNoProblem) {
  AddAmdGpu("0000:05:00.0", "74a1", 196608, {{"current_compute_partition", "CPX"}});
  AddHiddenKfdNode();
  machine.AddNvidiaGpu("0000:01:00.0", "2330");
  machine.Write(kNvmlAnswersPath, ToJsonLine({"0000:01:00.0", Error{.message = "Driver Not Loaded (error 9)"}}));
  EXPECT_THAT(machine.Run({"labels"}).errors, AllOf(HasSubstr("/sys/class/kfd"), HasSubstr("NVML")));
  const Tree files;
  const ProcessResult labels = machine.Run({"labels", "--config", files.Write("assay.yaml", "labelsOnly: true")});
  EXPECT_THAT(labels.errors, Not(testing::AnyOf(HasSubstr("/sys/class/kfd"), HasSubstr("NVML"))));
  EXPECT_THAT(labels.output, AllOf(HasSubstr("gpu.amd.count"), HasSubstr("gpu.nvidia.count")));
}

TEST_F(GpuLayouts, AGpuThatMayBeInMigModeIsNotOfferedWholeWithoutNvml) {
  machine.AddNvidiaGpu("0000:01:00.0", "2330");
  machine.AddNvidiaGpu("0000:02:00.0", "27b8");
  for (const auto& [error, fix] : StringMap{{"Driver Not Loaded (error 9)", "privileged: true"},
                                            {"Driver/library version mismatch (error 18)", "reboot"},
                                            {std::string(kNvmlNotFound), "nvml.driverRoots"}}) {
    machine.Write(kNvmlAnswersPath, ToJsonLine({"0000:01:00.0", Error{.message = error}}) +
                                        ToJsonLine({"0000:02:00.0", Error{.message = error}}));
    EXPECT_THAT(machine.Offered(), ElementsAre(Has("name", "gpu-0000-02-00-0")));
    EXPECT_THAT(machine.Run({"slices"}).errors, AllOf(HasSubstr("MIG mode"), HasSubstr(fix)));
  }
  machine.Write("/proc/driver/nvidia/capabilities/gpu0/mig/gi1/ci0/access", "DeviceFileMinor: 13\n");
  EXPECT_THAT(machine.Offered(), ElementsAre(Has("partition", "mig"), Has("partition", "none")));
}

TEST_F(GpuLayouts, TheEmptyMigDirectoryThatEveryGpuHasWithholdsNothingInACopy) {
  machine.AddNvidiaGpu("0000:01:00.0", "2330");
  machine.MakeDirectory("/proc/driver/nvidia/capabilities/gpu0/mig");
  EXPECT_THAT(machine.Offered(), ElementsAre(Has("partition", "none")));
}

// Held claims get their device nodes from the catalog.
TEST_F(GpuLayouts, AGpuWhosePartitionsAreUnseenStaysWithTheClaimThatHoldsIt) {
  machine.AddNvidiaGpu("0000:01:00.0", "2330");
  machine.Write(kNvmlAnswersPath, ToJsonLine({"0000:01:00.0", Error{.message = "Driver Not Loaded (error 9)"}}));
  AddAmdGpu("0000:05:00.0", "74a1", 196608, {{"current_compute_partition", "CPX"}, {"drm/renderD128/dev", ""}});
  AddAmdGpu("0000:06:00.0", "74a1", 196608, {{"drm/renderD136/dev", ""}});
  AddHiddenKfdNode();
  const Inventory inventory = ProbeHardware(machine.Host());
  std::vector<Device> catalog = DeviceCatalog(inventory);
  WithholdDevices(inventory, {{"gpu", OfferMode::kAlways}}, {}, catalog);
  EXPECT_THAT(OfferedOf(catalog), testing::IsEmpty());
  std::vector<std::string> nodes;
  nodes.reserve(catalog.size());
  for (const Device& device : catalog) nodes.push_back(device.nodes.at(0).host_path);
  EXPECT_THAT(nodes, testing::UnorderedElementsAre("/dev/nvidia0", "/dev/dri/renderD128", "/dev/dri/renderD136"));
}

TEST_F(GpuLayouts, NeuronNodesHaveAPositionOnlyWhereItIsKnown) {
  const auto add_chip = [this](int number) {
    machine.AddFunction(fmt::format("0000:{}0:1b.0", number + 1), "1d0f:7164", "0880", "neuron-driver",
                        {{"numa_node", "0"}});
    machine.MakeDirectory(fmt::format("/sys/class/neuron_device/neuron{}", number));
  };
  add_chip(0);
  EXPECT_THAT(machine.Offered(), ElementsAre(Has("pciAddress", "0000:10:1b.0")));
  add_chip(1);
  add_chip(2);
  const auto position = Contains(Key(testing::AnyOf("pciAddress", "numaNode", "resource.kubernetes.io/pcieRoot")));
  EXPECT_THAT(machine.Offered(), AllOf(testing::SizeIs(3), Each(Not(position))));
  EXPECT_THAT(machine.Run({"topology"}).output, AllOf(HasSubstr("/dev/neuron2"), Not(HasSubstr(":1b.0"))));
  machine.Link("/sys/class/neuron_device/neuron0/device", "/sys/bus/pci/devices/0000:30:1b.0");
  EXPECT_THAT(machine.Offered(), ElementsAre(Not(position), Not(position), Has("pciAddress", "0000:30:1b.0")));
}

TEST_F(GpuLayouts, ThePcieRootIsFoundBelowAnyBus) {
  machine.AddNvidiaGpu("0001:00:00.0", "27b8", "LNXSYSTM:00/LNXSYBUS:00/ACPI0004:00/VMBUS:00/0-1/pci0001:00");
  machine.AddNvidiaGpu("0002:01:00.0", "27b8", "platform/pcie@14100000/pci0002:00/0002:00:00.0");
  machine.AddNvidiaGpu("0003:00:00.0", "27b8", "pci-0/pci0003:00");
  machine.AddNvidiaGpu("10000:e1:00.0", "27b8", "pci0000:64/0000:64:05.5/pci10000:e0/10000:e0:06.0");
  std::vector<std::string> roots;
  for (StringMap& device : machine.Offered()) roots.push_back(device["resource.kubernetes.io/pcieRoot"]);
  EXPECT_THAT(roots, ElementsAre("pci0001:00", "pci0002:00", "pci0003:00", "pci0000:64"));
}

}  // namespace
}  // namespace assay::test
