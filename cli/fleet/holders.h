#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/fleet/fleet_node.h"
#include "cli/fleet/holding_pods.h"
#include "lib/kube/api/resource_claim.h"
#include "lib/kube/client.h"

namespace assay::cli {

// Who holds what, from the cluster's slices, claims and pods. A part of ReadFleet. What the user may not read costs a
// warning, and leaves the holders unknown.
class HolderIndex {
 public:
  // Of one node. A daemon can make any number of slices, and further ones are passed over.
  static constexpr size_t kMaxSlices = 128;
  static constexpr size_t kMaxDevices = 4096;

  explicit HolderIndex(kube::Client& client) : client_(client) {}

  // `nodes` is nothing for all. `whole` keeps the objects for TakeSlices.
  Status ReadSlices(const std::optional<StringSet>& nodes, bool one_by_one, bool whole);
  // `slices` is how ReadSlices has ended.
  void ReadClaims(const Status& slices);

  // Each is for one call for a node.
  void AddHolders(HoldingPods& pods, FleetNode& node);
  std::vector<kube::ResourceSlice> TakeSlices(const std::string& node);

 private:
  struct Pool {
    int64_t generation = 0;
    std::vector<FleetDevice> devices;
  };
  // The driver's name and the pool's.
  using PoolKey = std::pair<std::string, std::string>;
  struct NodePools {
    std::map<PoolKey, Pool> pools;
    std::map<std::string, kube::ResourceSlice> slices;
    StringSet seen;
    size_t devices = 0;
    bool over_limit = false;
  };
  struct Allocation {
    std::string device;
    DeviceHolder holder;
    // Of a device that stands for cores.
    int cores = 0;
  };

  void AddSlice(kube::ResourceSlice slice, bool whole);
  void AddClaim(const kube::ResourceClaim& claim);
  void AddPool(const PoolKey& key, std::vector<FleetDevice> devices, FleetNode& node) const;

  kube::Client& client_;
  bool has_claims_ = false;
  std::map<std::string, NodePools> by_node_;
  std::map<PoolKey, std::vector<Allocation>> allocations_;
};

}  // namespace assay::cli
