#include "extender/core/filters.h"

#include <algorithm>
#include <array>

#include "allocator/cores/pod_plan.h"
#include "names/keys.h"

namespace assay::extender {
namespace {

using FilterResult = std::optional<FilterFailure>;

// RuntimeClassExists: a pod's RuntimeClass must be known before its handler can be checked.

bool HasRuntimeClass(const CycleState& state) { return !state.pod.runtime_class.empty(); }

FilterResult FilterRuntimeClassExists(const CycleState& state, const NodeProfile& /*node*/) {
  if (state.handler) return std::nullopt;
  return FilterFailure(kWaiting,
                       "node(s) could not be checked, as there is no RuntimeClass " + state.pod.runtime_class);
}

// RuntimeHandler: the handler of the pod's RuntimeClass must be ready on the node.

constexpr std::string_view kCheckDaemonAdvice = "see that assayd runs there, with assay doctor";
constexpr FailureReason kHandlerUnknown = {"handler_unknown", kCheckDaemonAdvice};
constexpr FailureReason kHandlerMissing = {"handler_missing",
                                           "install the handler; assay runtimes on the node says what it lacks"};

bool HasHandler(const CycleState& state) { return state.handler && !state.handler->empty(); }

FilterResult FilterRuntimeHandler(const CycleState& state, const NodeProfile& node) {
  const std::string& handler = *state.handler;
  if (node.Label(std::string(kHandlerLabelPrefix) + handler) == "true") return std::nullopt;
  const bool reports_handlers = std::ranges::any_of(node.labels, [](const auto& label) {
    return label.first.starts_with(kHandlerLabelPrefix) && label.second == "true";
  });
  if (reports_handlers) return FilterFailure(kHandlerMissing, "node(s) had no ready runtime handler " + handler);
  if (state.handler_is_usual) return std::nullopt;
  return FilterFailure(kHandlerUnknown, "node(s) had not reported the runtime handler " + handler);
}

// ReservedCores: the pod's required cores must fit on the node when it is vacant. NodeFilter then checks that they
// fit beside the node's pods.

constexpr FailureReason kNoReport = {"no_report", kCheckDaemonAdvice};
constexpr FailureReason kUnreadableReport = {"unreadable_report", "run the same release of assay everywhere"};
constexpr FailureReason kCoresUnavailable = {"cores_unavailable", "fix that on the node"};
constexpr FailureReason kSandboxedHandler = {"sandboxed",
                                             "use a RuntimeClass that is not a sandbox, or require no cores"};
constexpr FailureReason kMalformedRequest = {"malformed", "correct the annotation"};
constexpr FailureReason kNamespaceNotAllowed = {"namespace", "add the namespace to cores.namespaces"};
constexpr FailureReason kIsolationNotOffered = {
    "isolation",
    "add the namespace to cores.isolatedNamespaces, and see the Node's assay.node/cores-isolation-fallback"};
constexpr FailureReason kCpuRequestTooLow = {"cpu_request", "raise the container's cpu request"};
constexpr FailureReason kTooLarge = {"too_large", "ask for less, or add larger nodes"};
constexpr FailureReason kNoRoom = {"no_room", "wait for pods with cores to end, or add nodes", true};

const FailureReason& FailureReasonOf(PlacementError::Reason reason) {
  switch (reason) {
    case PlacementError::Reason::kMalformed:
      return kMalformedRequest;
    case PlacementError::Reason::kUnavailable:
      return kCoresUnavailable;
    case PlacementError::Reason::kNamespace:
      return kNamespaceNotAllowed;
    case PlacementError::Reason::kIsolation:
      return kIsolationNotOffered;
    case PlacementError::Reason::kCpuRequest:
      return kCpuRequestTooLow;
    case PlacementError::Reason::kTooLarge:
    case PlacementError::Reason::kNoRoom:
      break;
  }
  return kTooLarge;
}

bool RequiresCores(const CycleState& state) { return state.pod.requires_cores(); }

FilterResult FilterReservedCores(const CycleState& state, const NodeProfile& node) {
  if (node.report_state == NodeProfile::ReportState::kMissing) {
    return FilterFailure(kNoReport, "node(s) had not reported any cores to reserve");
  }
  if (node.report_state == NodeProfile::ReportState::kUnreadable) {
    return FilterFailure(kUnreadableReport, "node(s) had a report of cores that is corrupt or from a later assay");
  }
  if (std::ranges::count(node.vacant.sandboxed_handlers, state.handler.value_or("")) > 0) {
    return FilterFailure(kSandboxedHandler, "node(s) would run the pod in a sandbox that ignores cpusets");
  }
  const PodProfile& pod = *state.pod.profile;
  const auto plan = PlanPod(node.vacant, pod.in_namespace, pod.request);
  if (plan) return std::nullopt;
  return FilterFailure(FailureReasonOf(plan.error().reason), Describe(plan.error(), node.vacant, pod.request));
}

struct FilterPlugin {
  // Whether the pod asks for what the filter checks.
  bool (*applies)(const CycleState&);
  FilterResult (*filter)(const CycleState&, const NodeProfile&);
  // A NodeProfile keeps the labels that begin with one of these.
  std::array<std::string_view, 3> label_prefixes;
};

// In the order in which they run.
constexpr auto kFilterPlugins = std::to_array<FilterPlugin>({
    {HasRuntimeClass, FilterRuntimeClassExists},
    {HasHandler, FilterRuntimeHandler, {kHandlerLabelPrefix}},
    {RequiresCores, FilterReservedCores},
});

}  // namespace

FilterFailure::FilterFailure(const FailureReason& reason, std::string_view message) : reason_(&reason) {
  constexpr size_t kMaxBytes = 300;
  message_ = Printable(Truncate(message, kMaxBytes));
  std::ranges::replace(message_, '%', '?');
}

bool AnyFilterApplies(const CycleState& state) {
  return std::ranges::any_of(kFilterPlugins, [&](const FilterPlugin& plugin) { return plugin.applies(state); });
}

bool AnyFilterReadsLabel(std::string_view key) {
  for (const FilterPlugin& plugin : kFilterPlugins) {
    for (const std::string_view prefix : plugin.label_prefixes) {
      if (!prefix.empty() && key.starts_with(prefix)) return true;
    }
  }
  return false;
}

FilterResult RunFilters(const CycleState& state, const NodeProfile& node) {
  for (const FilterPlugin& plugin : kFilterPlugins) {
    if (!plugin.applies(state)) continue;
    if (!state.cache_synced) {
      return FilterFailure(kWaiting, "node(s) could not be checked, as assay-extender is still reading the cluster");
    }
    if (FilterResult failure = plugin.filter(state, node)) return failure;
  }
  return std::nullopt;
}

FilterFailure NoRoomFailure(const PodRequest& request) {
  std::vector<std::string> requests;
  for (const ContainerRequest* container : request.Select(true)) {
    requests.push_back(fmt::format("{} for container {}", Describe(container->core_request), container->name));
  }
  return {kNoRoom, "node(s) had too few free cores to reserve " + Join(requests, " and ")};
}

}  // namespace assay::extender
