#pragma once

#include <map>
#include <optional>
#include <string>

#include "allocator/cores/core_report.h"
#include "allocator/cores/core_settings.h"
#include "labels/desired.h"
#include "lib/base/timestamp.h"
#include "lib/kube/api/node.h"
#include "lib/kube/api/resource_slice.h"

namespace assay::agent {

// A runtime that restarts is back well within this.
constexpr std::chrono::minutes kLongestNriGap(2);

// Of the connection to the runtime.
struct NriStatus {
  enum class State : uint8_t { kConnecting, kConnected, kDisconnected };

  State state = State::kConnecting;
  // For kDisconnected. It names no passing detail, as it goes on the Node.
  std::string reason;
  // When the connection was last made or lost.
  SteadyClock::time_point since = SteadyClock::now();

  bool connected() const { return state == State::kConnected; }
};

// The part of the AllocationStore's state that shows on the Node.
struct CoreSummary {
  // Nothing until the runtime has synchronized and the pods have been listed.
  std::optional<CoreReport> report;
  // What the node's pods count for with the scheduler. Nothing until they have been listed.
  std::optional<int> requested;
  // The cores that claims hold.
  int claimed = 0;
  // Whether this daemon has the ledger, and why it cannot write to it.
  bool ledger_open = false;
  std::optional<Error> ledger_error;

  bool operator==(const CoreSummary&) const = default;
};

struct CoreOfferInputs {
  bool enabled = true;
  // Why the machine or the settings allow no cores, whatever NRI does.
  std::optional<std::string> unavailable;
  int reservable = 0;
  NriStatus nri;
  CoreSummary summary;
  // As in CoreReport.
  std::map<std::string, CpuSet, std::less<>> devices;
  std::vector<std::string> sandboxed_handlers;
  // Nothing while it is unknown whether claims, which the settings ask for, would work.
  std::optional<CoresOfferedAs> offer_as = CoresOfferedAs::kResource;
  // The cores that are in the node's slices now.
  std::vector<kube::Device> published;
  // The highest level that the node gives, and why that is lower than its settings ask for, if it is.
  IsolationLevel isolation = IsolationLevel::kContainers;
  std::string isolation_fallback;
};

// What the Node and its slices should say of cores.
struct CoreOffer {
  // The extended resource, the report and the level of isolation.
  Desired desired;
  // For the slices.
  std::vector<kube::Device> devices;
  // The report, if the node is offering cores at this moment.
  std::optional<CoreReport> report;
  // Why the node has withdrawn its cores.
  std::optional<std::string> withdrawn;
  // When a gap in NRI that is still tolerated would end the offer.
  std::optional<SteadyClock::time_point> expires;
};

// Pure. A restarting kubelet fails the pods for which its Node lacks the resource, so the amount never falls below
// what the node's pods request, is never 0, and outlasts a short gap in NRI. The scheduler counts the resource and
// claims apart, so one way is offered only when the other is withdrawn and nothing holds cores by it.
CoreOffer MakeOffer(const CoreOfferInputs& inputs, const kube::Node& node, SteadyClock::time_point now);

}  // namespace assay::agent
