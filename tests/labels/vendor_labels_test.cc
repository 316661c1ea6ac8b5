#include "labels/vendors/vendor_labels.h"

#include <gmock/gmock.h>

#include "probes/machine.h"
#include "tests/support/fake_machine.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::Contains;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Key;
using testing::Not;

class VendorLabels : public testing::Test {
 protected:
  // With the MIG devices of each of these numbers of slices.
  void AddA100(const std::vector<int>& slices = {}) {
    const int minor = gpus++;
    NvmlGpu gpu{.pci_address = fmt::format("0000:0{}:00.0", minor + 1),
                .name = "NVIDIA A100-SXM4-40GB",
                .minor = minor,
                .memory_bytes = 40960 * kMiB,
                .compute_capability = ComputeCapability{8, 0},
                .mig_enabled = !slices.empty(),
                .mig_capable = true,
                .cuda_version = 12040};
    for (const int count : slices) {
      gpu.migs.push_back({.gpu_instance = static_cast<int>(gpu.migs.size()),
                          .facts = {count, count, 14 * count, {1, 0, 0, 0, 0}},
                          .memory_bytes = 4864 * kMiB * static_cast<size_t>(count)});
    }
    machine.AddNvidiaGpu(gpu.pci_address, minor);
    answers += ToJsonLine(gpu);
    machine.Write(kNvmlAnswersPath, answers);
  }
  void AddAmdGpu(int bus, unsigned device_id, std::string_view product, int target, uint64_t bytes) const {
    const std::string directory =
        machine.AddFunction({fmt::format("0000:0{}:00.0", bus), 0x0380, 0x1002, device_id, "amdgpu"});
    machine.Write(directory + "/product_name", product);
    const std::string node = fmt::format("sys/class/kfd/kfd/topology/nodes/{}/", bus);
    machine.Write(node + "properties",
                  fmt::format("simd_count 1216\nsimd_per_cu 4\ngfx_target_version {}\ndevice_id {}\n"
                              "location_id {}\ndomain 0\n",
                              target, device_id, bus * 256));
    machine.Write(node + "mem_banks/0/properties", fmt::format("size_in_bytes {}\n", bytes));
  }

  StringMap Labels(MigStrategy strategy = MigStrategy::kMixed, int shares = 1, Desired desired = {}) {
    ProbeMachine(machine.Host(), {}, inventory, {ProbeId::kPci});
    AddVendorLabels(inventory, strategy, shares, filter, desired);
    return ValuesOf(desired.labels);
  }
  // "a=b c=d", each key after `prefix`.
  static StringMap Under(std::string_view prefix, std::string_view labels) {
    StringMap map;
    for (const std::string_view label : Words(labels)) {
      map.emplace(fmt::format("{}{}", prefix, Cut(label, '=')->first), Cut(label, '=')->second);
    }
    return map;
  }

  FakeMachine machine{1, 1, 1};
  Inventory inventory;
  KeyFilter filter;
  int gpus = 0;
  std::string answers;
};

TEST_F(VendorLabels, OfWholeNvidiaGpusAreThoseOfGpuFeatureDiscovery) {
  AddA100();
  AddA100();
  machine.AddFunction({"0000:09:00.0", 0x0300, 0x10DE, 0x1B06, "vfio-pci"});
  machine.Write("sys/class/dmi/id/product_name", "Standard PC (Q35 + ICH9, 2009)\n");
  EXPECT_EQ(Labels(), Under("nvidia.com/", R"(
      cuda.driver.major=550 cuda.driver.minor=107 cuda.driver.rev=02 cuda.runtime.major=12 cuda.runtime.minor=4
      cuda.driver-version.full=550.107.02 cuda.driver-version.major=550 cuda.driver-version.minor=107
      cuda.driver-version.revision=02 cuda.runtime-version.full=12.4 cuda.runtime-version.major=12
      cuda.runtime-version.minor=4 gpu.compute.major=8 gpu.compute.minor=0 gpu.count=2 gpu.family=ampere
      gpu.machine=Standard-PC-Q35-ICH9-2009 gpu.memory=40960 gpu.mode=compute gpu.product=NVIDIA-A100-SXM4-40GB
      gpu.replicas=1 gpu.sharing-strategy=none mig.capable=true mps.capable=false vgpu.present=false)"));
  EXPECT_THAT(
      Labels(MigStrategy::kMixed, 4),
      IsSupersetOf(Under("nvidia.com/gpu.",
                         "product=NVIDIA-A100-SXM4-40GB-SHARED count=2 replicas=4 sharing-strategy=time-slicing")));
}

TEST_F(VendorLabels, OfMigDevicesFollowTheStrategy) {
  AddA100({1, 1});
  const std::string of_profile = R"(product=NVIDIA-A100-SXM4-40GB-MIG-1g.5gb count=2 replicas=1 sharing-strategy=none
      memory=4864 multiprocessors=14 slices.gi=1 slices.ci=1 engines.copy=1 engines.decoder=0 engines.encoder=0
      engines.jpeg=0 engines.ofa=0)";
  EXPECT_THAT(Labels(), IsSupersetOf(Under("nvidia.com/mig-1g.5gb.", of_profile)));
  EXPECT_THAT(Labels(), IsSupersetOf(Under("nvidia.com/", "mig.strategy=mixed gpu.count=1 gpu.replicas=0")));
  EXPECT_THAT(Labels(MigStrategy::kSingle), IsSupersetOf(Under("nvidia.com/gpu.", of_profile)));
  AddA100({2});
  EXPECT_THAT(Labels(), IsSupersetOf(Under("nvidia.com/", "mig-2g.10gb.count=1 mig-1g.5gb.count=2 gpu.count=2")));
  EXPECT_THAT(Labels(MigStrategy::kSingle),
              IsSupersetOf(Under("nvidia.com/gpu.", "product=NVIDIA-A100-SXM4-40GB-MIG-INVALID count=0 memory=0")));
}

TEST_F(VendorLabels, OutlastAFailureOfNvmlAndAreNeverMadeFromSomeGpus) {
  AddA100();
  const std::string only_first = answers;
  AddA100();
  const StringMap labels = Labels();
  machine.Write(kNvmlAnswersPath, only_first + ToJsonLine({"0000:02:00.0", Error{.message = "no answer"}}));
  EXPECT_EQ(Labels(), labels);
  // After a restart nothing is asked for, and the labels stay since their origin is undecided.
  inventory = {};
  EXPECT_THAT(Labels(), IsEmpty());
  EXPECT_FALSE(inventory.accelerators.conclusive());
}

TEST_F(VendorLabels, YieldToTheVendorsLabellerAndToTheFilter) {
  AddA100();
  const Desired theirs{.labels = {{"nvidia.com/gpu.product", {"theirs", "file/gfd"}}}};
  EXPECT_EQ(Labels(MigStrategy::kMixed, 1, theirs), ValuesOf(theirs.labels));
  filter.include = {"nvidia.com/gpu.count"};
  EXPECT_EQ(Labels(), Under("nvidia.com/", "gpu.count=1"));
}

TEST_F(VendorLabels, OfAmdGpusAreThoseOfItsLabeller) {
  AddAmdGpu(1, 0x74A1, "AMD Instinct MI300X (OAM)", 90402, 206141652992);
  machine.Write("sys/bus/pci/drivers/amdgpu/module/version", "6.8.5\n");
  machine.Write("sys/bus/pci/drivers/amdgpu/module/srcversion", "9F1C\n");
  for (const auto& [name, text] : StringMap{{"current_compute_partition", "SPX"},
                                            {"current_memory_partition", "NPS1"},
                                            {"available_compute_partition", "SPX, CPX"}}) {
    machine.Write("sys/devices/pci0000:01/0000:01:00.0/" + name, text);
  }
  constexpr std::string_view kAlike =
      "device-id=74a1 product-name=AMD_Instinct_MI300X_OAM vram=192G simd-count=1216 cu-count=304 family=AI";
  StringMap expected = Under("amd.com/gpu.", kAlike);
  expected.merge(Under("beta.amd.com/gpu.", kAlike));
  expected.merge(Under("beta.amd.com/gpu.", R"(device-id.74a1=1 product-name.AMD_Instinct_MI300X_OAM=1 vram.192G=1
      simd-count.1216=1 cu-count.304=1 family.AI=1)"));
  expected.merge(Under("amd.com/gpu.", R"(driver-version=6.8.5 driver-src-version=9F1C compute-memory-partition=spx_nps1
      compute-partitioning-supported=true memory-partitioning-supported=false)"));
  EXPECT_EQ(Labels(), expected);

  AddAmdGpu(2, 0x744C, "", 110000, 25753026560);
  const StringMap unlike = Labels();
  EXPECT_THAT(unlike, IsSupersetOf(Under("amd.com/gpu.", "vram.192G=1 vram.24G=1 family.GC_11_0_0=1 cu-count=304")));
  EXPECT_THAT(unlike, Not(Contains(Key(testing::AnyOf("amd.com/gpu.vram", testing::HasSubstr("product-name"))))));
}

TEST_F(VendorLabels, CountEachPartitionOfAnMi300x) {
  REQUIRE_CORPUS();
  ProbeMachine(Must(HostFs::Open(CorpusMachine("partial-mi300-cpx-kfd"))), {}, inventory, {ProbeId::kPci});
  EXPECT_THAT(
      AmdLabels(inventory.accelerators.value.value()),
      IsSupersetOf(Under("beta.amd.com/gpu.", "device-id.74a1=8 cu-count.38=63 simd-count.152=63 family.AI=63")));
  EXPECT_THAT(*inventory.accelerators.value, testing::Each(testing::Field(&Accelerator::link_group, "0000:05:00.0")));
}

}  // namespace
}  // namespace assay::test
