#include "agent/plan/discover.h"

#include <algorithm>

#include "agent/plan/cluster_inputs.h"
#include "agent/plan/device_faults.h"
#include "publisher/ownership.h"

namespace assay {

PlanInputs Discover(const Config& config, const std::string& node_name, LocalInputReader& reader, ClusterFacts cluster,
                    NfdNeeds needs) {
  const HostFs& host = reader.host();
  LocalInputs local = reader.Read(config, WallClock::now());
  needs.Merge(NeedsOf(config.labels, local, cluster.objects));
  Inventory inventory;
  ProbeMachine(host, config.ForProbes(node_name, std::move(needs)), inventory);
  return {.config = std::make_shared<const Config>(config),
          .inventory = std::make_shared<const Inventory>(std::move(inventory)),
          .local = std::make_shared<const LocalInputs>(std::move(local)),
          .cluster = std::make_shared<const ClusterInputs>(std::move(cluster.objects)),
          .history = std::make_shared<const RuleHistory>(std::move(cluster.history))};
}

OfferInputs OfferInputsOnce(const Config& config, const kube::Node* node,
                            const std::vector<kube::ResourceSlice>& slices) {
  OfferInputs offer = OfferInputsOf(config);
  if (node != nullptr) AddResourceTraces(*node, offer.in_cluster);
  for (const kube::ResourceSlice& slice : slices) {
    AddDriverTraces(slice, offer.in_cluster);
    // Only a daemon tries the gate, so this follows what one has published.
    if (std::ranges::any_of(slice.devices, &kube::Device::shared)) offer.consumable_capacity = true;
  }
  return offer;
}

SharedCatalog DiscoverDevices(const HostFs& host, const PlanInputs& inputs, const kube::Node* node,
                              const std::vector<kube::ResourceSlice>& slices) {
  if (!inputs.config->owns_node_resources()) return nullptr;
  PluginFamilies plugin_families = ReadPluginFamilies(host).value_or(PluginFamilies());
  return BuildDeviceCatalog(host, OfferInputsOnce(*inputs.config, node, slices), *inputs.inventory, plugin_families);
}

bool CanPlanSlicesOnce(const Config& config) {
  return config.owns_node_resources() && config.cores.offer_as != CoresOfferedAs::kClaims;
}

DesiredState PlanWithoutServices(const PlanInputs& inputs, std::vector<kube::ResourceSlice> slices) {
  DesiredState state = PlanDesiredState(inputs);
  std::erase_if(slices, [](const kube::ResourceSlice& slice) { return slice.driver != kDomain; });
  // Only a daemon tries whether the cluster keeps taints, so this follows what one has published.
  const bool keeps_taints = std::ranges::any_of(slices, [](const kube::ResourceSlice& slice) {
    return std::ranges::any_of(slice.devices, [](const kube::Device& device) { return !device.taints.empty(); });
  });
  if (state.devices) FitSickDevices(slices, keeps_taints, *state.devices);
  if (!inputs.config->labels_only()) state.node.desired.incomplete_sources.AddAll(OriginKind::kService);
  return state;
}

HealthSummary DiscoverHealth(const HostFs& host, const PlanInputs& inputs) {
  if (!inputs.devices) return {};
  return CheckHealthOnce(host, inputs.config->health, *inputs.devices, *inputs.inventory);
}

Result<DesiredState> PlanOnce(kube::Client& client, const kube::Node& node, const Config& config,
                              LocalInputReader& reader) {
  ClusterFacts cluster{.history = RuleHistoryOf(node, config.instance).value_or(RuleHistory())};
  ASSAY_ASSIGN(cluster.objects, ListClusterInputs(client, node.name, config));
  PlanInputs inputs = Discover(config, node.name, reader, std::move(cluster));
  if (!CanPlanSlicesOnce(config)) return PlanWithoutServices(inputs, {});
  auto listed = client.ListAll(kube::ResourceSlices().OnNode(node.name), kube::ParseResourceSlice);
  if (!listed && !listed.error().not_found()) return Failure(listed.error());
  std::vector<kube::ResourceSlice> slices = std::move(listed).value_or(std::vector<kube::ResourceSlice>());
  inputs.devices = DiscoverDevices(reader.host(), inputs, &node, slices);
  inputs.faults = std::make_shared<const DeviceFaults>(DiscoverHealth(reader.host(), inputs).faults);
  return PlanWithoutServices(inputs, std::move(slices));
}

}  // namespace assay
