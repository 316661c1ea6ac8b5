#include "labels/own_labels.h"

#include <gmock/gmock.h>

#include "labels/devices/offer.h"
#include "labels/label_table.h"
#include "lib/base/names.h"
#include "probes/machine.h"
#include "tests/labels/origins.h"
#include "tests/support/fake_machine.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Inventory InventoryOf(const Tree& machine) {
  Inventory inventory;
  ProbeMachine(machine.Host(), {}, inventory, {ProbeId::kCpu, ProbeId::kTopology, ProbeId::kMemory, ProbeId::kPci});
  return inventory;
}

Inventory WithDevices(Accelerators devices) {
  Inventory inventory;
  inventory.accelerators.Update(std::move(devices));
  return inventory;
}

// As "NAME=VALUE", without the domain.
std::vector<std::string> LabelsOf(const Inventory& inventory, std::string_view prefix = "") {
  std::vector<std::string> lines;
  for (const auto& [key, entry] : OwnLabels(inventory).labels) {
    if (BaseName(key).starts_with(prefix)) lines.push_back(fmt::format("{}={}", BaseName(key), entry.value));
  }
  return lines;
}

Accelerator Gpu(std::string product, std::optional<uint64_t> mib, ComputeCapability compute) {
  return {.vendor = "nvidia",
          .product = std::move(product),
          .pci_address = "0000:3b:00.0",
          .vendor_id = 0x10DE,
          .device_id = 0x1EB8,
          .pcie_root = "pci0000:3a",
          .numa_node = 1,
          .driver = "nvidia",
          .driver_version = "550.107.02",
          .memory_bytes = mib ? std::optional(*mib * kMiB) : std::nullopt,
          .compute_capability = compute};
}

TEST(HardwareLabelSet, DescribesAWholeMachine) {
  EXPECT_THAT(LabelsOf(InventoryOf(FakeMachine())),
              ElementsAre("cpu.arch=amd64", "cpu.core-kinds=1", "cpu.cores=8", "cpu.l3-domains=2", "cpu.level=1",
                          "cpu.microarch=icelake", "cpu.model=Made-up-CPU", "cpu.packages=2", "cpu.threads=16",
                          "cpu.threads-per-core=2", "cpu.variant=v1", "cpu.vendor=intel", "memory.gib=16",
                          "numa.memory-only-nodes=0", "numa.nodes=2"));
}

TEST(HardwareLabelSet, GivesNoCountOfOnlySomeCores) {
  const FakeMachine machine(1, 4, 1);
  machine.Remove("/sys/devices/system/cpu/cpu2/topology");
  EXPECT_THAT(LabelsOf(InventoryOf(machine), "cpu.cores"), IsEmpty());
}

TEST(HardwareLabelSet, PromisesTheLeastOfUnlikeCards) {
  EXPECT_THAT(
      LabelsOf(WithDevices({Gpu("H100", 81559, {9, 0}), Gpu("Tesla T4", 15360, {7, 5})})),
      ElementsAre("gpu.count=2", "gpu.discrete=2", "gpu.nvidia.compute-major=7", "gpu.nvidia.compute-minor=5",
                  "gpu.nvidia.count=2", "gpu.nvidia.driver=nvidia", "gpu.nvidia.driver-major=550",
                  "gpu.nvidia.driver-version=550.107.02", "gpu.nvidia.memory-mib=15360", "gpu.nvidia.product=mixed"));
  EXPECT_THAT(LabelsOf(WithDevices({Gpu("A", 81559, {}), Gpu("B", {}, {})}), "gpu.nvidia.memory"), IsEmpty());
}

TEST(HardwareLabelSet, LeavesUndecidedTheOriginOfAProbeInTrouble) {
  Inventory inventory;
  ProbeMachine(FakeMachine().Host(), {}, inventory);
  inventory.accelerators.Update(Accelerators{Gpu("Tesla T4", 15360, {7, 5})});
  EXPECT_THAT(IncompleteOrigins(OwnLabels(inventory)), IsEmpty());
  inventory.accelerators.read_errors = {"NVML hangs"};
  inventory.topology.Update(Unavailable("unreadable"));
  const Desired desired = OwnLabels(inventory);
  EXPECT_THAT(IncompleteOrigins(desired), ElementsAre("accelerators", "topology"));
  EXPECT_TRUE(desired.IsUndecided(desired.labels.at("assay.node/gpu.count").origin));
}

// The text of docs/reference/labels.md.
std::string LabelReference() {
  std::string page = R"(# Labels

<!-- Generated from labels/label_table.cc by `./dev generate`. -->

`assay labels` shows what a machine gets. [hardware.md](hardware.md) says how each fact is learnt.

- A fact that is unknown, or a kind of device that is not there, has no label.
- Counts are plain integers, so node affinity can compare them with `Gt` and `Lt`.
- In a value, each run of characters that Kubernetes does not allow becomes `-`. It is then cut to 63 characters and
  its ends are trimmed.
- KIND is `gpu`, `npu`, `fpga` or `rdma`. VENDOR is `nvidia`, `amd`, `intel`, `habana`, `amazon`, `google`, `xilinx`,
  `mellanox` and so on, or the PCI vendor id for one that assay has no name for.
- Built-in graphics are counted like any GPU. Their vendor's other labels, such as product and memory, describe them
  only if the machine has no card of that vendor.
- The daemon adds [`assay.node/cores.isolation`](isolation.md#requirements) where it offers cores.
- While a label's source fails or cannot read a file, the label is not removed.

| Label | Example | Meaning | Source |
|---|---|---|---|
)";
  for (const LabelSpec& spec : LabelTable()) {
    page += fmt::format("| `{}` | `{}` | {} | {} |\n", spec.key, spec.example, spec.meaning, spec.origin().text());
  }
  return page;
}

TEST(HardwareLabelSet, IsDocumentedWithLegalExamples) {
  for (const LabelSpec& spec : LabelTable())
    EXPECT_TRUE(IsQualifiedName(spec.key) && IsLabelValue(spec.example)) << spec.key;
  ExpectGenerated("docs/reference/labels.md", LabelReference());
}

std::vector<kube::Device> SliceDevices(const Inventory& inventory) { return OfferedOf(DeviceCatalog(inventory)); }

TEST(OfferedDevices, HaveTypedAttributes) {
  const kube::Device expected = {"gpu-0000-3b-00-0",
                                 {{"kind", "gpu"},
                                  {"vendor", "nvidia"},
                                  {"product", "Tesla T4"},
                                  {"integrated", false},
                                  {"vendorId", "10de"},
                                  {"deviceId", "1eb8"},
                                  {"pciAddress", "0000:3b:00.0"},
                                  {"resource.kubernetes.io/pcieRoot", "pci0000:3a"},
                                  {"resource.kubernetes.io/pciBusID", "0000:3b:00.0"},
                                  {"numaNode", int64_t{1}},
                                  {"resource.kubernetes.io/numaNode", int64_t{1}},
                                  {"dra.net/numaNode", int64_t{1}},
                                  {"driver", "nvidia"},
                                  {"driverVersion", kube::SemanticVersion{"550.107.2"}},
                                  {"computeCapability", kube::SemanticVersion{"7.5.0"}},
                                  {"partition", "none"}},
                                 {{"memory", "15360Mi"}}};
  EXPECT_THAT(SliceDevices(WithDevices({Gpu("Tesla T4", 15360, {7, 5})})), ElementsAre(expected));
}

TEST(OfferedDevices, StayWithinTheApisLimitsWhateverTheDriverSays) {
  Accelerator gpu = Gpu(std::string(200, '\xff'), 1, {});
  gpu.driver_version = "backported";
  const kube::Device device = SliceDevices(WithDevices({gpu})).at(0);
  EXPECT_EQ(std::get<std::string>(device.attributes.at("product")), std::string(64, '?'));
  EXPECT_FALSE(device.attributes.contains("driverVersion"));
}

TEST(OfferedDevices, LeaveOutALabelledGpuWithNoOrTheWrongDriver) {
  const FakeMachine machine;
  int bus = 0;
  for (const char* driver : {"", "nouveau", "vfio-pci", "nvidia"}) {
    machine.AddFunction({fmt::format("0000:0{}:00.0", ++bus), 0x0302, 0x10DE, 0x20B0, driver});
  }
  const Inventory inventory = InventoryOf(machine);
  EXPECT_THAT(LabelsOf(inventory, "gpu.count"), ElementsAre("gpu.count=4"));
  EXPECT_THAT(SliceDevices(inventory), ElementsAre(testing::Field(&kube::Device::name, "gpu-0000-04-00-0")));
}

TEST(OfferedDevices, AreABoundedNumberOfFunctionsInPlaceOfTheirCard) {
  const FakeMachine machine;
  machine.MakeDirectory(machine.AddFunction({"0000:10:00.0", 0x0207, 0x15B3, 0x101B, "mlx5_core"}) +
                        "/infiniband_verbs/uverbs0");
  for (int number = 1; number <= 1000; ++number) {
    const std::string address = fmt::format("0000:{:02x}:{:02x}.{}", 0x10 + number / 256, number / 8 % 32, number % 8);
    machine.MakeDirectory(machine.AddVirtualFunction({address, 0x0207, 0x15B3, 0x101C, "mlx5_core"}, "0000:10:00.0") +
                          fmt::format("/infiniband_verbs/uverbs{}", number));
  }
  const Inventory inventory = InventoryOf(machine);
  EXPECT_THAT(LabelsOf(inventory, "rdma"), testing::IsSupersetOf({"rdma.count=1", "rdma.mellanox.partitions=1000"}));
  const std::vector<kube::Device> devices = SliceDevices(inventory);
  EXPECT_EQ(devices.size(), 128U);
  EXPECT_EQ(devices.at(0).name, "rdma-0000-10-00-0-vf-0000-10-00-1");
  EXPECT_EQ(std::get<std::string>(devices.at(0).attributes.at("pciAddress")), "0000:10:00.1");
}

}  // namespace
}  // namespace assay::test
