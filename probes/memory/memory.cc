#include "probes/memory/memory.h"

#include <unistd.h>

#include <algorithm>
#include <bit>

#include "probes/accelerators/nvml.h"
#include "probes/fact_values.h"

namespace assay {
namespace {

constexpr uint64_t kGiB = uint64_t{1} << 30U;

// Machines are built from a few equal modules, so their sizes have at most four significant bits: 15, 30, 96, 352.
uint64_t SizeStep(uint64_t gib) { return std::max<uint64_t>(1, std::bit_floor(gib) / 8); }

// The kernel keeps a few percent for itself, so the machine has the next such size up.
uint64_t GibFromUsable(uint64_t bytes) {
  const uint64_t gib = (bytes + kGiB - 1) / kGiB;
  const uint64_t step = SizeStep(gib);
  return (gib + step - 1) / step * step;
}

// Memory blocks cover the physical address ranges, whatever the kernel reserves in them.
std::optional<uint64_t> GibFromBlocks(const SysfsReader& facts, uint64_t usable, size_t device_blocks) {
  const auto block = facts.Number<uint64_t>("/sys/devices/system/memory/block_size_bytes", 16);
  if (!block || *block > 1024 * kGiB) return std::nullopt;
  const size_t blocks = facts.Numbered("/sys/devices/system/memory", "memory").size();
  const uint64_t bytes = *block * (blocks - std::min(blocks, device_blocks));
  // Far more than is usable means blocks that are offline or ballooned away.
  if (bytes < usable || bytes > usable + usable / 8 + kGiB) return std::nullopt;
  const uint64_t gib = (bytes + kGiB / 2) / kGiB;
  // A hole in the address space leaves one block more than there is memory.
  const uint64_t excess = gib % SizeStep(gib);
  return excess * kGiB <= *block ? gib - excess : gib;
}

std::optional<uint64_t> SumOfNodes(const SysfsReader& facts) {
  uint64_t sum = 0;
  for (const int node : facts.Numbered(kNodeDirectory, "node")) {
    const auto bytes = facts.MemTotal(NodeFile(node, "meminfo"));
    if (!bytes) return std::nullopt;
    sum += *bytes;
  }
  return sum;
}

std::optional<int64_t> PageKib(const SysfsReader& facts) {
  if (facts.host().live()) return sysconf(_SC_PAGESIZE) / 1024;
  return facts.Number<int64_t>(kPageSizePath);
}

Result<MachineMemory> ProbeMemory(const ProbeInput& input, ReadErrors& read_errors) {
  const SysfsReader facts(input.host, read_errors);
  auto usable = facts.MemTotal("/proc/meminfo");
  if (!usable) usable = SumOfNodes(facts);
  if (usable.value_or(0) == 0) return Fail(Error::Kind::kNotFound, "/proc/meminfo gives no size");
  size_t device_blocks = 0;
  for (const auto& [node, address] : DeviceMemoryNodes(facts)) {
    const auto bytes = facts.MemTotal(NodeFile(node, "meminfo"));
    // The kernel drops a node whose memory is offline.
    if (!bytes && facts.host().Exists(kNodeDirectory) && !facts.host().Exists(NodeFile(node, ""))) continue;
    if (!bytes || *bytes >= *usable) {
      return Unavailable("{}: cannot tell how much of the memory belongs to GPU {}", NodeFile(node, "meminfo"),
                         address);
    }
    *usable -= *bytes;
    device_blocks += facts.Numbered(NodeFile(node, ""), "memory").size();
  }
  const uint64_t gib = GibFromBlocks(facts, *usable, device_blocks).value_or(GibFromUsable(*usable));
  return MachineMemory{*usable, std::max<int64_t>(1, static_cast<int64_t>(gib)), PageKib(facts)};
}

Value MemoryToValue(const MachineMemory& memory) {
  return MapOfKnown(
      {{"gib", memory.gib}, {"usableBytes", memory.usable_bytes}, {"pageKib", ValueIfKnown(memory.page_kib)}});
}

// Grace's firmware gives each GPU a run of eight nodes. The driver names the first, and puts the memory of each MIG
// instance in one of the others.
constexpr int kNodesOfGraceGpu = 8;

bool HasCpus(const SysfsReader& facts, int node) {
  return !facts.CpuListOrMask(NodeFile(node, "cpulist"), NodeFile(node, "cpumap")).value_or(CpuSet()).empty();
}

void AddNodesOfMigInstances(const SysfsReader& facts, std::map<int, std::string>& nodes) {
  for (const auto& [first, address] : std::map(nodes)) {
    const int end = first + kNodesOfGraceGpu;
    bool all_spare = true;
    for (int node = first + 1; all_spare && node < end; ++node) {
      all_spare = !nodes.contains(node) && facts.host().Exists(NodeFile(node, "")) && !HasCpus(facts, node);
    }
    for (int node = first + 1; all_spare && node < end; ++node) {
      if (facts.MemTotal(NodeFile(node, "meminfo")) > 0U) nodes.emplace(node, address);
    }
  }
}

}  // namespace

constexpr ProbeSpec<MachineMemory> kMemoryProbe = {
    .name = "memory", .triggers = {.subsystems = "memory"}, .run = ProbeMemory, .to_value = MemoryToValue};

std::map<int, std::string> DeviceMemoryNodes(const SysfsReader& facts) {
  std::map<int, std::string> nodes;
  for (const std::string& address : facts.Entries(kNvidiaGpusPath)) {
    const std::string status =
        facts.host().Attribute(fmt::format("{}/{}/numa_status", kNvidiaGpusPath, address)).value_or("");
    const int node = ParseInteger<int>(ValueAt(ParseKeyedLines(status, ':'), "Node")).value_or(-1);
    if (node < 0 || node >= CpuSet::kLimit) continue;
    // A GPU that shares a node with CPUs uses the machine's RAM.
    if (!HasCpus(facts, node)) nodes.emplace(node, address);
  }
  AddNodesOfMigInstances(facts, nodes);
  return nodes;
}

}  // namespace assay
