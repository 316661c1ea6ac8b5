#pragma once

#include <string>
#include <vector>

#include "agent/inventory/node_inventory.h"
#include "lib/base/timestamp.h"
#include "probes/inventory.h"
#include "probes/network/network.h"

// A machine in a few dozen lines of text, such as "kernel: 6.8.0" and "device/gpu/0000:3b:00.0: nvidia A100
// [10de:20b0]". Comparing them over time gives a node's changes, and across nodes what sets one apart.
// docs/reference/fleet.md lists them.
namespace assay {

// Short, and in printable ASCII. Other bytes could come back from the API server changed, and would then differ for
// ever.
std::string FactText(std::string_view text);

struct ObservedFacts {
  StringMap facts;
  // The sources that were pending, failed or could not read a file. What they leave out may still be there.
  StringSet incomplete_sources;
  // The facts of cards that only a driver tells, and that none tells just now.
  StringSet awaiting_driver;
};

// As `incomplete_sources` names it. Also for the names of ComparableFacts.
std::string_view SourceOfFact(std::string_view name);

// Of the kernel, the operating system and the firmware. `system` is what ProbeSystemFeatures gives.
StringMap SystemFacts(const Features& system);

// `config_digest` tells one configuration from another.
ObservedFacts ObserveFacts(const Inventory& inventory, const Probed<NetworkAdapters>& network, const Features& system,
                           std::string_view pool, std::string_view config_digest);

// Brings the facts of `inventory` up to date, and adds to its changes. Gives the new ones, which may be more than it
// keeps. An inventory without facts is a first one, and gets no changes.
std::vector<FactChange> UpdateFacts(const ObservedFacts& observed, WallClock::time_point now, NodeInventory& inventory);

// "kernel: 6.1 -> 6.8"
std::string Describe(const FactChange& change);

// The facts in which like machines agree: devices are counted by kind and model, without addresses or serial numbers.
StringMap ComparableFacts(const StringMap& facts);
// "8 x nvidia A100, 2 x mellanox ConnectX-6", without network adapters.
std::string DeviceSummary(const StringMap& facts);
// "nvidia 550.107.02, mlx5_core", of the same devices.
std::string DriverSummary(const StringMap& facts);

}  // namespace assay
