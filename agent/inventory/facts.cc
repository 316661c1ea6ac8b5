#include "agent/inventory/facts.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <map>
#include <ranges>
#include <span>

#include "lib/base/wildcard_list.h"

namespace assay {
namespace {

// Devices beyond so many, of accelerators and of adapters, are only counted.
constexpr size_t kMaxListedDevices = 64;
constexpr size_t kMaxListedHandlers = 64;
constexpr std::chrono::minutes kTimeToComeBack(30);
constexpr const char* kNoDriver = "none";

struct FactSpec {
  // A name, or with a final "*" the beginning of several.
  std::string_view pattern;
  std::string_view source;
  // As in FactChange. Empty for a fact whose changes are not recorded.
  std::string_view kind;
  // Whether its coming or going is a change. Otherwise it is only unknown while it is missing.
  bool comes_and_goes = false;
  // Whether it ends in a version, which is left off while it cannot be told.
  bool versioned = false;
};

// The first that matches counts.
constexpr auto kFactSpecs = std::to_array<FactSpec>({
    {"arch", "cpu", "hardware"},
    {"cpu", "cpu", "hardware"},
    {"cores", "topology", "hardware"},
    {"threads", "topology", "hardware"},
    {"numaNodes", "topology", "hardware"},
    {"isolatedCpus", "topology", "kernel", true},
    {"memory", "memory", "hardware"},
    {"machine", "system", "hardware"},
    {"bios", "system", "hardware"},
    {"kernel", "system", "kernel"},
    {"os", "system", "kernel"},
    {"runtime", "runtimes", "handler", false, true},
    {"handler/*", "runtimes", "handler", true, true},
    {"device/nic*", "network", "hardware", true},
    {"partitions/nic*", "network", "hardware", true},
    {"driver/nic.*", "network", "driver", false, true},
    {"device/*", "accelerators", "hardware", true},
    {"partitions/*", "accelerators", "hardware", true},
    {"uuid/*", "accelerators", "hardware"},
    {"driver/*", "accelerators", "driver", false, true},
    {"*"},
});

const FactSpec& SpecOfFact(std::string_view name) {
  return *std::ranges::find_if(kFactSpecs,
                               [name](const FactSpec& spec) { return MatchesWildcard(spec.pattern, name); });
}

void SetFact(StringMap& facts, std::string_view name, std::string_view value) {
  if (!Trim(value).empty() && facts.size() < kMaxFacts) facts[FactText(name)] = FactText(value);
}

// "2 x a, 1 x b"
std::string CountedList(const std::map<std::string, size_t>& counts) {
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [name, count] : counts) parts.push_back(fmt::format("{} x {}", count, name));
  return Join(parts, ", ");
}

std::string DriverText(const std::string& driver, const std::string& version) {
  return driver.empty() ? kNoDriver : std::string(Trim(driver + " " + version));
}

void AddDriverFacts(const std::map<std::string, StringSet>& by_family, StringMap& facts) {
  for (const auto& [family, drivers] : by_family) SetFact(facts, "driver/" + family, Join(drivers, ", "));
}

void AddTopologyFacts(const Topology& topology, StringMap& facts) {
  if (!topology.cores.empty()) SetFact(facts, "cores", std::to_string(topology.cores.size()));
  SetFact(facts, "threads", std::to_string(topology.online.size()));
  if (!topology.numa_nodes.empty()) SetFact(facts, "numaNodes", std::to_string(topology.numa_nodes.size()));
  SetFact(facts, "isolatedCpus", topology.isolated.ToString());
}

void AddRuntimeFacts(const Runtime& runtime, StringMap& facts) {
  SetFact(facts, "runtime", runtime.name + " " + runtime.version);
  for (const RuntimeHandler& handler :
       std::span(runtime.handlers).first(std::min(runtime.handlers.size(), kMaxListedHandlers))) {
    SetFact(facts, "handler/" + handler.name, fmt::format("{} {}", ToString(handler.state), handler.version));
  }
}

void AddAcceleratorFacts(const Accelerators& devices, ObservedFacts& observed) {
  StringMap& facts = observed.facts;
  std::map<std::string, StringSet> drivers;
  for (const Accelerator& device : std::span(devices).first(std::min(devices.size(), kMaxListedDevices))) {
    const std::string place = fmt::format("{}/{}", ToString(device.kind), device.identity());
    const std::string model(Trim(device.vendor + " " + std::string(Truncate(device.product, 100))));
    SetFact(facts, "device/" + place, fmt::format("{} [{:04x}:{:04x}]", model, device.vendor_id, device.device_id));
    SetFact(facts, "uuid/" + place, device.access.uuid);
    std::map<std::string, size_t> partitions;
    for (const Partition& part : device.partitions) {
      ++partitions[part.profile.empty() ? std::string(ToString(part.kind)) : part.profile];
    }
    SetFact(facts, "partitions/" + place, CountedList(partitions));
    // The driver may be loaded long after the boot in which the card was swapped.
    if (device.access.uuid.empty()) observed.awaiting_driver.insert(FactText("uuid/" + place));
    if (device.driver.empty()) observed.awaiting_driver.insert(FactText("partitions/" + place));
    drivers[fmt::format("{}.{}", ToString(device.kind), device.vendor)].insert(
        DriverText(device.driver, device.driver_version));
  }
  if (devices.size() > kMaxListedDevices) {
    SetFact(facts, "device/others", fmt::format("{} more", devices.size() - kMaxListedDevices));
  }
  AddDriverFacts(drivers, facts);
}

// A cloud's CNI plugin attaches and detaches these as pods come and go: Amazon's ENA, and virtio.
bool MayBeAdapterOfPods(const NetworkAdapter& adapter) {
  constexpr std::array kIds = {"1d0f:ec2*", "1af4:*"};
  return MatchesAnyWildcard(kIds, adapter.ids);
}

void AddAdapterFacts(const NetworkAdapters& adapters, ObservedFacts& observed) {
  StringMap& facts = observed.facts;
  std::map<std::string, StringSet> drivers;
  size_t count = 0;
  for (const NetworkAdapter& adapter : adapters) {
    // Without an address there is only a name, which tells no adapter from another.
    if (adapter.pci_address.empty()) continue;
    // One that has just been attached has no driver for a moment.
    if (MayBeAdapterOfPods(adapter) && adapter.driver.empty()) continue;
    drivers["nic." + adapter.ids.substr(0, adapter.ids.find(':'))].insert(
        DriverText(adapter.driver, adapter.driver_version));
    if (MayBeAdapterOfPods(adapter) || ++count > kMaxListedDevices) continue;
    SetFact(facts, "device/nic/" + adapter.pci_address, adapter.ids);
    if (adapter.driver.empty()) observed.awaiting_driver.insert("partitions/nic/" + adapter.pci_address);
    if (!adapter.virtual_functions.empty()) {
      SetFact(facts, "partitions/nic/" + adapter.pci_address,
              CountedList({{"sriov", adapter.virtual_functions.size()}}));
    }
  }
  if (count > kMaxListedDevices) SetFact(facts, "device/nic/others", fmt::format("{} more", count - kMaxListedDevices));
  AddDriverFacts(drivers, facts);
}

// "nvidia A100" and "[10de:20b0]". The second is empty for a fact without ids.
std::pair<std::string_view, std::string_view> SplitModelAndIds(std::string_view value) {
  const size_t start = value.ends_with(']') ? value.rfind(" [") : std::string_view::npos;
  if (start == std::string_view::npos) return {value, ""};
  return {value.substr(0, start), value.substr(start + 1)};
}

// Whether `value` is `fuller` with a version that could not be told. A driver that comes with the kernel has none,
// which is a fact like any other. NVIDIA's always has one.
bool LacksOnlyVersion(const FactSpec& spec, const std::string& value, const std::string& fuller,
                      const StringSet& incomplete_sources) {
  const bool has_no_version = spec.kind == "driver" && value != "nvidia" && !incomplete_sources.contains(spec.source);
  return spec.versioned && !has_no_version && fuller.starts_with(value + " ");
}

// A device's name comes from its driver where that is loaded, and from a list otherwise. Its ids stay.
bool IsSameThing(const std::string& name, const std::string& before, const std::string& after) {
  if (before == after) return true;
  const std::string_view ids = SplitModelAndIds(before).second;
  return name.starts_with("device/") && !ids.empty() && ids == SplitModelAndIds(after).second;
}

// The observed facts, and those of `earlier` against which there is no evidence.
StringMap MergeFacts(const StringMap& earlier, const ObservedFacts& observed) {
  StringMap facts = observed.facts;
  for (const auto& [name, value] : earlier) {
    const FactSpec& spec = SpecOfFact(name);
    if (const auto now = facts.find(name); now != facts.end()) {
      if (LacksOnlyVersion(spec, now->second, value, observed.incomplete_sources)) now->second = value;
      continue;
    }
    if (observed.awaiting_driver.contains(name) || observed.incomplete_sources.contains(spec.source)) {
      SetFact(facts, name, value);
    }
  }
  return facts;
}

std::vector<FactChange> ChangesOfFacts(const NodeInventory& earlier, const StringMap& facts, const std::string& time) {
  StringMap all = facts;
  all.insert(earlier.facts.begin(), earlier.facts.end());
  std::vector<FactChange> changes;
  for (const auto& [name, ignored] : all) {
    const FactSpec& spec = SpecOfFact(name);
    const std::string& before = kube::ValueOf(earlier.facts, name);
    const std::string& after = kube::ValueOf(facts, name);
    if (spec.kind.empty() || IsSameThing(name, before, after)) continue;
    if (LacksOnlyVersion(spec, before, after, earlier.incomplete_sources)) continue;
    if ((before.empty() || after.empty()) && !spec.comes_and_goes) continue;
    if (before.empty() && earlier.incomplete_sources.contains(spec.source)) continue;
    changes.push_back({time, std::string(spec.kind), name, before, after});
  }
  return changes;
}

// After a boot, an operator loads a driver and makes partitions and virtual functions some minutes after the daemon has
// started.
bool MayYetBeUndone(const FactChange& change, WallClock::time_point now) {
  const bool is_set_up_at_boot = change.fact.starts_with("partitions/") || change.fact.starts_with("driver/");
  return is_set_up_at_boot && change.time >= FormatTimestamp(now - kTimeToComeBack);
}

// Once such things are back as they were, their absence is forgotten, or reboots would push out all other history.
void AddToHistory(const FactChange& change, WallClock::time_point now, std::vector<FactChange>& history) {
  const auto is_undone_loss = [&](const FactChange& earlier) {
    return earlier.fact == change.fact && earlier.before == change.after &&
           (earlier.after.empty() || earlier.after == kNoDriver) && MayYetBeUndone(earlier, now);
  };
  const auto loss = std::ranges::find_if(history, is_undone_loss);
  if (loss == history.end()) {
    history.push_back(change);
  } else {
    history.erase(std::ranges::remove(loss, history.end(), change.fact, &FactChange::fact).begin(), history.end());
  }
}

// A change that may yet be undone takes no other's place.
void TrimHistory(WallClock::time_point now, std::vector<FactChange>& history) {
  size_t kept = 0;
  size_t settled = 0;
  for (const FactChange& change : history | std::views::reverse) {
    if (settled == kMaxChanges || kept == kMaxStoredChanges) break;
    ++kept;
    if (!MayYetBeUndone(change, now)) ++settled;
  }
  history.erase(history.begin(), history.end() - static_cast<ptrdiff_t>(kept));
}

// For "device/gpu/ADDRESS", "device/gpu". Empty for a fact that is not of a single device.
std::string_view GroupOfDeviceFact(std::string_view name) {
  const size_t second_slash = name.find('/', name.find('/') + 1);
  return second_slash == std::string_view::npos ? "" : name.substr(0, second_slash);
}

}  // namespace

std::string FactText(std::string_view text) {
  std::string ascii(Trim(text.substr(0, kMaxFactBytes)));
  std::ranges::replace_if(ascii, [](char c) { return c < ' ' || c > '~'; }, '?');
  return ascii;
}

std::string_view SourceOfFact(std::string_view name) { return SpecOfFact(name).source; }

StringMap SystemFacts(const Features& system) {
  const auto element = [&system](std::string_view feature, std::string_view name) {
    const auto found = system.attributes.find(feature);
    return found == system.attributes.end() ? std::string() : std::string(ValueAt(found->second, name));
  };
  StringMap facts;
  SetFact(facts, "kernel", element("kernel.version", "full"));
  SetFact(facts, "os", element("system.osrelease", "PRETTY_NAME"));
  SetFact(facts, "machine", element("system.dmiid", "sys_vendor") + " " + element("system.dmiid", "product_name"));
  SetFact(facts, "bios", element("system.dmiid", "bios_version"));
  return facts;
}

ObservedFacts ObserveFacts(const Inventory& inventory, const Probed<NetworkAdapters>& network, const Features& system,
                           std::string_view pool, std::string_view config_digest) {
  ObservedFacts observed;
  StringMap& facts = observed.facts;
  SetFact(facts, "pool", pool);
  SetFact(facts, "config", config_digest);
  if (const auto& cpu = inventory.cpu.value) {
    SetFact(facts, "arch", cpu->arch);
    SetFact(facts, "cpu", cpu->model.empty() ? cpu->microarch : cpu->model);
  }
  if (inventory.topology.value) AddTopologyFacts(*inventory.topology.value, facts);
  if (inventory.memory.value) SetFact(facts, "memory", fmt::format("{} GiB", inventory.memory.value->gib));
  facts.merge(SystemFacts(system));
  if (inventory.runtimes.value) AddRuntimeFacts(*inventory.runtimes.value, facts);
  if (inventory.accelerators.value) AddAcceleratorFacts(*inventory.accelerators.value, observed);
  if (network.value) AddAdapterFacts(*network.value, observed);

  using enum ProbeId;
  for (const ProbeId probe : {kCpu, kTopology, kMemory, kAccelerators, kRuntimes}) {
    if (!StatusOf(inventory, probe).conclusive()) observed.incomplete_sources.insert(ToString(probe));
  }
  if (!network.conclusive()) observed.incomplete_sources.insert("network");
  if (!system.unknown.empty()) observed.incomplete_sources.insert("system");
  return observed;
}

std::vector<FactChange> UpdateFacts(const ObservedFacts& observed, WallClock::time_point now,
                                    NodeInventory& inventory) {
  if (inventory.facts.empty()) {
    inventory.facts = observed.facts;
    inventory.incomplete_sources = observed.incomplete_sources;
    return {};
  }
  StringMap facts = MergeFacts(inventory.facts, observed);
  std::vector<FactChange> changes = ChangesOfFacts(inventory, facts, FormatTimestamp(now));
  inventory.facts = std::move(facts);
  std::erase_if(inventory.incomplete_sources,
                [&observed](const std::string& source) { return !observed.incomplete_sources.contains(source); });
  for (const FactChange& change : changes) AddToHistory(change, now, inventory.changes);
  // Time alone must not cause a write.
  if (!changes.empty()) TrimHistory(now, inventory.changes);
  return changes;
}

std::string Describe(const FactChange& change) {
  const auto or_none = [](const std::string& value) { return value.empty() ? "none" : value; };
  return fmt::format("{}: {} -> {}", change.fact, or_none(change.before), or_none(change.after));
}

StringMap ComparableFacts(const StringMap& facts) {
  StringMap comparable;
  std::map<std::string_view, std::map<std::string, size_t>> counts;
  for (const auto& [name, value] : facts) {
    const std::string_view group = GroupOfDeviceFact(name);
    if (group.empty()) {
      comparable[name] = value;
    } else if (group.starts_with("partitions/")) {
      ++counts[group]["(" + value + ")"];
    } else if (group.starts_with("device/")) {
      ++counts[group][std::string(SplitModelAndIds(value).first)];
    }
  }
  for (const auto& [group, models] : counts) comparable[std::string(group)] = CountedList(models);
  return comparable;
}

std::string DeviceSummary(const StringMap& facts) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : ComparableFacts(facts)) {
    if (name.starts_with("device/") && name != "device/nic") parts.push_back(value);
  }
  return Join(parts, ", ");
}

std::string DriverSummary(const StringMap& facts) {
  std::vector<std::string_view> parts;
  for (const auto& [name, value] : facts) {
    if (name.starts_with("driver/") && !name.starts_with("driver/nic.")) parts.push_back(value);
  }
  return Join(parts, ", ");
}

}  // namespace assay
