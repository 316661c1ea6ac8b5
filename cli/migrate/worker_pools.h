#pragma once

#include <string>
#include <vector>

#include "cli/migrate/worker_config.h"

// From NFD's sets of workers, each on its own nodes, to one DaemonSet with pools. Pure.
namespace assay::cli::migrate {

// The plain selectors that together select what the pod does. None if it selects every node, or in some other way.
std::vector<StringMap> PlainSelectorsOf(const kube::PodSpec& pod);
// By the pod's node selector and required affinity.
bool Selects(const kube::PodSpec& pod, const kube::Node& node);
// Selects, and tolerates the node's taints as a DaemonSet's pod does.
bool RunsOn(const kube::PodSpec& pod, const kube::Node& node);

// It points into the workers that it was made from.
struct WorkerPools {
  struct Entry {
    std::string name;
    StringMap node_selector;
    const WorkerConfig* config = nullptr;
  };

  // Null if there are no workers.
  const WorkerConfig* common = nullptr;
  // The first that selects a node counts.
  std::vector<Entry> pools;
};

Result<WorkerPools> MakeWorkerPools(const std::vector<WorkerConfig>& workers);
// Fails if the node would get other settings from the pools than it has from its workers.
Status CheckPoolOfNode(const WorkerPools& pools, const std::vector<WorkerConfig>& workers, const kube::Node& node);

// The workers that report on the node, or null. A pod stays when a taint is added, so that need not be tolerated.
const WorkerConfig* WorkersOf(const std::vector<WorkerConfig>& workers, const kube::Node& node);

// Where any of these components runs, taints apart.
struct Placement {
  StringMap node_selector;
  kube::NodeAffinity affinity;

  bool operator==(const Placement&) const = default;
};
Placement PlacementOf(const std::vector<const Component*>& components);

}  // namespace assay::cli::migrate
