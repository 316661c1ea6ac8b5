#pragma once

#include <string>
#include <vector>

#include "agent/plan/discover.h"
#include "cli/command.h"
#include "probes/network/network.h"

// What a command can learn of its machine. That is the one under --root or, if Invocation::node is set, that node as
// its inventory has it.
namespace assay::cli {

// Logs each probe's failure and read errors.
void WarnOfProblems(const Inventory& inventory);

// Runs these probes, for a command that shows only what they find.
Result<Inventory> ProbeWithWarnings(const Invocation& invocation, const ProbeSet& probes);
// `inventory` has the PCI bus.
NetworkAdapters ProbeNetworkWithWarnings(const Invocation& invocation, const Inventory& inventory);

// The inputs of PlanDesiredState, by default with nothing of the cluster's; see Discover.
Result<PlanInputs> DiscoverWithWarnings(const Invocation& invocation, NfdNeeds needs = {}, ClusterFacts cluster = {});

// The rules and sources whose keys cannot be told from the node's inventory. None for a machine that is read itself.
std::vector<std::string> UnknownOrigins(const Invocation& invocation, const Desired& desired);

}  // namespace assay::cli
