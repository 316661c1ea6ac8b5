#pragma once

#include "agent/config/local_inputs.h"
#include "agent/plan/desired_state.h"
#include "agent/plan/health_record.h"
#include "lib/kube/client.h"

// The inputs of PlanDesiredState, read once, for every run that does not watch.
namespace assay {

// What the API server holds that bears on one node. Empty for a run without a cluster.
struct ClusterFacts {
  ClusterInputs objects;
  RuleHistory history;
};

// Reads the node's files and runs every probe, for what the rules need and for `needs`. It leaves the
// devices unknown.
PlanInputs Discover(const Config& config, const std::string& node_name, LocalInputReader& reader,
                    ClusterFacts cluster = {}, NfdNeeds needs = {});

// The `devices` of PlanInputs, for what Discover has found. `slices` and `node` are the node's, where there is a
// cluster.
SharedCatalog DiscoverDevices(const HostFs& host, const PlanInputs& inputs, const kube::Node* node = nullptr,
                              const std::vector<kube::ResourceSlice>& slices = {});

// Of those devices. Its faults are the `faults` of PlanInputs.
HealthSummary DiscoverHealth(const HostFs& host, const PlanInputs& inputs);

OfferInputs OfferInputsOnce(const Config& config, const kube::Node* node,
                            const std::vector<kube::ResourceSlice>& slices);
// Cores that are offered as claims are in the same slices as the devices, and only a running daemon can offer them.
bool CanPlanSlicesOnce(const Config& config);
// PlanDesiredState, which leaves what only a running daemon can know as it is published. `slices` are the
// node's, of all drivers.
DesiredState PlanWithoutServices(const PlanInputs& inputs, std::vector<kube::ResourceSlice> slices);

// Discover with the cluster's facts, and PlanWithoutServices.
Result<DesiredState> PlanOnce(kube::Client& client, const kube::Node& node, const Config& config,
                              LocalInputReader& reader);

}  // namespace assay
