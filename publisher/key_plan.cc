#include "publisher/key_plan.h"

#include <algorithm>
#include <ranges>

#include "labels/nfd/adoption.h"
#include "lib/base/names.h"
#include "lib/base/wildcard_list.h"

namespace assay {
namespace {

constexpr std::string_view kKarpenterPoolLabel = "karpenter.sh/nodepool";

std::string_view HowToRemove(KeyKind kind) {
  switch (kind) {
    case KeyKind::kLabel:
      return "add it to labels.exclude, or run kubectl label nodes --all KEY-";
    case KeyKind::kAnnotation:
      return "run kubectl annotate nodes --all KEY-";
    case KeyKind::kResource:
      return R"(run kubectl patch node NODE --subresource=status -p '{"status":{"capacity":{"KEY":null}}}')";
    case KeyKind::kTaint:
      return "run kubectl taint nodes --all KEY:EFFECT-";
  }
  return "";
}

// One run of PlanKeys.
class KeyPlanner {
 public:
  KeyPlanner(const NodeKeys& current, const OtherOwners& others, const DesiredNode& desired_node)
      : current_(current), others_(others), desired_node_(desired_node), plan_{.target = {.values = current.values}} {}

  KeyPlan Plan() && {
    for (const KeyKind kind : kKeyKinds) {
      for (const auto& [name, origin] : current_.owned.Of(kind)) PlanOwned({kind, name}, origin);
      for (const auto& [name, entry] : desired_node_.desired.Of(kind)) PlanWanted({kind, name}, entry);
    }
    RemoveFalseLabels();
    for (const auto& [reason, keys] : kept_) {
      plan_.problems.push_back(
          {reason.origin, fmt::format("{} {}: {}. To let one go, {}", DescribeKeys(keys),
                                      keys.size() == 1 ? "stays" : "stay", reason.text, HowToRemove(reason.kind))});
    }
    return std::move(plan_);
  }

 private:
  struct ReasonToKeep {
    std::string origin;
    KeyKind kind;
    std::string text;

    auto operator<=>(const ReasonToKeep&) const = default;
  };

  void PlanOwned(const NodeKey& key, const std::string& origin) {
    if (!current_.values.Find(key)) return;
    const Entries& wanted = desired_node_.desired.Of(key.kind);
    const auto replacement = wanted.find(key.name);
    if (replacement != wanted.end()) {
      // An origin that cannot answer may have been overriding the one that now asks for the key.
      const bool taken_over = replacement->second.origin == origin || origin == kAdoptedOrigin;
      if (!taken_over && IsUndecided(key, origin)) plan_.target.owned.Set(key, origin);
    } else if (ShouldKeep(key, origin)) {
      plan_.target.owned.Set(key, origin);
    } else if (!others_.nfd.Find(key)) {
      plan_.target.values.Set(key, std::nullopt);
    }
  }

  bool IsUndecided(const NodeKey& key, const std::string& origin) const {
    const auto retracted = desired_node_.desired.retracted.find(key.name);
    if (retracted != desired_node_.desired.retracted.end() && retracted->second.origin == origin) return false;
    return desired_node_.desired.IsUndecided(origin);
  }

  // A pattern stands for a mistaken `labels.include`, and so spares only what that leaves out.
  std::optional<std::string> WhySpared(const std::string& label) const {
    const StringMap& spared = desired_node_.desired.spared;
    if (spared.contains(label)) return spared.at(label);
    if (desired_node_.settings->filter.Allows(label)) return std::nullopt;
    for (const auto& [pattern, why] : spared | std::views::reverse) {
      if (MatchesWildcard(pattern, label)) return why;
    }
    return std::nullopt;
  }

  // For a key of this instance's that nothing asks for. Notes in `kept_` a reason that the admin should hear of.
  bool ShouldKeep(const NodeKey& key, const std::string& origin) {
    const bool undecided = IsUndecided(key, origin);
    if (!desired_node_.settings) return undecided;
    const KeyFilter& filter = desired_node_.settings->filter;
    const bool is_label = key.kind == KeyKind::kLabel;
    if (is_label && MatchesAnyWildcard(filter.exclude, key.name)) return false;
    if (const auto why = is_label ? WhySpared(key.name) : std::nullopt) {
      kept_[{"config", key.kind, *why}].push_back(key);
      return true;
    }
    if (origin != kAdoptedOrigin) return undecided && (!is_label || filter.Allows(key.name));

    const std::optional<std::string> fix = ChangeToProduce(key, *desired_node_.settings, desired_node_.desired);
    if (!fix) return undecided;
    // The rule that gives it may be about to be listed, or to be decided.
    const Readiness::State state = desired_node_.readiness.value_or(Readiness{Readiness::State::kReady}).state;
    if (state == Readiness::State::kWaiting || state == Readiness::State::kProbing) return true;
    kept_[{origin, key.kind,
           "published by NFD, and by nothing in assay's settings. To have it follow the machine, " + *fix}]
        .push_back(key);
    return true;
  }

  // Under assay's own prefix a value can only be assay's to decide, though an autoscaler may have guessed one.
  bool IsInOwnDomain(const NodeKey& key) const {
    return InDomain(KeyPrefix(key.name), kDomain) && !others_.instances.Find(key);
  }

  // Karpenter writes a value for each label that a NodePool or a pod names, without having seen the machine.
  bool MayBeGuessed(const NodeKey& key) const {
    return key.kind == KeyKind::kLabel && current_.values.labels.contains(kKarpenterPoolLabel) &&
           desired_node_.settings && desired_node_.settings->policy.allow_overwrite && !others_.nfd.Find(key) &&
           !others_.instances.Find(key);
  }

  // A probe's label outside assay's domain is a vendor's. Once that vendor's labeller publishes it through NFD, the two
  // would undo each other's writes.
  bool IsLeftToVendor(const NodeKey& key, const Entry& entry) const {
    return others_.nfd.Find(key) && !InDomain(KeyPrefix(key.name), kDomain) &&
           entry.origin.kind() == OriginKind::kProbe;
  }

  bool TakesOverGuess(const NodeKey& key, const Entry& entry, bool is_right) const {
    if (!MayBeGuessed(key)) return false;
    // Once the node has started, a vendor's label may be that of the vendor's own labeller.
    if (entry.origin.kind() == OriginKind::kProbe && !HasStartupTaint()) return false;
    // A right one in NFD's namespace is taken over too, so that it stays while its origin cannot answer.
    return !is_right || KeyPrefix(key.name) == kDefaultNamespace;
  }

  void PlanWanted(const NodeKey& key, const Entry& entry) {
    if (plan_.target.owned.Find(key)) return;
    const std::optional<std::string> value = current_.values.Find(key);
    if (value && IsLeftToVendor(key, entry)) return;
    const bool same = SameValue(key.kind, value, entry.value);
    const bool looks_ours = same && others_.record_lost && !others_.instances.Find(key);
    if (!value || current_.owned.Find(key) || IsInOwnDomain(key) || looks_ours || TakesOverGuess(key, entry, same)) {
      if (!same) plan_.target.values.Set(key, entry.value);
      plan_.target.owned.Set(key, entry.origin.text());
    } else if (!same) {
      plan_.problems.push_back(
          {entry.origin.text(), fmt::format("{} {} is {}, set by someone else; delete it to have {} published",
                                            KeyKindName(key.kind), key.name, Quoted(*value), Quoted(entry.value))});
    }
  }

  // For a label that this instance does not own.
  bool IsFalse(const std::string& label) const {
    const NodeKey key{KeyKind::kLabel, label};
    const LabelSettings& settings = *desired_node_.settings;
    if (IsInOwnDomain(key)) {
      return MatchesAnyWildcard(desired_node_.desired.false_labels, label) && settings.filter.Allows(label);
    }
    // Until the node is ready, a NodeFeature that gives the label may not have been listed.
    const bool ready = desired_node_.readiness && desired_node_.readiness->state == Readiness::State::kReady;
    if (!ready || !MayBeGuessed(key)) return false;
    // Under another prefix an admin may also set a rule's label by hand, but hardly on a node that is still starting.
    if (KeyPrefix(label) != kDefaultNamespace && !HasStartupTaint()) return false;
    return IsKnownToBeFalse(label, settings, desired_node_.desired);
  }

  bool HasStartupTaint() const {
    const auto is_it = [this](const auto& taint) { return taint.first.starts_with(desired_node_.startup_taint + ":"); };
    return std::ranges::any_of(current_.values.taints, is_it);
  }

  void RemoveFalseLabels() {
    if (!desired_node_.settings) return;
    std::erase_if(plan_.target.values.labels, [this](const auto& label) {
      return !plan_.target.owned.labels.contains(label.first) && IsFalse(label.first);
    });
  }

  const NodeKeys& current_;
  const OtherOwners& others_;
  const DesiredNode& desired_node_;
  KeyPlan plan_;
  std::map<ReasonToKeep, std::vector<NodeKey>> kept_;
};

}  // namespace

KeyPlan PlanKeys(const NodeKeys& current, const OtherOwners& others, const DesiredNode& desired_node) {
  return KeyPlanner(current, others, desired_node).Plan();
}

}  // namespace assay
