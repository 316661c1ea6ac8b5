#include "agent/nri/core_metrics.h"

namespace assay::agent {
namespace {

// In the order of Alignment.
constexpr std::array kAlignments = {"none", "numa", "cache"};

const char* ClassName(bool required) { return required ? "required" : "best_effort"; }

}  // namespace

void InitCoreMetrics(metrics::Registry& registry) {
  // A counter that begins at 1 shows no increase.
  for (const bool required : {true, false}) {
    for (const char* alignment : kAlignments) {
      registry.Add(kCoreGrants, {{"class", ClassName(required)}, {"alignment", alignment}}, 0);
    }
    registry.Add(kLateGrants, {{"class", ClassName(required)}}, 0);
    registry.Add(kCoreDenials, {{"class", ClassName(required)}}, 0);
  }
  registry.Add(kCoreRevocations, {}, 0);
  registry.Add(kCpusetDrift, {}, 0);
  registry.Set(kUnisolatedContainers, {}, 0);
}

void RecordCoreOffer(const CoreOffer& offer, int claimed, metrics::Registry& registry) {
  if (!offer.report && !offer.withdrawn) return;
  registry.Set(kCoresOffered, {}, offer.report ? 1 : 0);
  metrics::Samples free;
  metrics::Samples held;
  if (offer.report) {
    const std::vector<CoreGroup>& groups = offer.report->map.groups;
    for (size_t i = 0; i < groups.size(); ++i) {
      free[{{"numa_node", std::to_string(groups[i].numa_node)}, {"cache", std::to_string(groups[i].cache)}}] +=
          offer.report->free[i];
    }
    double& required = held[{{"class", ClassName(true)}}];
    double& best_effort = held[{{"class", ClassName(false)}}];
    required = claimed;
    for (const auto& [uid, allocation] : offer.report->pods) {
      required += Total(allocation.required);
      best_effort += Total(allocation.best_effort);
    }
  }
  registry.SetAll(kFreeCores, free);
  registry.SetAll(kHeldCores, held);
}

void CountCoreEvent(const CoreEvent& event, metrics::Registry& registry) {
  using Kind = CoreEvent::Kind;
  const Kind kind = event.kind;
  if (kind == Kind::kGranted || kind == Kind::kGrantedLate) {
    registry.Add(kCoreGrants, {{"class", ClassName(event.required)},
                               {"alignment", kAlignments.at(static_cast<size_t>(event.alignment))}});
  }
  if (kind == Kind::kGrantedLate) registry.Add(kLateGrants, {{"class", ClassName(event.required)}});
  if (kind == Kind::kFallback || kind == Kind::kRefused) {
    registry.Add(kCoreDenials, {{"class", ClassName(kind == Kind::kRefused)}});
  }
  if (kind == Kind::kRevoked) registry.Add(kCoreRevocations);
  if (kind == Kind::kDrift) registry.Add(kCpusetDrift);
}

}  // namespace assay::agent
