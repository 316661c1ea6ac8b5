#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/fleet/node_groups.h"
#include "cli/fleet/reader.h"

// Runs a command that is about one machine on nodes of the cluster, from their inventories. The command gets an
// Invocation whose `node` is set, and the functions of probing.h answer from that.
namespace assay::cli {

using ShowMachine = std::function<Result<std::string>(const Invocation&)>;

// A command's own flags, and those that select nodes.
std::vector<Flag> WithNodeFlags(std::vector<Flag> flags = {});

// The flags with which a command reads the cluster in place of this machine.
enum class ClusterFlags { kNodeSelection, kCluster, kNone };

// An error if --node-name or --context suggests another machine than the one that would be read. Every command calls
// this before it uses `invocation.host`.
Status CheckThisMachineIsMeant(const Invocation& invocation, ClusterFlags flags = ClusterFlags::kNodeSelection);

// Whether the flags select nodes, and not just one by name.
bool SelectsSeveralNodes(const Arguments& arguments);

// Calls `visit` for each node of the query that has an inventory, with the configuration that the node has in use or
// the flags give. What it logs is logged once for all nodes alike. Gives the nodes that have no answer, by the reason;
// only bad usage ends the run.
Result<NodeGroups> ForEachMachine(const Invocation& invocation, kube::Client& client, const FleetQuery& query,
                                  const std::function<Status(const Invocation&)>& visit);

// What `show` gives for this machine, if no flag selects a node, or for the one node named. For several, the text has
// each different answer once, and JSON and YAML are {nodes: {NAME: ANSWER}, errors: {NAME: MESSAGE}}. The query's
// `nodes` come from the flags.
Result<std::string> ShowOnMachines(const Invocation& invocation, FleetQuery query, const ShowMachine& show);

// A paragraph for each reason.
std::string DescribeFailures(NodeGroups failures);

}  // namespace assay::cli
