#include <gmock/gmock.h>

#include <cstdlib>

#include "probes/accelerators/nvml.h"
#include "tests/probes/hardware/probe_all.h"
#include "tests/support/fake_machine.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// GoogleTest owns main(). glibc passes a constructor the same arguments.
[[gnu::constructor]] void ServeNvmlBeforeMain(int argc, char** argv) { RunNvmlChildIfRequested(argc, argv); }

Accelerators DevicesOf(const Tree& machine) { return ProbeHardware(machine.Host()).accelerators.value.value(); }

TEST(Accelerators, KeepTheirNameAndCountWhileOneIsUnboundOrUnreadable) {
  const FakeMachine machine;
  machine.AddNvidiaGpu("0000:01:00.0", 0);
  const std::string second = machine.AddFunction({"0000:02:00.0", 0x0302, 0x10DE, 0x20B0, "vfio-pci"});
  Inventory inventory;
  const auto products = [&] {
    ProbeMachine(machine.Host(), {}, inventory, {ProbeId::kPci});
    std::vector<std::string> names;
    for (const Accelerator& device : inventory.accelerators.value.value()) names.push_back(device.product);
    return names;
  };
  const std::vector<std::string> both(2, "NVIDIA A100-SXM4-40GB");
  EXPECT_EQ(products(), both);
  machine.Bind("0000:01:00.0", "vfio-pci");
  machine.Write(second + "/vendor", "0xffff\n");
  EXPECT_EQ(products(), both);
  EXPECT_EQ(inventory.accelerators.value->back().vendor, "nvidia");
}

TEST(PciFunctions, OfASnapshotTakeNoIdFromOutsideIt) {
  const Tree outside;
  const Tree snapshot;
  const std::string function = "sys/bus/pci/devices/0000:01:00.0";
  snapshot.Write(function + "/class", "0x030200\n");
  snapshot.Write(function + "/device", "0x20b0\n");
  snapshot.Link(function + "/vendor", outside.Write("vendor", "0x10de\n"));
  ReadErrors read_errors;
  const PciBus bus = Must(ProbePci(snapshot.Host(), read_errors));
  EXPECT_EQ(bus.functions.at(0).device_id, 0x20B0);
  EXPECT_EQ(bus.functions.at(0).vendor_id, std::nullopt);
}

TEST(PciFunctions, AreReadAfreshForNfdWhenTheBusIsNotProbed) {
  const FakeMachine machine;
  const std::string function = machine.AddFunction({"0000:02:00.0", 0x0302, 0x10DE, 0x20B0, "vfio-pci"});
  ProbeSettings settings;
  settings.nfd.needs.Add("pci.device");
  Inventory inventory;
  ProbeMachine(machine.Host(), settings, inventory, {ProbeId::kPci, ProbeId::kNfdPci});
  machine.Write(function + "/vendor", "0x1002\n");
  ProbeMachine(machine.Host(), settings, inventory, {ProbeId::kNfdPci});
  EXPECT_THAT(inventory.nfd.at(ProbeId::kNfdPci).value->instances.at("pci.device"),
              Contains(Contains(testing::Pair("vendor", "1002"))));
}

TEST(CoreKinds, SurviveOneGarbledFrequency) {
  REQUIRE_CORPUS();
  const Tree machine;
  machine.CopyFrom(CorpusMachine("core-i7-1370p-hybrid"));
  const std::vector<CpuSet> kinds = ProbeHardware(machine.Host()).topology.value->core_kinds;
  machine.Write("/sys/devices/system/cpu/cpu0/cpufreq/base_frequency", "?");
  EXPECT_EQ(ProbeHardware(machine.Host()).topology.value->core_kinds, kinds);
}

TEST(AcceleratorFamilies, AreToldByIdAndClass) {
  struct Row {
    unsigned class_id, vendor, device;
    std::string_view expected;
  };
  const std::vector<Row> rows = {
      {0x0300, 0x1A03, 0x2000, ""},
      {0x0300, 0x102B, 0x0536, ""},
      {0x0300, 0x1002, 0x515E, ""},
      {0x0380, 0x1AF4, 0x1050, ""},
      {0x0300, 0x1D0F, 0x1111, ""},
      {0x0302, 0x1414, 0x008E, ""},
      {0x0403, 0x10DE, 0x10EF, ""},
      {0x0680, 0x10DE, 0x22A3, ""},
      {0x0200, 0x1AE0, 0x0042, ""},
      {0x0108, 0x1D0F, 0x8061, ""},
      {0x1200, 0x8086, 0x0D5C, ""},
      {0x0200, 0x15B3, 0x1015, ""},
      {0x1200, 0x1002, 0x74A1, "gpu amd"},
      {0x0380, 0x8086, 0x0BD5, "gpu intel"},
      {0x0302, 0xABCD, 0x0001, "gpu abcd"},
      {0x1200, 0x1DA3, 0x1020, "npu habana"},
      {0x1200, 0x8086, 0x7D1D, "npu intel"},
      {0x1180, 0x1022, 0x17F0, "npu amd"},
      {0x0880, 0x1D0F, 0x7264, "npu amazon"},
      {0x00FF, 0x1AE0, 0x005E, "npu google"},
      {0x1200, 0x8086, 0x0B2B, "fpga intel"},
      {0x1200, 0x10EE, 0x5005, "fpga xilinx"},
      {0x0207, 0x15B3, 0x101B, "rdma mellanox"},
  };
  const FakeMachine machine(1, 1, 1);
  for (const Row& row : rows) {
    machine.Remove("/sys/bus/pci/devices/0000:01:00.0");
    machine.AddFunction({"0000:01:00.0", row.class_id, row.vendor, row.device});
    const Accelerators devices = DevicesOf(machine);
    EXPECT_EQ(devices.empty() ? "" : fmt::format("{} {}", ToString(devices[0].kind), devices[0].vendor), row.expected)
        << std::hex << row.vendor << ":" << row.device;
  }
}

TEST(AcceleratorFamilies, HaveTheirDeviceNodes) {
  const FakeMachine machine;
  const std::string intel = machine.AddFunction({"0000:01:00.0", 0x0380, 0x8086, 0x56C0, "i915"});
  for (const char* name : {"card1", "controlD65", "renderD128"}) machine.MakeDirectory(intel + "/drm/" + name);
  machine.MakeDirectory(machine.AddFunction({"0000:02:00.0", 0x1200, 0xABCD, 0x0001, "new_npu"}) + "/accel/accel3");
  machine.Link("/sys/class/accel/accel3", "../../devices/pci0000:02/0000:02:00.0/accel/accel3");
  machine.Link(machine.AddFunction({"0000:03:00.0", 0x00FF, 0x1AE0, 0x0063, "vfio-pci"}) + "/iommu_group",
               "../../../kernel/iommu_groups/7");
  machine.MakeDirectory(machine.AddFunction({"0000:04:00.0", 0x1200, 0x8086, 0x0B2B, "dfl-pci"}) +
                        "/fpga_region/region0/dfl-port.0");
  machine.AddFunction({"0000:05:00.0", 0x1200, 0x10EE, 0x5004, "xclmgmt"});
  machine.MakeDirectory(machine.AddFunction({"0000:05:00.1", 0x1200, 0x10EE, 0x5005, "xocl"}) + "/drm/renderD129");
  for (const int number : {0, 1}) {
    machine.AddFunction({fmt::format("0000:06:0{}.0", number), 0x0880, 0x1D0F, 0x7164, "neuron-driver"});
    machine.MakeDirectory(fmt::format("/sys/class/neuron_device/neuron{}", number));
  }
  const std::string nic = machine.AddFunction({"0000:07:00.0", 0x0200, 0x15B3, 0x101D, "mlx5_core"});
  for (const char* name :
       {"infiniband/mlx5_0", "infiniband_verbs/uverbs0", "infiniband_mad/umad0", "infiniband_mad/issm0"}) {
    machine.MakeDirectory(nic + "/" + name);
  }
  std::vector<std::string> nodes;
  for (const Accelerator& device : DevicesOf(machine)) nodes.push_back(Join(device.access.nodes, " "));
  EXPECT_THAT(nodes, ElementsAre("/dev/dri/card1 /dev/dri/renderD128", "/dev/accel/accel3",
                                 "/dev/vfio/vfio /dev/vfio/7", "/dev/dfl-port.0", "/dev/dri/renderD129", "/dev/neuron0",
                                 "/dev/neuron1", "/dev/infiniband/uverbs0 /dev/infiniband/umad0"));
}

TEST(AcceleratorFamilies, AssumeANumaNodeOnlyWhereThereIsOne) {
  for (const int nodes : {1, 2}) {
    const FakeMachine machine(nodes, 1, 1);
    machine.AddFunction({"0000:01:00.0", 0x0302, 0x10DE, 0x20B0});
    EXPECT_EQ(DevicesOf(machine).at(0).numa_node.has_value(), nodes == 1);
  }
}

TEST(NvidiaGpu, GainsItsFactsWhenTheDriverArrives) {
  const FakeMachine machine;
  machine.AddFunction({"0000:01:00.0", 0x0302, 0x10DE, 0x20B0});
  Inventory inventory = ProbeHardware(machine.Host());
  EXPECT_EQ(inventory.accelerators.value->at(0).access.unusable, "no driver is bound");

  machine.Remove("/sys/bus/pci/devices/0000:01:00.0");
  machine.AddNvidiaGpu("0000:01:00.0", 2);
  ProbeMachine(machine.Host(), {}, inventory, ProbesAffectedBy("pci"));
  const Accelerator& gpu = inventory.accelerators.value->at(0);
  EXPECT_EQ(gpu.access.unusable, std::nullopt);
  EXPECT_EQ(gpu.product, "NVIDIA A100-SXM4-40GB");
  EXPECT_EQ(gpu.driver_version, "550.107.02");
  EXPECT_EQ(gpu.pcie_root, "pci0000:01");
  EXPECT_THAT(gpu.access.nodes, Contains("/dev/nvidia2"));
}

TEST(NvidiaGpu, TakesVersionAndMigFromProcfsWithoutNvml) {
  const FakeMachine machine;
  machine.AddNvidiaGpu("0000:01:00.0", 0);
  machine.Remove("/sys/module");
  machine.Write("/proc/driver/nvidia/version",
                "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  570.86.15  Release\n");
  machine.Write("/proc/driver/nvidia/capabilities/gpu0/mig/gi2/access", "DeviceFileMinor: 21\n");
  EXPECT_THAT(DevicesOf(machine).at(0).access.unusable.value(), HasSubstr("MIG"));
  machine.Write("/proc/driver/nvidia/capabilities/gpu0/mig/gi2/ci0/access", "DeviceFileMinor: 22\n");
  const Accelerator gpu = DevicesOf(machine).at(0);
  EXPECT_EQ(gpu.driver_version, "570.86.15");
  EXPECT_THAT(gpu.partitions.at(0).access.nodes, testing::IsSupersetOf({"/dev/nvidia0", "/dev/nvidia-caps/nvidia-cap21",
                                                                        "/dev/nvidia-caps/nvidia-cap22"}));
}

NvmlAnswers QueryStandIn(const std::vector<std::string>& addresses, Milliseconds timeout = std::chrono::seconds(60)) {
  return QueryNvml(BuildPath("tests/libnvml_stand_in.so"), addresses, timeout);
}

void Record(const Tree& machine, const NvmlAnswers& answers) {
  std::string lines;
  for (const auto& [address, gpu] : answers) lines += ToJsonLine(gpu);
  machine.Write(kNvmlAnswersPath, lines);
}

TEST(NvmlLibrary, GivesMemoryComputeCapabilityAndMig) {
  const FakeMachine machine;
  machine.AddNvidiaGpu("0000:01:00.0", 1);
  machine.AddNvidiaGpu("0000:02:00.0", 2);
  Record(machine, QueryStandIn({"0000:01:00.0", "0000:02:00.0"}));
  const Accelerators gpus = DevicesOf(machine);
  EXPECT_EQ(gpus.at(0).memory_bytes, 40960 * kMiB);
  EXPECT_EQ(gpus.at(0).compute_capability, ComputeCapability({8, 0}));
  EXPECT_THAT(gpus.at(0).partitions, IsEmpty());
  const Partition& mig = gpus.at(1).partitions.at(0);
  EXPECT_EQ(fmt::format("{} {} {}", mig.id, mig.profile, mig.access.uuid), "mig-9-0 1g.5gb+me MIG-1");
}

TEST(NvmlLibrary, GivesLinksTheFabricAndWhatLabelsNeed) {
  const NvmlAnswers answers = QueryStandIn({"0000:02:00.0", "0000:08:00.0", "0000:09:00.0"});
  const NvmlGpu& bridged = answers.at("0000:08:00.0");
  EXPECT_THAT(bridged.link_peers, ElementsAre("0001:aa:00.0"));
  EXPECT_EQ(std::tuple(bridged.cuda_version, bridged.mig_capable, bridged.vgpu, bridged.clique),
            std::tuple(12040, false, false, ""));
  EXPECT_THAT(answers.at("0000:09:00.0").link_peers, ElementsAre(kNvSwitch));
  EXPECT_EQ(answers.at("0000:09:00.0").clique, "abababab-abab-abab-abab-abababababab.32766");
  EXPECT_EQ(answers.at("0000:02:00.0").migs.at(0).facts, (MigFacts{1, 1, 14, {1, 2, 3, 4, 5}}));
}

TEST(NvmlLibrary, LosesOnlyTheGpuThatHangs) {
  const NvmlAnswers answers = QueryStandIn({"0000:03:00.0", "0000:06:00.0"}, std::chrono::seconds(2));
  EXPECT_EQ(answers.at("0000:03:00.0").error.value().message, "no answer within 2000 ms");
  EXPECT_EQ(answers.at("0000:06:00.0").name, "Stand-in GPU");
}

TEST(NvmlLibrary, LosesOnlyTheGpusThatCrashItOrAreLost) {
  const NvmlAnswers answers = QueryStandIn({"0000:04:00.0", "0000:05:00.0", "0000:06:00.0"});
  EXPECT_THAT(answers.at("0000:04:00.0").error.value().message, testing::Not(IsEmpty()));
  EXPECT_EQ(answers.at("0000:05:00.0").error.value().message, "GPU is lost (error 15)");
  EXPECT_EQ(answers.at("0000:06:00.0").name, "Stand-in GPU");
}

TEST(NvmlLibrary, ThatFailsToStartIsNamedAsTheCause) {
  // NOLINTBEGIN(concurrency-mt-unsafe): this test has one thread.
  setenv("STAND_IN_NVML_INIT", "mismatch", 1);
  EXPECT_THAT(QueryStandIn({"0000:01:00.0"}).begin()->second.error.value().message, HasSubstr("version mismatch"));
  setenv("STAND_IN_NVML_INIT", "hang", 1);
  EXPECT_THAT(QueryStandIn({"0000:01:00.0"}, Milliseconds(50)).begin()->second.error.value().message,
              HasSubstr("no answer within"));
  setenv("STAND_IN_NVML_INIT", "crash", 1);
  EXPECT_THAT(QueryStandIn({"0000:01:00.0"}).begin()->second.error.value().message, testing::Not(IsEmpty()));
  unsetenv("STAND_IN_NVML_INIT");
  // NOLINTEND(concurrency-mt-unsafe)
  EXPECT_THAT(
      QueryNvml("/no/such/library", {"0000:01:00.0"}, std::chrono::seconds(60)).begin()->second.error.value().message,
      HasSubstr("/no/such/library"));
}

TEST(NvmlLibrary, FailingLeavesAGapAndTheEarlierAnswer) {
  const FakeMachine machine;
  machine.AddNvidiaGpu("0000:01:00.0", 1);
  Record(machine, QueryStandIn({"0000:01:00.0"}));
  Inventory inventory = ProbeHardware(machine.Host());
  const Accelerators before = inventory.accelerators.value.value();
  machine.Write(kNvmlAnswersPath, ToJsonLine({"0000:01:00.0", Error{.message = "no answer"}}));
  ProbeMachine(machine.Host(), {}, inventory, {ProbeId::kAccelerators});
  EXPECT_THAT(inventory.accelerators.read_errors, ElementsAre(HasSubstr("NVML on 0000:01:00.0: no answer")));
  EXPECT_EQ(inventory.accelerators.value, before);
}

TEST(NvmlLibrary, IsFoundInADriverContainerButNeverRunFromASnapshot) {
  const FakeMachine machine;
  machine.AddNvidiaGpu("0000:01:00.0", 1);
  EXPECT_EQ(FindNvml(machine.Host(), {}), std::nullopt);
  const std::string library = machine.Write("/run/nvidia/driver/usr/lib64/libnvidia-ml.so.550",
                                            Must(ReadFile(BuildPath("tests/libnvml_stand_in.so"), 16 * kMiB)));
  machine.Link("/run/nvidia/driver/usr/lib64/libnvidia-ml.so.1", "/usr/lib64/libnvidia-ml.so.550");
  EXPECT_EQ(FindNvml(machine.Host(), {}), library);
  EXPECT_EQ(DevicesOf(machine).at(0).memory_bytes, std::nullopt);
}

TEST(NvmlConfiguration, RefusesARelativeRootAndAZeroTimeout) {
  const auto read = [](std::string_view yaml) {
    const Value document = Yaml(yaml);
    NvmlSettings settings;
    return ErrorOf(ReadNvmlSettings({document, "config.yaml"}, settings));
  };
  EXPECT_EQ(read("{driverRoots: [/opt/nvidia], timeout: 5s}"), "(no error)");
  EXPECT_THAT(read("driverRoots: [opt]"), HasSubstr("absolute"));
  EXPECT_THAT(read("timeout: 0s"), HasSubstr("timeout"));
}

}  // namespace
}  // namespace assay::test
