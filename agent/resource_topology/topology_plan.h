#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/config/config.h"
#include "allocator/cores/huge_pages.h"
#include "lib/kube/api/node_resource_topology.h"
#include "lib/rpc/pod_resources_client.h"

namespace assay::agent {

struct ResourceTopologyInputs {
  std::string node_name;
  TopologyUpdaterSettings settings;
  std::vector<NumaNode> numa_nodes;
  std::vector<HugePagePool> huge_pages;
  // Nothing if the kubelet's configuration was not found.
  std::optional<TopologyManagerConfig> topology_manager;
  rpc::ManagedResources allocatable;
  std::vector<rpc::PodResources> pods;
};

// Pure. A zone lists only what the kubelet's own managers hand out, so it has no `cpu` where assay's cores can be in
// use.
kube::ResourceTopology PlanResourceTopology(const ResourceTopologyInputs& inputs);

}  // namespace assay::agent
