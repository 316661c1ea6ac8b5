#include "cli/migrate/comparison.h"

#include <algorithm>
#include <array>

#include "agent/inventory/replay.h"
#include "cli/fleet/nfd_objects.h"
#include "cli/migrate/worker_reports.h"
#include "labels/nfd/adoption.h"
#include "lib/base/names.h"
#include "publisher/node_plan.h"

namespace assay::cli::migrate {
namespace {

bool IsFromRuleOrObject(const Origin& origin) {
  using enum OriginKind;
  return origin.kind() == kRule || origin.kind() == kCustomRule || origin.kind() == kNodeFeature;
}

// For a key that is adopted, and that nothing gives.
std::string WhyFrozen(const NodeKey& key, const Config& config, const Desired& desired) {
  if (const auto change = ChangeToProduce(key, config.labels, desired)) {
    return "nothing in the values gives it; " + *change;
  }
  for (const Problem& problem : desired.problems) {
    if (IsFromRuleOrObject(problem.origin) && desired.IsUndecided(problem.origin)) {
      return fmt::format("it may come from {}, which cannot run", problem.origin);
    }
  }
  return "the values keep assay from deciding it";
}

std::string WhyLost(const NodeKey& key, const Desired& desired) {
  return desired.unmatched.contains(key) ? "the rule or kernel option that gives it does not match"
                                         : "the features that NFD reports do not give it";
}

// What one node has from NFD, and what it would have from assay.
struct NodeOutcome {
  const kube::Node& node;
  const Config& config;
  const Desired& desired;
  KeyMaps before;
  KeyMaps after;
  Ownership owned;
  // Set if what no origin gives, or gives otherwise, may still come from something that cannot be seen from here.
  std::optional<std::string> unknown_reason;
};

// One run of CompareFleet.
class FleetComparer {
 public:
  FleetComparer(kube::Client& client, const NfdSettings& settings, const Survey& survey, const Daemons& daemons)
      : client_(client), settings_(settings), survey_(survey), daemons_(daemons), reports_(NeedsOfAllNodes()) {}

  Result<Comparison> Run() && {
    const auto take = [this](const Value& object) { return TakeIfFromWorker(object, false); };
    ASSAY_ASSIGN(const FleetNfdObjects objects, FleetNfdObjects::List(client_, {}, take));
    ASSAY_TRY(ListIfServed(client_, NfdCollection(kOpenShiftNfdGroup, "nodefeatures"),
                           [this](const Value& object) { TakeIfFromWorker(object, true); }));
    StringSet seen;
    const auto compare = [&](const Value& object) {
      if (seen.insert(kube::KeyOf(object)).second) CompareNode(kube::ParseNode(object), objects);
    };
    ASSAY_TRY(client_.ListRestarting(kube::Nodes(), [] {}, compare));
    result_.problems = problems_.Take();
    return std::move(result_);
  }

 private:
  // Everything but the virtual interfaces, which differ on every node, unless a rule asks for those too.
  NfdNeeds NeedsOfAllNodes() const {
    NfdNeeds needs;
    for (const NfdSource& source : NfdSources()) {
      for (const std::string& feature : source.FeatureNames()) {
        if (feature != "network.virtual") needs.Add(feature);
      }
    }
    ClusterInputs cluster;
    for (const auto& [name, object] : survey_.rule_objects) cluster.rules.push_back(object.rules);
    needs.Merge(NeedsOf(daemons_.config.common.labels, {}, cluster));
    for (const Pool& pool : daemons_.config.pools) needs.Merge(NeedsOf(daemons_.config.ForPool(&pool).labels, {}, {}));
    return needs;
  }

  bool TakeIfFromWorker(const Value& object, bool in_openshift_group) {
    NodeFeature read = ReadNodeFeature(Field(object, "NodeFeature"));
    if (!read.from_nfd_worker) {
      Comparison::ForeignObjects& foreign = result_.foreign_objects[read.namespace_name];
      foreign.names.insert(read.name);
      foreign.in_openshift_group = foreign.in_openshift_group || in_openshift_group;
      return false;
    }
    const auto is_its_worker = [&read](const WorkerConfig& worker) {
      return worker.component->workload.in_namespace == read.namespace_name;
    };
    if (std::ranges::none_of(settings_.workers, is_its_worker)) return true;
    const kube::ObjectMeta metadata = kube::ParseObjectMeta(object);
    const bool outlasts_nfd = metadata.owner_references.empty() || metadata.FindOwner("Node") != nullptr;
    if (outlasts_nfd && !in_openshift_group) result_.namespaces_with_leftovers.insert(read.namespace_name);
    reports_.Put(read.node, std::move(read.features));
    return true;
  }

  const Config& ConfigFor(const kube::Node& node) {
    const Pool* pool = daemons_.config.PoolOf(node.labels);
    if (!configs_.contains(pool)) configs_.emplace(pool, daemons_.config.ForPool(pool));
    return configs_.at(pool);
  }

  // As they will be once the chart has made the CRDs, and OpenShift's rules are copied.
  ClusterInputs ObjectsFor(const kube::Node& node, const Config& config, const FleetNfdObjects& objects) const {
    ClusterInputs inputs = objects.For(node.name, config);
    inputs.rule_listing = Listing::kComplete;
    inputs.node_feature_listing = Listing::kComplete;
    for (const auto& [name, object] : survey_.rule_objects) {
      if (object.must_be_copied && config.nfd.rules) inputs.rules.push_back(object.rules);
    }
    return inputs;
  }

  void CompareNode(const kube::Node& node, const FleetNfdObjects& objects) {
    const Config& config = ConfigFor(node);
    const KeyMaps values = KeyValuesOf(node);
    Ownership of_nfd = OwnedByNfd(node.annotations, settings_.master.instance);
    if (!settings_.master.auto_prefix) RespellBareKeys(values, of_nfd);
    const bool has_daemon = RunsOn(daemons_.pod, node);
    const bool is_new = of_nfd == Ownership();
    if (is_new && node.annotations.contains(OwnershipKey(config.instance))) {
      result_.moved_nodes.push_back(node.name);
      return;
    }
    if (is_new && has_daemon) result_.new_nodes.push_back(node.name);
    if (!is_new) ++result_.compared_nodes;
    std::vector<NodeKey> keys;
    for (const KeyKind kind : kKeyKinds) {
      for (const auto& [name, origin] : of_nfd.Of(kind)) {
        if (values.Find({kind, name})) keys.push_back({kind, name});
      }
    }
    result_.compared_keys += keys.size();
    if (!has_daemon) {
      for (const NodeKey& key : keys) {
        Record(
            {Outcome::kFrozen, key, values.Find(key), {}, "no daemon would run there; widen nodeSelector and affinity"},
            node);
      }
      return;
    }

    const ReportedMachine machine =
        MachineFromReport(reports_.Find(node.name), WorkersOf(settings_.workers, node), config);
    const DesiredState state =
        PlanWithoutServices(ReplayMachine(machine.record, config, nullptr, {ObjectsFor(node, config, objects)}), {});
    const Desired& desired = state.node.desired;
    NodePlan plan = PlanNode(node, state.node, {}, WallClock::now());
    NodeOutcome outcome{node, config, desired, values, KeyValuesOf(plan.target), std::move(plan.owned)};
    if (!machine.gaps.empty() && desired.IsUndecided(kAdoptedOrigin)) outcome.unknown_reason = Join(machine.gaps, "; ");
    for (const NodeKey& key : keys) CompareKey(key, outcome);
    RecordAdditions(KeyKind::kTaint, outcome);
    RecordUndecidedTaints(outcome);
    if (is_new) return;
    for (const KeyKind kind : {KeyKind::kLabel, KeyKind::kAnnotation, KeyKind::kResource})
      RecordAdditions(kind, outcome);
    for (const Problem& problem : desired.problems) {
      if (IsFromRuleOrObject(problem.origin)) problems_.Add(problem.origin + ": " + problem.message, node.name);
    }
    for (const Problem& problem : plan.refused) problems_.Add(problem.origin + ": " + problem.message, node.name);
  }

  void CompareKey(const NodeKey& key, const NodeOutcome& on) {
    const std::optional<std::string> before = on.before.Find(key);
    const std::optional<std::string> after = on.after.Find(key);
    const std::optional<std::string> origin = on.owned.Find(key);
    const bool is_given = origin && *origin != kAdoptedOrigin;
    if (is_given && SameValue(key.kind, before, after)) return;
    if (on.unknown_reason) {
      RecordUnknown(key, on);
    } else if (!after) {
      Record({Outcome::kLost, key, before, {}, WhyLost(key, on.desired)}, on.node);
    } else if (is_given) {
      Record({Outcome::kChanged, key, before, after, "from " + *origin}, on.node);
    } else if (!origin) {
      Record(
          {Outcome::kFrozen, key, before, {}, "assay would not adopt it; see nfd.instance, nfd.adopt and nfd.labels"},
          on.node);
    } else {
      Record({Outcome::kFrozen, key, before, {}, WhyFrozen(key, on.config, on.desired)}, on.node);
    }
  }

  void RecordAdditions(KeyKind kind, const NodeOutcome& on) {
    for (const auto& [name, origin] : on.owned.Of(kind)) {
      const NodeKey key{kind, name};
      if (on.before.Find(key) || InDomain(KeyPrefix(name), kDomain)) continue;
      Record({Outcome::kAdded, key, {}, on.after.Find(key), "from " + origin}, on.node);
    }
  }

  // A rule that cannot be decided from here may taint the node, and evict its pods.
  void RecordUndecidedTaints(const NodeOutcome& on) {
    if (!on.unknown_reason || !on.config.labels.policy.enable_taints || !on.config.nfd.rules) return;
    for (const auto& [name, object] : survey_.rule_objects) {
      for (const Rule& rule : object.rules->rules) {
        for (const RuleTaint& taint : rule.taints) {
          const NodeKey key{KeyKind::kTaint, taint.key + ":" + taint.effect};
          if (on.desired.IsUndecided(rule.origin) && !on.after.Find(key)) RecordUnknown(key, on);
        }
      }
    }
  }

  void RecordUnknown(const NodeKey& key, const NodeOutcome& on) {
    Comparison::Unknown& unknown = result_.unknown[on.unknown_reason.value_or("")];
    unknown.keys.insert(key);
    if (unknown.nodes.empty() || unknown.nodes.back() != on.node.name) unknown.nodes.push_back(on.node.name);
  }

  void Record(KeyChange change, const kube::Node& node) { result_.changes[std::move(change)].push_back(node.name); }

  kube::Client& client_;
  const NfdSettings& settings_;
  const Survey& survey_;
  const Daemons& daemons_;
  WorkerReports reports_;
  std::map<const Pool*, Config> configs_;
  NodeGroups problems_;
  Comparison result_;
};

}  // namespace

std::string_view NameOf(Outcome outcome) {
  constexpr std::array kNames = {"lost", "changed", "frozen", "added"};
  return kNames.at(static_cast<size_t>(outcome));
}

bool Comparison::is_safe() const {
  return unknown.empty() && std::ranges::none_of(changes, [](const auto& it) { return it.first.is_harmful(); });
}

Result<Comparison> CompareFleet(kube::Client& client, const NfdSettings& settings, const Survey& survey,
                                const Daemons& daemons) {
  return FleetComparer(client, settings, survey, daemons).Run();
}

}  // namespace assay::cli::migrate
