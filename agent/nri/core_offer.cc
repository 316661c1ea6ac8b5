#include "agent/nri/core_offer.h"

#include <algorithm>

#include "allocator/cores/pod_request.h"
#include "labels/devices/attributes.h"
#include "lib/base/quantity.h"

namespace assay::agent {
namespace {

// One for each NUMA node, of its isolated cores or of its others.
void AddCoreDevices(const CoreMap& map, bool isolated, std::vector<kube::Device>& devices) {
  std::map<int, std::pair<int, int>> cores_and_threads;
  for (size_t i = 0; i < map.groups.size(); ++i) {
    if (map.groups[i].numa_node == kNoNumaNode || map.reservable[i] == 0 || map.groups[i].isolated != isolated)
      continue;
    auto& [cores, threads] = cores_and_threads[map.groups[i].numa_node];
    cores += map.reservable[i];
    threads = std::max(threads, map.groups[i].threads);
  }
  for (const auto& [node, counts] : cores_and_threads) {
    devices.push_back({.name = fmt::format("{}{}{}", kCoresDevicePrefix, node, isolated ? kIsolatedCoresSuffix : ""),
                       .attributes = {{"kind", std::string("cores")},
                                      {"isolated", isolated},
                                      {"threadsPerCore", int64_t{counts.second}}},
                       .capacities = {{std::string(kCoresCapacity), std::to_string(counts.first)}},
                       .shared = true});
    SetNumaNode(node, devices.back());
  }
}

// The scheduler takes the first device that fits.
std::vector<kube::Device> CoreDevices(const CoreMap& map) {
  std::vector<kube::Device> devices;
  AddCoreDevices(map, map.prefer_isolated, devices);
  AddCoreDevices(map, !map.prefer_isolated, devices);
  return devices;
}

std::optional<int64_t> PublishedAmount(const kube::Node& node) {
  const auto published = node.status.capacity.find(kReservedCoresResource);
  if (published == node.status.capacity.end()) return std::nullopt;
  return ParseWholeQuantity(published->second).value_or(0);
}

// A kubelet that restarts rejects pods that ask for more than is offered. `published` is absent if nothing is offered
// yet.
int64_t RaisedForBoundPods(int64_t amount, std::optional<int64_t> requested, std::optional<int64_t> published) {
  // Pods that were bound here without the scheduler are no reason to begin offering.
  if (!published && amount == 0) return 0;
  return std::max(amount, requested.value_or(published.value_or(0)));
}

void AddIsolation(const CoreOfferInputs& inputs, const std::string& origin, CoreOffer& offer) {
  offer.desired.labels[std::string(kIsolationLabel)] = {std::string(NameOf(inputs.isolation)), origin};
  if (inputs.isolation_fallback.empty()) return;
  offer.desired.annotations[std::string(kIsolationFallbackAnnotation)] = {inputs.isolation_fallback, origin};
}

}  // namespace

CoreOffer MakeOffer(const CoreOfferInputs& inputs, const kube::Node& node, SteadyClock::time_point now) {
  const std::string origin = "service/cores";
  const std::optional<int64_t> published = PublishedAmount(node);
  const bool was_offered = published.has_value();
  const auto& report = inputs.summary.report;
  const bool disconnected = inputs.nri.state == NriStatus::State::kDisconnected;
  const bool short_gap =
      (was_offered || !inputs.published.empty()) && disconnected && now < inputs.nri.since + kLongestNriGap;

  CoreOffer offer;
  int64_t amount = 0;
  if (inputs.unavailable || (disconnected && !short_gap)) {
    offer.withdrawn = inputs.unavailable.value_or(inputs.nri.reason);
    const std::string text = FormatCoreReport({.unavailable = offer.withdrawn});
    if (inputs.enabled) offer.desired.annotations[std::string(kCoresAnnotation)] = {text, origin};
  } else if (inputs.nri.connected() && report && !report->unavailable && inputs.offer_as) {
    offer.report = report;
    offer.report->devices = inputs.devices;
    offer.report->sandboxed_handlers = inputs.sandboxed_handlers;
    offer.desired.annotations[std::string(kCoresAnnotation)] = {FormatCoreReport(*offer.report), origin};
    const bool as_claims = inputs.offer_as == CoresOfferedAs::kClaims;
    if (!as_claims && inputs.published.empty() && inputs.summary.claimed == 0) amount = inputs.reservable;
    if (as_claims && !was_offered) offer.devices = CoreDevices(report->map);
  } else {
    if (inputs.offer_as != CoresOfferedAs::kResource) offer.devices = inputs.published;
    offer.desired.incomplete_sources.Add(origin);
    // No more than before, unless the kubelet has zeroed it.
    if (was_offered) amount = *published > 0 ? *published : inputs.reservable;
    if (short_gap) offer.expires = inputs.nri.since + kLongestNriGap;
  }

  // The label outlasts the offer, since a restarting kubelet fails the pods that select a label which is gone.
  if (offer.report || (inputs.enabled && node.labels.contains(kIsolationLabel))) AddIsolation(inputs, origin, offer);

  amount = RaisedForBoundPods(amount, inputs.summary.requested, published);
  if (amount > 0) offer.desired.resources[std::string(kReservedCoresResource)] = {std::to_string(amount), origin};
  return offer;
}

}  // namespace assay::agent
