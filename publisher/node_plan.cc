#include "publisher/node_plan.h"

#include <algorithm>

#include "publisher/annotation_budget.h"
#include "publisher/health_report.h"

namespace assay {
namespace {

// Keeps the order of the taints that stay, and when they were added.
void SetTaints(const StringMap& values, std::vector<kube::Taint>& taints) {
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

// One run of PlanNode.
class NodePlanner {
 public:
  NodePlanner(const kube::Node& node, const DesiredNode& desired_node)
      : node_(node), desired_node_(desired_node), plan_{.target = node} {}

  NodePlan Plan(const Ownership& remembered, const RefusedWrites& refusals, WallClock::time_point now) && {
    ReadOwners(remembered);
    KeyPlan keys = PlanKeys(current_, others_, desired_node_);
    target_ = std::move(keys.target);
    target_.owned.setting_vars = desired_node_.desired.setting_vars;
    for (const std::string& key : adopted_records_) target_.values.annotations.erase(key);
    RemoveStartupTaint();
    plan_.refused = FitAnnotations(stored_, OwnershipKey(desired_node_.instance), target_);
    ChooseWrites(refusals);
    std::ranges::copy(desired_node_.refused_elsewhere, std::back_inserter(plan_.refused));
    plan_.problems = plan_.refused;
    std::ranges::move(keys.problems, std::back_inserter(plan_.problems));

    ApplyKeys();
    PlanReadyCondition(desired_node_, plan_.refused, now, plan_.target.status.conditions);
    PlanProblemRecord();
    return std::move(plan_);
  }

 private:
  void ReadOwners(const Ownership& remembered) {
    stored_.values = KeyValuesOf(node_);
    StringMap& annotations = stored_.values.annotations;
    const auto record = annotations.extract(OwnershipKey(desired_node_.instance));
    annotations.erase(ProblemsKey(desired_node_.instance));
    const auto recorded = record ? ParseOwnership(record.mapped()) : remembered;
    stored_.owned = recorded.value_or(remembered);
    current_ = stored_;
    if (desired_node_.adopt_from_nfd) Adopt(*desired_node_.adopt_from_nfd);

    StringMap of_others = annotations;
    for (const std::string& key : adopted_records_) of_others.erase(key);
    others_ = {OwnedByOtherInstances(of_others, desired_node_.instance), OwnedByAnyNfd(of_others), !recorded};
    RespellBareKeys(stored_.values, others_.nfd);
  }

  void Adopt(const std::string& nfd_instance) {
    const StringMap& annotations = stored_.values.annotations;
    // With its lists gone, the prune that NFD's chart runs on uninstall finds nothing to remove.
    adopted_records_ = NfdOwnershipKeys(annotations, nfd_instance);
    // An instance of assay that is named after NFD's holds what that one had.
    const auto record = annotations.find(OwnershipKey(nfd_instance));
    if (desired_node_.instance.empty() && record != annotations.end()) {
      current_.owned.Merge(ParseOwnership(record->second).value_or(Ownership()));
      adopted_records_.insert({record->first, ProblemsKey(nfd_instance)});
      std::erase_if(plan_.target.status.conditions,
                    [&](const kube::Condition& it) { return it.type == ConditionType(nfd_instance); });
    }
    Ownership of_nfd = OwnedByNfd(annotations, nfd_instance);
    // Otherwise such a key is someone else's.
    if (desired_node_.settings && !desired_node_.settings->policy.auto_prefix) RespellBareKeys(stored_.values, of_nfd);
    current_.owned.Merge(std::move(of_nfd));
  }

  void RemoveStartupTaint() {
    if (!desired_node_.readiness || desired_node_.readiness->state != Readiness::State::kReady) return;
    for (const kube::Taint& taint : node_.spec.taints) {
      if (taint.key == desired_node_.startup_taint && !target_.owned.taints.contains(taint.identity())) {
        target_.values.taints.erase(taint.identity());
      }
    }
  }

  // The kubelet would copy capacity to allocatable, but only at its next status update.
  bool HasStaleAllocatable(const NodeKey& key) const {
    if (key.kind != KeyKind::kResource || (!current_.owned.Find(key) && !target_.owned.Find(key))) return false;
    const auto allocatable = node_.status.allocatable.find(key.name);
    const auto value =
        allocatable == node_.status.allocatable.end() ? std::nullopt : std::optional(allocatable->second);
    return !SameValue(key.kind, value, target_.values.Find(key));
  }

  std::vector<KeyWrite> WantedWrites() const {
    std::vector<KeyWrite> writes;
    for (const KeyKind kind : kKeyKinds) {
      std::set<std::string_view> names;
      for (const KeyMaps* maps : {&current_.values, &current_.owned, &target_.values}) {
        for (const auto& [name, text] : maps->Of(kind)) names.insert(name);
      }
      for (const std::string_view name : names) {
        const NodeKey key{kind, std::string(name)};
        const std::optional<std::string> value = target_.values.Find(key);
        if (value == current_.values.Find(key) && !HasStaleAllocatable(key)) continue;
        writes.push_back({key, value, target_.owned.Find(key).value_or(current_.owned.Find(key).value_or("node"))});
      }
    }
    return writes;
  }

  void ChooseWrites(const RefusedWrites& refusals) {
    struct Refused {
      std::vector<NodeKey> keys;
      std::string first_message;
    };
    std::map<std::string, Refused> by_origin;
    for (KeyWrite& write : WantedWrites()) {
      const auto refusal = refusals.find(write.key);
      if (refusal == refusals.end() || refusal->second.value != write.value) {
        plan_.writes.push_back(std::move(write));
        continue;
      }
      target_.CopyKey(write.key, current_);
      by_origin.try_emplace(write.origin, Refused{{}, refusal->second.message}).first->second.keys.push_back(write.key);
    }
    for (const auto& [origin, refused] : by_origin) {
      plan_.refused.push_back({origin, fmt::format("the API server refuses the change to {}: {}",
                                                   DescribeKeys(refused.keys), refused.first_message)});
    }
  }

  void ApplyKeys() {
    kube::Node& node = plan_.target;
    node.labels = std::move(target_.values.labels);
    node.annotations = std::move(target_.values.annotations);
    node.status.capacity = std::move(target_.values.resources);
    SetTaints(target_.values.taints, node.spec.taints);
    for (const KeyWrite& write : plan_.writes) {
      if (write.key.kind != KeyKind::kResource) continue;
      if (write.value) {
        node.status.allocatable[write.key.name] = *write.value;
      } else {
        node.status.allocatable.erase(write.key.name);
      }
    }
    plan_.owned = std::move(target_.owned);
    if (plan_.owned != Ownership())
      node.annotations[OwnershipKey(desired_node_.instance)] = FormatOwnership(plan_.owned);
  }

  // Refusals come first, since the record may have no room for all.
  std::vector<Problem> StandingProblems() const {
    std::vector<Problem> rest(plan_.problems.begin() + std::ssize(plan_.refused), plan_.problems.end());
    rest.insert(rest.end(), desired_node_.desired.problems.begin(), desired_node_.desired.problems.end());
    std::vector<Problem> problems = plan_.refused;
    std::ranges::move(InterleaveByOrigin(std::move(rest)), std::back_inserter(problems));
    return problems;
  }

  void PlanProblemRecord() {
    const std::string key = ProblemsKey(desired_node_.instance);
    StringMap& annotations = plan_.target.annotations;
    const size_t room = kMaxAnnotationBytes - std::min(kMaxAnnotationBytes, AnnotationBytes(annotations) + key.size());
    const std::string record = FormatProblemRecord(StandingProblems(), std::min(room, kMaxProblemRecordBytes));
    const auto stored = node_.annotations.find(key);
    if (stored != node_.annotations.end()) annotations.insert(*stored);
    if (record == kube::ValueOf(node_.annotations, key)) return;

    plan_.problems_unwritten = !desired_node_.write_for_problems && plan_.target == node_;
    if (plan_.problems_unwritten) return;
    annotations.erase(key);
    if (!record.empty()) annotations[key] = record;
  }

  const kube::Node& node_;
  const DesiredNode& desired_node_;
  NodePlan plan_;
  // Without the instance's own two annotations: as recorded, with what is being adopted, and as planned.
  NodeKeys stored_;
  NodeKeys current_;
  NodeKeys target_;
  OtherOwners others_;
  // The annotations in which earlier owners list what is being adopted.
  StringSet adopted_records_;
};

}  // namespace

NodePlan PlanNode(const kube::Node& node, const DesiredNode& desired_node, const Ownership& remembered,
                  WallClock::time_point now, const RefusedWrites& refusals) {
  return NodePlanner(node, desired_node).Plan(remembered, refusals, now);
}

}  // namespace assay
