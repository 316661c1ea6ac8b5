#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cli/command.h"
#include "cli/fleet/fleet_node.h"
#include "lib/kube/client.h"

// The one reader of a cluster's nodes, with their inventories and with who holds what.
namespace assay::cli {

// With neither member, every node.
struct NodeSelection {
  StringSet names;
  std::string label_selector;
};

// --node, --selector and --all.
std::vector<Flag> NodeSelectionFlags();
// Nothing if none of the flags is given.
Result<std::optional<NodeSelection>> ReadNodeSelection(const Arguments& arguments);

// Each part costs requests or time, so ask only for what is shown.
struct FleetQuery {
  NodeSelection nodes;
  // Below kHardware, a Node keeps only the annotations of its cores and its health.
  RecordDetail detail = RecordDetail::kFacts;
  // Whether a cluster without the CRD, or a user who may not read it, gets a warning in place of an error. Every
  // inventory is then missing.
  bool inventories_optional = false;
  // FleetNode's holders, devices and plugin resources.
  bool holders = false;
  // Whether the pods that hold cores are named. That takes a list of the pods.
  bool pod_names = false;
  // FleetNode::slices, of all drivers.
  bool slices = false;
};

// Connect, with pages of a size that suits ReadFleet.
Result<std::unique_ptr<kube::Client>> ConnectToFleet(const Invocation& invocation);

// Calls `visit` once for each selected Node, in order of name, and stops at its first error. Only a few nodes are
// unpacked at a time, so keep of each no more than is needed. Nothing that a node publishes makes this fail.
Status ReadFleet(kube::Client& client, const FleetQuery& query, const std::function<Status(FleetNode&)>& visit);

}  // namespace assay::cli
