#include "labels/label_table.h"

#include <algorithm>
#include <array>
#include <functional>

#include "lib/base/names.h"

namespace assay {
namespace {

// Devices of one kind and vendor.
using Group = std::vector<const Accelerator*>;

// Writes a member or a function of one probe's value, if the probe has a value.
template <auto kProbe, auto kFact>
void WriteFact(const Inventory& inventory, const LabelWriter& out) {
  const auto& value = (inventory.*kProbe).value;
  if (value) out.Set(std::invoke(kFact, *value));
}
template <auto kFact>
constexpr auto kOfCpu = WriteFact<&Inventory::cpu, kFact>;
template <auto kFact>
constexpr auto kOfTopology = WriteFact<&Inventory::topology, kFact>;

// Built-in graphics speak for a group only if it has no card.
Group CardsOrElseAll(Group group) {
  if (!std::ranges::all_of(group, &Accelerator::integrated))
    std::erase_if(group, std::mem_fn(&Accelerator::integrated));
  return group;
}

std::map<std::string, Group> ByKindAndVendor(const Inventory& inventory) {
  std::map<std::string, Group> groups;
  if (!inventory.accelerators.value) return groups;
  for (const Accelerator& device : *inventory.accelerators.value) {
    groups[fmt::format("{}.{}", ToString(device.kind), device.vendor)].push_back(&device);
  }
  return groups;
}

template <auto kFact>
void OfEachGroup(const Inventory& inventory, const LabelWriter& out) {
  for (const auto& [name, group] : ByKindAndVendor(inventory)) out.Set(kFact(CardsOrElseAll(group)), name);
}

std::optional<size_t> UnlessZero(size_t count) { return count > 0 ? std::optional(count) : std::nullopt; }

// A count of only some of them would be wrong.
template <class Part>
std::optional<size_t> CountIfComplete(const std::vector<Part>& parts, const Topology& topology) {
  CpuSet covered;
  for (const Part& part : parts) covered |= part.cpus;
  return covered == topology.online ? UnlessZero(parts.size()) : std::nullopt;
}

auto Packages(const Topology& topology) { return CountIfComplete(topology.packages, topology); }
auto Cores(const Topology& topology) { return CountIfComplete(topology.cores, topology); }
auto Threads(const Topology& topology) { return topology.online.size(); }
auto CoreKinds(const Topology& topology) { return UnlessZero(topology.core_kinds.size()); }
auto IsolatedCpus(const Topology& topology) { return UnlessZero(static_cast<size_t>(topology.isolated.size())); }
auto NohzFullCpus(const Topology& topology) { return UnlessZero(static_cast<size_t>(topology.nohz_full.size())); }
auto NumaNodes(const Topology& topology) { return UnlessZero(topology.numa_nodes.size()); }

std::optional<size_t> ThreadsPerCore(const Topology& topology) {
  int most = 0;
  for (const Core& core : topology.cores) most = std::max(most, core.cpus.size());
  return UnlessZero(static_cast<size_t>(most));
}

std::optional<ptrdiff_t> MemoryOnlyNodes(const Topology& topology) {
  if (topology.numa_nodes.empty()) return std::nullopt;
  return std::ranges::count_if(topology.numa_nodes,
                               [](const NumaNode& node) { return node.cpus.empty() && node.has_memory(); });
}

void WriteL3Domains(const Inventory& inventory, const LabelWriter& out) {
  if (!inventory.topology.value || inventory.topology.value->caches.empty()) return;
  const auto count = std::ranges::count(inventory.topology.value->caches, 3, &Cache::level);
  // The kernel hides IBM Z's shared caches, and a read error may hide any.
  const bool may_be_ibm_z = inventory.cpu.pending() || (inventory.cpu.value && inventory.cpu.value->arch == "s390x");
  const bool hidden = may_be_ibm_z || !inventory.topology.conclusive();
  if (count > 0 || !hidden) out.Set(count);
}

void WriteKindCounts(const Inventory& inventory, const LabelWriter& out) {
  if (!inventory.accelerators.value) return;
  std::map<DeviceKind, int> counts;
  for (const Accelerator& device : *inventory.accelerators.value) ++counts[device.kind];
  for (const auto& [kind, count] : counts) out.Set(count, ToString(kind));
}

void WriteDiscreteGpus(const Inventory& inventory, const LabelWriter& out) {
  if (!inventory.accelerators.value) return;
  const auto is_card = [](const Accelerator& device) { return device.kind == DeviceKind::kGpu && !device.integrated; };
  out.Set(UnlessZero(static_cast<size_t>(std::ranges::count_if(*inventory.accelerators.value, is_card))));
}

void WriteVendorCounts(const Inventory& inventory, const LabelWriter& out) {
  for (const auto& [name, group] : ByKindAndVendor(inventory)) out.Set(group.size(), name);
}

void WriteIntegrated(const Inventory& inventory, const LabelWriter& out) {
  for (const auto& [name, group] : ByKindAndVendor(inventory)) {
    const ptrdiff_t count = std::ranges::count_if(group, &Accelerator::integrated);
    if (count > 0) out.Set(count, name);
  }
}

std::optional<size_t> Partitions(const Group& group) {
  size_t count = 0;
  for (const Accelerator* device : group) count += device->partitions.size();
  return UnlessZero(count);
}

// The value that all devices with the fact agree on, or "mixed".
template <auto kFact>
std::string Common(const Group& group) {
  StringSet values;
  for (const Accelerator* device : group) values.insert(std::invoke(kFact, *device));
  values.erase("");
  if (values.empty()) return "";
  return values.size() == 1 ? *values.begin() : "mixed";
}

std::string Product(const Group& group) {
  const std::string common = Common<&Accelerator::product>(group);
  // A card that has no name still differs by its id.
  const auto unnamed_and_unlike = [&group](const Accelerator* device) {
    return device->product.empty() && std::ranges::any_of(group, [device](const Accelerator* other) {
             return other->device_id != device->device_id && other->device_id != 0 && device->device_id != 0;
           });
  };
  return std::ranges::any_of(group, unnamed_and_unlike) ? "mixed" : common;
}

// What a pod can count on, whichever card it gets. An unknown value sorts first and so makes the result unknown.
template <auto kFact>
auto Least(const Group& group) {
  Group usable;
  std::ranges::copy_if(group, std::back_inserter(usable), [](const Accelerator* device) {
    return !device->access.unusable || std::invoke(kFact, *device).has_value();
  });
  const auto fact = [](const Accelerator* device) { return std::invoke(kFact, *device); };
  return fact(std::ranges::min(usable.empty() ? group : usable, {}, fact));
}

std::optional<uint64_t> MemoryMib(const Group& group) {
  const auto bytes = Least<&Accelerator::memory_bytes>(group);
  return bytes ? std::optional(*bytes / kMiB) : std::nullopt;
}

std::optional<unsigned> DriverMajor(const Group& group) {
  return ParseInteger<unsigned>(Split(Common<&Accelerator::driver_version>(group), '.')[0]);
}

template <int ComputeCapability::* kPart>
std::optional<int> Compute(const Group& group) {
  const auto least = Least<&Accelerator::compute_capability>(group);
  return least ? std::optional(*least.*kPart) : std::nullopt;
}

void WriteHandlers(const Inventory& inventory, const LabelWriter& out) {
  if (!inventory.runtimes.value) return;
  for (const RuntimeHandler& handler : inventory.runtimes.value->handlers) {
    if (handler.ready()) out.Set("true", handler.name);
  }
}

void WriteHandlerVersions(const Inventory& inventory, const LabelWriter& out) {
  if (!inventory.runtimes.value) return;
  for (const RuntimeHandler& handler : inventory.runtimes.value->handlers) {
    if (handler.ready()) out.Set(handler.version, handler.name);
  }
}

// clang-format off
constexpr auto kLabels = std::to_array<LabelSpec>({
    {"assay.node/cpu.arch", ProbeId::kCpu, "amd64",
     "The architecture, as OCI images spell it: `amd64`, `arm64`, `ppc64le`, `ppc64`, `s390x`, `riscv64`.",
     kOfCpu<&CpuIdentity::arch>},
    {kCpuVariantLabel, ProbeId::kCpu, "v3", "The OCI variant: `v1` to `v4` on amd64, `v8` on arm64.",
     kOfCpu<&CpuIdentity::variant>},
    {"assay.node/cpu.level", ProbeId::kCpu, "3", "The x86-64 level, 1 to 4.", kOfCpu<&CpuIdentity::level>,
     Absence::kFalse},
    {"assay.node/cpu.vendor", ProbeId::kCpu, "amd",
     "Who designed the cores: `intel`, `amd`, `arm`, `ampere`, `ibm`, ...",
     kOfCpu<&CpuIdentity::vendor>},
    {"assay.node/cpu.model", ProbeId::kCpu, "AMD-EPYC-7451-24-Core-Processor",
     "The model name. On arm64 it is the core's, and with several designs the fastest one's.",
     kOfCpu<&CpuIdentity::model>},
    {"assay.node/cpu.microarch", ProbeId::kCpu, "zen4",
     "The micro-architecture: `icelake`, `sapphirerapids`, `zen4`, `neoverse-n1`, `power9`, `z15`, ...",
     kOfCpu<&CpuIdentity::microarch>},
    {"assay.node/cpu.packages", ProbeId::kTopology, "2", "Sockets with an online CPU.", kOfTopology<Packages>},
    {"assay.node/cpu.cores", ProbeId::kTopology, "48",
     "Online physical cores in the whole machine, whatever the daemon's cgroup allows.", kOfTopology<Cores>},
    {"assay.node/cpu.threads", ProbeId::kTopology, "96", "Online CPUs in the whole machine.", kOfTopology<Threads>},
    {"assay.node/cpu.threads-per-core", ProbeId::kTopology, "2", "The most online threads of any core.",
     kOfTopology<ThreadsPerCore>},
    {"assay.node/cpu.l3-domains", ProbeId::kTopology, "16", "Separate level 3 caches.", WriteL3Domains},
    {"assay.node/cpu.core-kinds", ProbeId::kTopology, "1", "Core designs; above 1 on a hybrid CPU.",
     kOfTopology<CoreKinds>},
    {"assay.node/cpu.isolated", ProbeId::kTopology, "4",
     "Online CPUs that were isolated at boot (`isolcpus`), if there are any.",
     kOfTopology<IsolatedCpus>, Absence::kFalse},
    {"assay.node/cpu.nohz-full", ProbeId::kTopology, "4",
     "Online CPUs without the timer tick (`nohz_full`), if there are any.",
     kOfTopology<NohzFullCpus>, Absence::kFalse},
    {"assay.node/numa.nodes", ProbeId::kTopology, "8", "Online NUMA nodes; 1 on a kernel without NUMA.",
     kOfTopology<NumaNodes>},
    {"assay.node/numa.memory-only-nodes", ProbeId::kTopology, "0", "Those of them that have memory and no online CPU.",
     kOfTopology<MemoryOnlyNodes>},
    {"assay.node/memory.gib", ProbeId::kMemory, "256",
     "Installed RAM in GiB, without that of GPUs. It stays the same across reboots; pods can use a few percent less.",
     WriteFact<&Inventory::memory, &MachineMemory::gib>},
    {kPageSizeLabel, ProbeId::kMemory, "4", "The kernel's page size in KiB: 4, 16 or 64.",
     WriteFact<&Inventory::memory, &MachineMemory::page_kib>},
    {"assay.node/KIND.count", ProbeId::kAccelerators, "8", "Physical devices of a kind, usable or not.",
     WriteKindCounts,
     Absence::kFalse},
    {"assay.node/KIND.VENDOR.count", ProbeId::kAccelerators, "8", "Those of one vendor.", WriteVendorCounts,
     Absence::kFalse},
    {"assay.node/gpu.discrete", ProbeId::kAccelerators, "8", "GPUs that are not built-in graphics, if there are any.",
     WriteDiscreteGpus, Absence::kFalse},
    {"assay.node/KIND.VENDOR.integrated", ProbeId::kAccelerators, "1", "That vendor's built-in GPUs, if there are any.",
     WriteIntegrated, Absence::kFalse},
    {"assay.node/KIND.VENDOR.partitions", ProbeId::kAccelerators, "56",
     "Their MIG devices, AMD compute partitions and SR-IOV functions, if there are any.", OfEachGroup<Partitions>},
    {"assay.node/KIND.VENDOR.product", ProbeId::kAccelerators, "Tesla-T4", "The product name, or `mixed`.",
     OfEachGroup<Product>},
    {"assay.node/KIND.VENDOR.memory-mib", ProbeId::kAccelerators, "15360", "The memory of the smallest, in MiB.",
     OfEachGroup<MemoryMib>},
    {"assay.node/KIND.VENDOR.driver", ProbeId::kAccelerators, "nvidia", "The kernel driver that is bound, or `mixed`.",
     OfEachGroup<Common<&Accelerator::driver>>},
    {"assay.node/KIND.VENDOR.driver-version", ProbeId::kAccelerators, "550.107.02",
     "Its version. Most drivers that come with the kernel have none.",
     OfEachGroup<Common<&Accelerator::driver_version>>},
    {"assay.node/KIND.VENDOR.driver-major", ProbeId::kAccelerators, "550", "The first number of that version.",
     OfEachGroup<DriverMajor>},
    {"assay.node/KIND.VENDOR.compute-major", ProbeId::kAccelerators, "7",
     "NVIDIA only: the first number of the lowest compute capability.",
     OfEachGroup<Compute<&ComputeCapability::major>>},
    {"assay.node/KIND.VENDOR.compute-minor", ProbeId::kAccelerators, "5", "NVIDIA only: its second number.",
     OfEachGroup<Compute<&ComputeCapability::minor>>},
    {"assay.node/runtime.name", ProbeId::kRuntimes, "containerd", "The container runtime: `containerd` or `cri-o`.",
     WriteFact<&Inventory::runtimes, &Runtime::name>},
    {"assay.node/runtime.version", ProbeId::kRuntimes, "2.1.4", "Its version.",
     WriteFact<&Inventory::runtimes, &Runtime::version>},
    {"runtime.assay.node/HANDLER", ProbeId::kRuntimes, "true", "Marks a runtime handler that can run a pod.",
     WriteHandlers, Absence::kFalse},
    {"runtime-version.assay.node/HANDLER", ProbeId::kRuntimes, "3.19.1", "That handler's version, where it is known.",
     WriteHandlerVersions},
    {"assay.node/cores.reservable", ProbeId::kTopology, "47", "How many cores can ever be [reserved](cores.md).",
     nullptr, Absence::kUnknown, "cores"},
});
// clang-format on

}  // namespace

std::string LabelSpec::KeyFor(std::string_view name) const {
  constexpr std::string_view kCapitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
  std::string text(key);
  const size_t first = text.find_first_of(kCapitals);
  if (first != std::string::npos) text.replace(first, text.find_last_of(kCapitals) + 1 - first, name);
  return text;
}

void LabelWriter::Set(std::string_view text, std::string_view name) const {
  const std::string key = spec_->KeyFor(name);
  std::string value = ToLabelValue(text);
  if (!value.empty() && IsQualifiedName(key)) (*labels_)[key] = {std::move(value), spec_->origin()};
}

std::span<const LabelSpec> LabelTable() { return kLabels; }

}  // namespace assay
