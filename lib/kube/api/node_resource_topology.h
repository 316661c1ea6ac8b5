#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lib/kube/api/meta.h"

// topology.node.k8s.io/v1alpha2, for topology-aware schedulers.
namespace assay::kube {

struct ZoneCost {
  std::string name;
  int64_t value = 0;

  bool operator==(const ZoneCost&) const = default;
};

struct ZoneResource {
  std::string name;
  int64_t capacity = 0;
  int64_t allocatable = 0;
  int64_t available = 0;

  bool operator==(const ZoneResource&) const = default;
};

struct Zone {
  std::string name;
  std::string type;
  std::vector<ZoneCost> costs;
  std::vector<ZoneResource> resources;

  bool operator==(const Zone&) const = default;
};

// The object has no spec or status: these fields are at its top level.
struct ResourceTopology {
  std::vector<Zone> zones;
  StringMap attributes;
  std::vector<std::string> topology_policies;

  bool operator==(const ResourceTopology&) const = default;
};

struct NodeResourceTopology : ObjectMeta {
  ResourceTopology topology;
};

NodeResourceTopology ParseNodeResourceTopology(const Value& object);
// Of the owners, only one that is a Node is written.
Value ToValue(const NodeResourceTopology& object);

}  // namespace assay::kube
