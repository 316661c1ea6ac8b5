#include "cli/map/device_views.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "cli/fleet/device_aliases.h"
#include "cli/topology/wording.h"
#include "names/keys.h"

namespace assay::cli::fleet_map {
namespace {

// A driver can offer each CPU or channel as a device. Beyond so many on one NUMA node, they are drawn as one.
constexpr size_t kMaxSeparateDevices = 16;

std::string_view KindOfFamily(std::string_view family) { return family.substr(0, family.find('.')); }

std::string KindTitle(std::string_view kind) {
  const auto known = ParseDeviceKind(kind);
  return known && known != DeviceKind::kDeclared ? Upper(kind) : PageText(kind.empty() ? "device" : kind);
}

std::string JoinDetails(std::vector<std::string> details) {
  std::erase(details, "");
  return PageText(Join(details, " · "));
}

std::string FaultText(const DeviceFault& fault) {
  return PageText(fmt::format("{}: {}", ToString(fault.reason), fault.message));
}

DeviceView ViewOfCard(const Accelerator& card) {
  const auto& unavailable = card.access.unusable ? card.access.unusable : card.access.withheld;
  return {.kind = KindTitle(ToString(card.kind)),
          .name = PageText(card.product.empty() ? card.vendor : card.product),
          .address = PageText(card.identity()),
          .details = JoinDetails({card.vendor, card.memory_bytes ? DescribeSize(*card.memory_bytes) : "",
                                  DescribeDriver(card.driver, card.driver_version), unavailable.value_or("")}),
          .numa_node = card.numa_node,
          .family = fmt::format("{}.{}", ToString(card.kind), card.vendor),
          .fault = card.fault ? FaultText(*card.fault) : ""};
}

DeviceView ViewOfCard(const NetworkAdapter& card) {
  const size_t functions = card.virtual_functions.size();
  return {.kind = kAdapterKind,
          .name = PageText(card.interfaces.empty() ? card.ids : Join(card.interfaces, ", ")),
          .address = PageText(card.pci_address),
          .details = JoinDetails({card.ids, DescribeDriver(card.driver, card.driver_version),
                                  functions > 0 ? Counted(functions, "virtual function") : ""}),
          .numa_node = card.numa_node};
}

// Puts each device of a slice, and each fault, on its card.
class CardSet {
 public:
  explicit CardSet(const FleetNode& node) : node_(node) {
    if (const auto& accelerators = node.machine.inventory.accelerators.value) {
      for (const Accelerator& card : *accelerators) AddAliases(AliasesOf(card), AddCard(ViewOfCard(card)));
    }
    if (const auto& adapters = node.machine.network.value) {
      for (const NetworkAdapter& adapter : *adapters) AddAdapter(adapter);
    }
  }

  void AddDevices(const DeviceFaults& faults, HolderTable& holders) {
    for (const FleetDevice& device : node_.devices) {
      if (Find(AliasesOf(device))) continue;
      batches_[BatchKeyOf(device)].members.insert(device.pci_address.empty() ? device.name : device.pci_address);
    }
    std::vector<size_t> cards;
    cards.reserve(node_.devices.size());
    for (const FleetDevice& device : node_.devices) {
      const auto known = Find(AliasesOf(device));
      cards.push_back(known ? *known : CardOutsideInventory(device));
      ++cards_[cards.back()].parts;
    }
    for (size_t i = 0; i < cards.size(); ++i) {
      const FleetDevice& device = node_.devices[i];
      const bool is_own = device.driver == kDomain;
      if (is_own) aliases_.insert_or_assign(device.name, cards[i]);
      AddPart(device, is_own && faults.contains(device.name), cards_[cards[i]], holders);
    }
  }

  // An unhealthy device may have left the slices, and a missing one the inventory too.
  void AddHealth(const HealthSummary& health) {
    for (const auto& [name, fault] : health.faults) {
      auto card = Find(AliasesOf(FleetDevice{.driver = std::string(kDomain), .name = name}));
      if (!card) card = AddCard({.kind = KindTitle(name.substr(0, name.find('-'))), .name = PageText(name)});
      cards_[*card].fault = FaultText(fault);
    }
    for (const auto& [address, warning] : health.warnings) {
      if (const auto card = Find({address})) cards_[*card].warning = FaultText(warning);
    }
  }

  std::vector<DeviceView> Take() {
    StringSet plugin_families;
    for (const PluginResource& resource : node_.plugin_resources) plugin_families.emplace(PluginFamily(resource.name));
    for (DeviceView& card : cards_) card.use = UseOf(card, plugin_families);
    return std::move(cards_);
  }

 private:
  // Devices on no known card, of one kind and NUMA node.
  struct Batch {
    // Their PCI addresses, or else their names.
    std::set<std::string_view> members;
    // What they are drawn as, if they are too many to draw each.
    std::optional<size_t> card;
  };
  using BatchKey = std::pair<std::string_view, std::optional<int>>;

  static BatchKey BatchKeyOf(const FleetDevice& device) { return {device.kind, device.numa_node}; }

  size_t AddCard(DeviceView view) {
    cards_.push_back(std::move(view));
    return cards_.size() - 1;
  }

  void AddAliases(std::vector<std::string> aliases, size_t card) {
    for (std::string& alias : aliases) {
      if (!alias.empty()) aliases_.emplace(std::move(alias), card);
    }
  }

  std::optional<size_t> Find(const std::vector<std::string>& aliases) const {
    for (const std::string& alias : aliases) {
      if (const auto found = aliases_.find(alias); found != aliases_.end()) return found->second;
    }
    return std::nullopt;
  }

  // An RDMA card is an accelerator too.
  void AddAdapter(const NetworkAdapter& adapter) {
    auto card = Find({adapter.pci_address});
    if (card) {
      DeviceView& view = cards_[*card];
      view.details = JoinDetails({Join(adapter.interfaces, ", "), view.details});
    } else {
      card = AddCard(ViewOfCard(adapter));
    }
    AddAliases(AliasesOf(adapter), *card);
  }

  size_t CardOutsideInventory(const FleetDevice& device) {
    Batch& batch = batches_[BatchKeyOf(device)];
    if (batch.card) return *batch.card;
    const std::string_view family =
        device.driver == kDomain ? std::string_view(device.kind) : PluginFamily(device.driver);
    const bool has_vendor = family.find('.') != std::string_view::npos;
    DeviceView view{.kind = KindTitle(has_vendor ? KindOfFamily(family) : device.kind),
                    .name = PageText(device.name),
                    .address = PageText(device.pci_address),
                    .details = PageText("offered by " + device.driver),
                    .numa_node = device.numa_node,
                    .family = std::string(family)};
    if (batch.members.size() <= kMaxSeparateDevices) {
      const size_t card = AddCard(std::move(view));
      AddAliases({device.pci_address}, card);
      return card;
    }
    view.name = Counted(batch.members.size(), "device");
    view.address.clear();
    view.is_batch = true;
    batch.card = AddCard(std::move(view));
    return *batch.card;
  }

  static void AddPart(const FleetDevice& device, bool has_fault, DeviceView& view, HolderTable& holders) {
    if (device.free() && !has_fault) ++view.free_parts;
    if (!device.holders.empty()) ++view.held_parts;
    if (!device.taint.empty() && view.fault.empty()) view.fault = PageText("tainted " + device.taint);
    for (const DeviceHolder& claim : device.holders) {
      const auto holder =
          holders.AddClaim(claim, view.parts > 1 && !view.is_batch ? view.kind + " part" : view.kind, 1);
      if (holder && view.holders.size() < kMaxHoldersOfDevice && std::ranges::count(view.holders, *holder) == 0) {
        view.holders.push_back(*holder);
      }
    }
  }

  DeviceUse UseOf(const DeviceView& card, const StringSet& plugin_families) const {
    if (card.held_parts > 0) return card.free_parts > 0 ? DeviceUse::kPartlyHeld : DeviceUse::kHeld;
    const std::string& family = card.family;
    if (card.parts == 0 && (plugin_families.contains(family) || plugin_families.contains(KindOfFamily(family)))) {
      return DeviceUse::kPlugin;
    }
    if (!node_.holders_known) return DeviceUse::kUnknown;
    return card.free_parts > 0 ? DeviceUse::kFree : DeviceUse::kNotOffered;
  }

  const FleetNode& node_;
  std::vector<DeviceView> cards_;
  std::map<BatchKey, Batch> batches_;
  std::map<std::string, size_t> aliases_;
};

}  // namespace

std::vector<DeviceView> ViewDevices(const FleetNode& node, const HealthSummary& health, HolderTable& holders) {
  CardSet cards(node);
  cards.AddDevices(health.faults, holders);
  cards.AddHealth(health);
  return cards.Take();
}

std::vector<PluginView> ViewPlugins(const FleetNode& node, HolderTable& holders) {
  std::vector<PluginView> views;
  for (const PluginResource& resource : node.plugin_resources) {
    PluginView& view = views.emplace_back(
        PluginView{PageText(resource.name), std::string(PluginFamily(resource.name)), resource.allocatable});
    for (const auto& [pod, amount] : resource.holders) {
      if (const auto holder = holders.AddPod(pod, view.name, amount)) view.holders[*holder] = amount;
    }
    if (node.holders_known) view.free = resource.Free();
  }
  return views;
}

}  // namespace assay::cli::fleet_map
