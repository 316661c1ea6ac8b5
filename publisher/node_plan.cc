#include "publisher/node_plan.h"

#include <algorithm>

#include "base/names.h"
#include "base/quantity.h"

namespace assay {
namespace {

// One of a Node's key-value sections, and how to treat it.
struct Section {
  std::string_view noun;
  Entries Desired::* wanted;
  StringMap Ownership::* owned;
  bool holds_quantities = false;
};

constexpr Section kLabels = {"label", &Desired::labels, &Ownership::labels};
constexpr Section kAnnotations = {"annotation", &Desired::annotations, &Ownership::annotations};
constexpr Section kResources = {"resource", &Desired::resources, &Ownership::resources, true};
constexpr Section kTaints = {"taint", &Desired::taints, &Ownership::taints};

class Planner {
 public:
  Planner(const kube::Node& node, const NodeGoal& goal, const Ownership& remembered)
      : goal_(goal), plan_{.target = node}, of_others_(OwnedByOtherInstances(node.annotations, goal.instance)) {
    const auto record = node.annotations.find(OwnershipKey(goal.instance));
    const auto recorded = record == node.annotations.end() ? remembered : ParseOwnership(record->second);
    record_lost_ = !recorded;
    before_ = recorded.value_or(remembered);
    if (goal.adopt_from_nfd) before_.Include(OwnedByNfd(node.annotations, goal.instance));
  }

  NodePlan Plan(WallClock::time_point now) && {
    Reconcile(kLabels, plan_.target.labels);
    Reconcile(kAnnotations, plan_.target.annotations);
    PlanResources();
    PlanTaints();
    PlanCondition(now);
    PlanRecord();
    return std::move(plan_);
  }

 private:
  // Whether an unrecorded key that already has the wanted value was most likely written by us.
  bool LooksOurs(const Section& section, const std::string& key) const {
    return (record_lost_ || InDomain(KeyPrefix(key), kDomain)) && !(of_others_.*section.owned).contains(key);
  }

  bool IsInDoubt(const Section& section, const std::string& key, const std::string& origin) const {
    if (&section == &kLabels && !goal_.label_filter.Allows(key)) return false;
    const auto retracted = goal_.desired.retracted.find(key);
    if (retracted != goal_.desired.retracted.end() && retracted->second.origin == origin) return false;
    return goal_.desired.IsUndecided(origin);
  }

  void Reconcile(const Section& section, StringMap& values) {
    const Entries& wanted = goal_.desired.*section.wanted;
    const StringMap& before = before_.*section.owned;
    StringMap& after = plan_.owned.*section.owned;
    for (const auto& [key, origin] : before) {
      const auto replacement = wanted.find(key);
      // An origin that cannot answer may have been overriding the one that now asks for the key.
      const bool taken_over =
          replacement != wanted.end() && (replacement->second.origin == origin || origin == kAdoptedOrigin);
      if (IsInDoubt(section, key, origin) && !taken_over && values.contains(key)) {
        after[key] = origin;
      } else if (replacement == wanted.end()) {
        values.erase(key);
      }
    }
    for (const auto& [key, entry] : wanted) {
      if (after.contains(key)) continue;
      const auto [current, added] = values.emplace(key, entry.value);
      const bool same =
          section.holds_quantities ? SameQuantity(current->second, entry.value) : current->second == entry.value;
      if (added || before.contains(key) || (same && LooksOurs(section, key))) {
        if (!same) current->second = entry.value;
        after[key] = entry.origin;
      } else if (!same) {
        plan_.conflicts.push_back(
            {entry.origin, fmt::format("{} {} is {}, set by someone else; delete it to have {} published", section.noun,
                                       key, Quoted(current->second), Quoted(entry.value))});
      }
    }
  }

  void PlanResources() {
    kube::Node& node = plan_.target;
    Reconcile(kResources, node.capacity);
    // The kubelet would copy them, but only at its next status update.
    for (const auto& [name, origin] : before_.resources) {
      if (!node.capacity.contains(name)) node.allocatable.erase(name);
    }
    for (const auto& [name, origin] : plan_.owned.resources) {
      if (!SameQuantity(node.allocatable[name], node.capacity[name])) node.allocatable[name] = node.capacity[name];
    }
  }

  void PlanTaints() {
    std::vector<kube::Taint>& taints = plan_.target.taints;
    if (goal_.readiness && goal_.readiness->state == Readiness::State::kReady) {
      std::erase_if(taints, [this](const kube::Taint& taint) { return taint.key == goal_.startup_taint; });
    }
    StringMap values;
    for (const kube::Taint& taint : taints) values[taint.identity()] = taint.value;
    Reconcile(kTaints, values);
    std::erase_if(taints, [&values](const kube::Taint& taint) { return !values.contains(taint.identity()); });
    for (const auto& [identity, value] : values) {
      const auto existing = std::ranges::find(taints, identity, &kube::Taint::identity);
      const size_t colon = identity.rfind(':');
      if (existing == taints.end()) {
        taints.push_back({identity.substr(0, colon), value, identity.substr(colon + 1), ""});
      } else {
        existing->value = value;
      }
    }
  }

  void PlanCondition(WallClock::time_point now) {
    std::vector<kube::Condition>& conditions = plan_.target.conditions;
    const std::string type = ConditionType(goal_.instance);
    auto condition = std::ranges::find(conditions, type, &kube::Condition::type);
    if (!goal_.readiness) {
      if (condition != conditions.end()) conditions.erase(condition);
      return;
    }
    if (condition == conditions.end()) condition = conditions.insert(condition, {.type = type});
    const Readiness::State state = goal_.readiness->state;
    if (state == Readiness::State::kWaiting && condition->status == "True") return;
    const std::string status = state == Readiness::State::kReady ? "True" : "False";
    if (condition->status != status) condition->last_transition = FormatTimestamp(now);
    condition->status = status;
    condition->reason = state == Readiness::State::kFailing ? "ProbeFailed" : "Waiting";
    if (state == Readiness::State::kReady) condition->reason = "DiscoveryComplete";
    // Printable, since the server would respell bytes that are not UTF-8 and so make every pass write.
    condition->message = goal_.readiness->message;
    std::ranges::replace_if(condition->message, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  }

  void PlanRecord() {
    StringMap& annotations = plan_.target.annotations;
    // With its lists gone, the prune that NFD's chart runs on uninstall finds nothing to remove.
    if (goal_.adopt_from_nfd) {
      for (const std::string& key : NfdOwnershipKeys(goal_.instance)) annotations.erase(key);
    }
    if (plan_.owned == Ownership()) {
      annotations.erase(OwnershipKey(goal_.instance));
    } else {
      annotations[OwnershipKey(goal_.instance)] = FormatOwnership(plan_.owned);
    }
  }

  const NodeGoal& goal_;
  NodePlan plan_;
  Ownership of_others_;
  Ownership before_;
  bool record_lost_ = false;
};

}  // namespace

NodePlan PlanNode(const kube::Node& node, const NodeGoal& goal, const Ownership& remembered,
                  WallClock::time_point now) {
  return Planner(node, goal, remembered).Plan(now);
}

}  // namespace assay
