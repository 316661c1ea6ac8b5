#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/config/local_inputs.h"
#include "agent/inventory/node_inventory.h"
#include "labels/devices/offer.h"
#include "probes/inventory.h"
#include "probes/network/network.h"

// What the sections of a NodeInventory hold. Each probe has a section of its own name, and these have the rest.
namespace assay {

// The cores, packages and caches of the topology. They are most of it, and like machines have the same.
constexpr std::string_view kLayoutSection = "layout";
constexpr std::string_view kNetworkSection = "network";
constexpr std::string_view kConfigSection = "config";
constexpr std::string_view kOfferSection = "offer";
constexpr std::string_view kFeatureFilesSection = "features.d";
constexpr std::string_view kRuleFilesSection = "rules";
// For the controller of NodeFeatureGroups alone: see group_needs.h.
constexpr std::string_view kGroupsSection = "groups";

// The features that are made from the kernel's command line.
constexpr std::string_view kCmdlineFeature = "assay.cmdline";
constexpr std::string_view kBootParameterFeature = "assay.bootparameter";

// The configuration in use, as YAML documents without comments. The pool's settings are the last document of `own`,
// and no other pool is there.
struct ConfigTexts {
  std::string own;
  std::string nfd_worker;

  bool operator==(const ConfigTexts&) const = default;
};

// What the host's files say against offering devices, whatever the configuration says.
struct OfferEvidence {
  PluginFamilies plugin_families;
  // By a device's name, which of its files is missing.
  StringMap lacking_files;

  bool operator==(const OfferEvidence&) const = default;
};

// How much of a NodeInventory to unpack. Each includes those before it.
enum class RecordDetail : uint8_t {
  // No section.
  kFacts,
  // The topology, the accelerators and the network adapters.
  kTopology,
  // The configuration, and the typed probes but for the PCI bus and the command line.
  kHardware,
  kEverything,
};

// A machine as its daemon has recorded it. What was not asked for is pending or nothing.
struct MachineRecord {
  // Rules on what the record leaves out of it are undecided.
  Inventory inventory;
  // The probes of which nothing is known. Each has a read error that says why.
  ProbeSet unknown_probes;
  Probed<NetworkAdapters> network;
  // Each is nothing if it was too large to keep.
  std::optional<ConfigTexts> config;
  std::optional<OfferEvidence> offer;
  std::optional<LocalFiles> feature_files;
  std::optional<std::vector<RuleFileText>> rule_files;

  // Drops the probe's result, so that all that follows from it is undecided.
  void MarkUnknown(ProbeId probe, std::string_view reason);
};

// Whether RecordUnpacker reads the section at this detail.
bool IsSectionNeeded(std::string_view section, RecordDetail detail);

// Unpacks the sections of any number of nodes.
class RecordUnpacker {
 public:
  // Checks every index and bound, so that the result is safe to plan with and to draw.
  Result<MachineRecord> Unpack(const StringMap& sections, RecordDetail detail);

 private:
  Status AddLayout(const StringMap& sections, Topology& topology);

  // By their packed text.
  std::map<std::string, Topology> layouts_;
};

}  // namespace assay
