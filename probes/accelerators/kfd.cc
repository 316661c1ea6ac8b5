#include "probes/accelerators/kfd.h"

#include <algorithm>

namespace assay {
namespace {

constexpr std::string_view kNodes = "/sys/class/kfd/kfd/topology/nodes";

StringMap ReadProperties(const SysfsReader& facts, const std::string& path, bool& hidden) {
  const auto text = facts.host().Read(path);
  hidden |= !text && !text.error().not_found();
  return ParseKeyedLines(text.value_or(""), ' ');
}

template <class Integer>
std::optional<Integer> Property(const StringMap& properties, std::string_view key) {
  return ParseInteger<Integer>(ValueAt(properties, key));
}

// Before Linux 5.8 a node does not name its PCI domain. Nothing if functions in several domains fit.
std::optional<uint32_t> OnlyDomain(const PciBus& bus, uint32_t location, uint16_t device_id) {
  const std::string slot = fmt::format(":{:02x}:{:02x}.0", location >> 8U & 0xFFU, location >> 3U & 0x1FU);
  std::optional<uint32_t> domain;
  for (const PciFunction& function : bus.functions) {
    if (function.device_id != device_id || !function.address.ends_with(slot)) continue;
    if (domain) return std::nullopt;
    domain = ParseInteger<uint32_t>(Split(function.address, ':')[0], 16);
  }
  return domain.value_or(0);
}

// The low three bits number a GPU's partitions, unless they name a virtual function that is a GPU of its own.
std::pair<std::string, int> Locate(const PciBus& bus, uint32_t domain, uint32_t location, uint16_t device_id) {
  const std::string slot = fmt::format("{:04x}:{:02x}:{:02x}", domain, location >> 8U & 0xFFU, location >> 3U & 0x1FU);
  const uint32_t low = location & 7U;
  const PciFunction* function = bus.Find(fmt::format("{}.{}", slot, low));
  if (function != nullptr && function->device_id == device_id) return {function->address, 0};
  return {slot + ".0", static_cast<int>(low)};
}

// By the links and not by hive_id, which the kernel makes up for some lone GPUs and which snapshots leave out.
void ReadXgmiPeers(const SysfsReader& facts, KfdTopology& topology) {
  constexpr int kXgmiLinkType = 11;
  if (topology.gpus.size() < 2) return;
  std::map<int, std::string_view> address_of_node;
  for (const auto& [address, nodes] : topology.gpus) {
    for (const KfdNode& node : nodes) address_of_node[node.number] = address;
  }
  for (const auto& [address, nodes] : topology.gpus) {
    StringSet& peers = topology.xgmi_peers[address];
    const std::string directory = fmt::format("{}/{}/io_links", kNodes, nodes[0].number);
    for (const int number : facts.Numbered(directory, "")) {
      const std::string path = fmt::format("{}/{}/properties", directory, number);
      const StringMap link = ParseKeyedLines(facts.host().Read(path).value_or(""), ' ');
      const auto peer = address_of_node.find(Property<int>(link, "node_to").value_or(-1));
      if (Property<int>(link, "type") != kXgmiLinkType || peer == address_of_node.end()) continue;
      if (peer->second != address) peers.emplace(peer->second);
    }
    // Eight partitioned GPUs have 4,000 links, and the first one's mostly tell all.
    if (peers.size() + 1 == topology.gpus.size()) return;
  }
}

}  // namespace

KfdTopology ReadKfdTopology(const SysfsReader& facts, const PciBus& bus) {
  KfdTopology topology;
  for (const int number : facts.Numbered(kNodes, "")) {
    const std::string path = fmt::format("{}/{}/properties", kNodes, number);
    const StringMap properties = ReadProperties(facts, path, topology.hidden);
    // A snapshot has no file where the kernel refused one.
    topology.hidden |= properties.empty();
    if (properties.empty() || Property<int>(properties, "simd_count") == 0) continue;
    const auto location = Property<uint32_t>(properties, "location_id");
    const auto device_id = Property<uint16_t>(properties, "device_id");
    if (!location || !device_id) {
      facts.AddError(path + ": has no location_id or device_id");
      continue;
    }
    auto domain = Property<uint32_t>(properties, "domain");
    if (!domain) domain = OnlyDomain(bus, *location, *device_id);
    if (!domain) continue;
    const auto [address, partition] = Locate(bus, *domain, *location, *device_id);
    const StringMap bank =
        ReadProperties(facts, fmt::format("{}/{}/mem_banks/0/properties", kNodes, number), topology.hidden);
    KfdNode node{.number = number,
                 .partition = partition,
                 .device_id = *device_id,
                 .render_minor = Property<int>(properties, "drm_render_minor"),
                 .size = {.simds = Property<uint64_t>(properties, "simd_count").value_or(0),
                          .simds_per_unit = Property<uint64_t>(properties, "simd_per_cu").value_or(0),
                          .memory_bytes = Property<uint64_t>(bank, "size_in_bytes")}};
    if (const int version = Property<int>(properties, "gfx_target_version").value_or(0); version > 0) {
      node.architecture = fmt::format("gfx{}{:x}{:x}", version / 10000, version / 100 % 100, version % 100);
    }
    std::vector<KfdNode>& nodes = topology.gpus[address];
    const auto place = std::ranges::lower_bound(nodes, node.partition, {}, &KfdNode::partition);
    if (place == nodes.end() || place->partition != node.partition) nodes.insert(place, std::move(node));
  }
  ReadXgmiPeers(facts, topology);
  return topology;
}

}  // namespace assay
