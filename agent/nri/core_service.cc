#include "agent/nri/core_service.h"

namespace assay::agent {
namespace {

// Why cores cannot be offered as claims, as far as is known.
Status CheckCoreClaims(const NodeView& view, bool driver_failing) {
  if (view.slices.consumable_capacity == FeatureGate::kDisabled) {
    return Invalid("the cluster lacks the feature gate DRAConsumableCapacity");
  }
  if (!view.config.publish_slices) return Invalid("slices.publish is false");
  if (driver_failing) return Unavailable("the kubelet cannot reach the DRA driver");
  return CheckCdi(view.inventory);
}

// Nothing while the answer is unknown.
std::optional<CoresOfferedAs> ChooseOfferForm(const NodeView& view, bool driver_failing, Desired& desired) {
  const CoreSettings& cores = view.config.cores;
  if (!cores.enabled || cores.offer_as == CoresOfferedAs::kResource) return CoresOfferedAs::kResource;
  if (const Status possible = CheckCoreClaims(view, driver_failing); !possible) {
    desired.problems.push_back({"cores", fmt::format("cores.offerAs is claims, but {}; offering {} instead",
                                                     possible.error().message, kReservedCoresResource)});
    return CoresOfferedAs::kResource;
  }
  if (view.slices.consumable_capacity == FeatureGate::kUnknown || !view.devices) return std::nullopt;
  return CoresOfferedAs::kClaims;
}

std::optional<std::string> CriSocketOf(const NodeView& view) {
  const Probed<Runtime>& runtime = view.inventory.runtimes;
  if (runtime.value) return runtime.value->socket;
  if (runtime.pending() && view.config.runtimes.socket.empty()) return std::nullopt;
  return view.config.runtimes.socket;
}

}  // namespace

CoreService::CoreService(const ServiceContext& context, bool isolate_cores)
    : context_(context),
      enforcer_(context.host, context.registry,
                {.need_pods = [this] { pods_.Start(); },
                 .on_unknown_pod = [this] { pods_.FetchMissing(); },
                 .on_change = [this] { context_.changed.Raise(); },
                 .record = [this](kube::Event event) { context_.events.Record(std::move(event)); }},
                {}, {.may_change_host = isolate_cores}),
      pods_(context.client, context.node_name, enforcer_.store(), enforcer_.latch_events()) {}

void CoreService::SetDriverFailing(bool failing) {
  if (failing != driver_failing_) context_.changed.Raise();
  driver_failing_ = failing;
}

// Without a state directory nobody has its lock, and most nodes without NRI or devices never need one.
Status CoreService::CheckSoleDaemon() {
  if (!context_.host.Exists(kStateDirectory)) return {};
  Status opened = store().Open();
  return opened || opened.error().kind == Error::Kind::kConflict ? opened : Status();
}

void CoreService::Update(const NodeView& view, DesiredState& state) {
  deadline_.reset();
  const Status sole = CheckSoleDaemon();
  standing_by_ = !sole;
  if (standing_by_) {
    enforcer_.Disconnect();
    state.node.desired.problems.push_back({"ledger", sole.error().message});
    deadline_ = After(std::chrono::seconds(1));
    return;
  }
  // Nothing is published meanwhile, and the enforcer goes on with the last topology.
  if (view.inventory.topology.pending()) return;
  if (view.provisional_cores && !IsDue(node_timeout_)) {
    deadline_ = node_timeout_;
    return;
  }
  CoreOffer offer = enforcer_.Update({.cores = view.config.cores,
                                      .provisional = view.provisional_cores,
                                      .nri = view.config.nri,
                                      .kubelet_directory = view.config.kubelet_directory,
                                      .cri_socket = CriSocketOf(view),
                                      .inventory = view.inventory,
                                      .node = view.node,
                                      .offer_as = ChooseOfferForm(view, driver_failing_, state.node.desired),
                                      .published = CoreDevicesIn(view.slices.own),
                                      .devices = view.devices,
                                      .other_slices = view.slices.others});
  if (state.devices) std::ranges::move(offer.devices, std::back_inserter(*state.devices));
  deadline_ = offer.expires;
  std::erase_if(offer.desired.labels,
                [&](const auto& label) { return !view.config.labels.filter.Allows(label.first); });
  state.node.desired.Merge(std::move(offer.desired));
}

}  // namespace assay::agent
