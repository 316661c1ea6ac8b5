#include "agent/nfd_controller/group_controller.h"

#include <malloc.h>

#include <algorithm>
#include <array>

#include "agent/nfd_controller/controller_metrics.h"
#include "lib/base/log.h"
#include "lib/kube/leader_elector.h"

namespace assay::agent {
namespace {

// After so long a group waits for the others, so that costly rules hold up only their own.
constexpr Milliseconds kTurnOfGroup(100);
// Groups that are made and deleted in turn must not each cost a list of all inventories.
constexpr std::chrono::minutes kUnusedTableLifetime(5);

}  // namespace

GroupController::GroupController(kube::Client& client, metrics::Registry& registry, const NodeWatch& nodes,
                                 std::optional<ConfigMapName> needs_target, const Wakeup& changed)
    : client_(client),
      registry_(registry),
      nodes_(nodes),
      changed_(changed),
      events_(client, kube::HostName()),
      needs_publisher_(client, std::move(needs_target), changed),
      status_writer_(client, registry),
      informer_(client, NodeFeatureGroups(),
                {.transform = ParseFeatureGroup,
                 .on_change = [&changed] { changed.Raise(); },
                 .size_of = &FeatureGroup::Size,
                 .max_bytes = kMaxGroupsBytes}) {
  RecordStates();
}

GroupController::~GroupController() { queue_.ShutDown(); }

// A group's key has a slash, and so is never this one.
void GroupController::ScheduleRefresh(SteadyClock::time_point due) {
  queue_.AddAt("refresh", due, [this](const Wakeup& /*stop*/) { return TakeChanges(); });
}

WorkQueue::Outcome GroupController::TakeChanges() {
  const kube::Informer<FeatureGroup>::Snapshot snapshot = informer_.Get();
  if (snapshot.state == kube::SyncState::kStarting || snapshot.state == kube::SyncState::kFailing) {
    return WorkQueue::Outcome::kDone;
  }
  std::erase_if(groups_, [&snapshot](const auto& entry) { return !snapshot.objects.contains(entry.first); });
  for (const auto& [key, object] : snapshot.objects) Track(key, object);
  ReportSkipped(snapshot.skipped);
  RefreshNodes();
  RecordStates();
  return PublishNeeds();
}

void GroupController::Track(const std::string& key, const std::shared_ptr<const FeatureGroup>& object) {
  Group& group = groups_[key];
  if (group.object == object) return;
  const bool has_same_spec = group.object && group.object->HasSameSpec(*object);
  if (group.object && group.object->uid != object->uid) group = {};
  group.object = object;
  Enqueue(key);
  if (has_same_spec) return;
  GroupRules rules = CompileGroup(*object);
  const std::vector<Problem> errors = rules.set.Errors();
  group.progress = {.needs = std::move(rules.needs), .is_valid = errors.empty()};
  group.history.not_before = {};
  if (!errors.empty())
    Warn(group, "InvalidGroup", errors.front().message + "; until it is valid, only deleted Nodes leave the group");
}

void GroupController::ReportSkipped(const StringSet& keys) {
  for (const std::string& key : keys) {
    if (skipped_.contains(key)) continue;
    const auto [in_namespace, name] = *Cut(key, '/');
    const auto object = client_.Get(NodeFeatureGroups().InNamespace(std::string(in_namespace)).MetadataOnly(),
                                    std::string(name), ParseFeatureGroup);
    if (!object) continue;
    Group skipped{.object = std::make_shared<const FeatureGroup>(*object)};
    Warn(skipped, "InvalidGroup", SkippedForSize("NodeFeatureGroups", kMaxGroupsBytes));
  }
  skipped_ = keys;
}

void GroupController::RefreshNodes() {
  if (groups_.empty()) {
    if (!table_) return;
    if (!drop_table_at_) drop_table_at_ = After(kUnusedTableLifetime);
    if (IsDue(drop_table_at_)) {
      table_.reset();
      malloc_trim(0);
    } else {
      ScheduleRefresh(*drop_table_at_);
    }
    return;
  }
  drop_table_at_.reset();
  if (!table_) table_.emplace(client_, nodes_, changed_);
  const auto before = std::pair(table_->synced(), table_->version());
  table_->Refresh();
  if (std::pair(table_->synced(), table_->version()) == before) return;
  for (const auto& [key, group] : groups_) Enqueue(key);
}

WorkQueue::Outcome GroupController::PublishNeeds() {
  const std::shared_ptr<const StringMap> nodes = nodes_.Get();
  if (!nodes) return WorkQueue::Outcome::kDone;
  std::vector<Group*> asking;
  for (auto& [key, group] : groups_) {
    if (!group.progress.needs.empty()) asking.push_back(&group);
  }
  // A new group cannot take the place of one that works.
  std::ranges::stable_sort(asking, {},
                           [](const Group* it) -> std::string_view { return it->object->creation_timestamp; });
  GroupNeedsBudget budget;
  for (Group* group : asking) {
    const Status added = budget.Add(group->object->in_namespace, group->progress.needs);
    if (!added) Warn(*group, "NodesNotAsked", added.error().message);
  }
  const Result<Deadline> again = needs_publisher_.Publish(budget.total(), nodes->size());
  if (again) {
    if (*again) ScheduleRefresh(**again);
    return WorkQueue::Outcome::kDone;
  }
  for (Group* group : asking) {
    Warn(*group, "NodesNotAsked",
         fmt::format("cannot ask nodes for {}: {}", Join(group->progress.needs.features, ", "), again.error().message));
  }
  return again.error().not_found() ? WorkQueue::Outcome::kDone : WorkQueue::Outcome::kRetry;
}

void GroupController::Enqueue(const std::string& key, SteadyClock::time_point due) {
  queue_.AddAt(key, due, [this, key](const Wakeup& /*stop*/) {
    Sync(key);
    return WorkQueue::Outcome::kDone;
  });
}

void GroupController::Sync(const std::string& key) {
  const auto found = groups_.find(key);
  if (found == groups_.end() || !table_ || !table_->synced()) return;
  Group& group = found->second;
  SteadyClock::time_point& not_before = group.history.not_before;
  if (!IsDue(not_before) || !MatchChangedNodes(group)) {
    Enqueue(key, std::max(not_before, SteadyClock::now()));
    return;
  }
  const State before = group.state;
  group.state = WriteStatus(group);
  if (group.state != before) RecordStates();
  if (group.state == State::kHeld || group.state == State::kFailing) {
    not_before = std::max(not_before, *After(group.retry.Next()));
    Enqueue(key, not_before);
  } else {
    group.retry.Reset();
  }
}

// Whether it has caught up within its turn.
bool GroupController::MatchChangedNodes(Group& group) {
  Progress& progress = group.progress;
  progress.memberships.resize(table_->slots().size());
  const std::map<uint64_t, size_t>& changes = table_->slots_by_version();
  auto next = changes.upper_bound(progress.version);
  if (next == changes.end()) return true;
  GroupMatcher matcher(CompileGroup(*group.object));
  const Deadline end_of_turn = After(kTurnOfGroup);
  for (; next != changes.end() && !IsDue(end_of_turn); ++next) {
    progress.memberships[next->second] = matcher.Match(table_->slots()[next->second].facts);
    progress.version = next->first;
  }
  if (matcher.failure()) Warn(group, "RuleFailed", *matcher.failure() + "; it does not match the nodes where it fails");
  if (matcher.unknown_feature()) progress.unknown_feature = matcher.unknown_feature();
  return next == changes.end();
}

GroupController::State GroupController::WriteStatus(Group& group) {
  const Progress& progress = group.progress;
  GroupVerdict verdict;
  // Nodes without a daemon, such as those that run Windows, are always undecided.
  bool is_complete = table_->has_inventory_crd();
  for (const auto& [name, slot] : table_->slots_by_name()) {
    if (progress.memberships[slot] == Membership::kMember) verdict.members.insert(verdict.members.end(), name);
    if (progress.memberships[slot] != Membership::kUndecided) continue;
    verdict.undecided.insert(verdict.undecided.end(), name);
    is_complete = is_complete && !table_->slots()[slot].facts.inventory;
  }
  if (!table_->has_inventory_crd()) {
    Warn(group, "NoInventories", fmt::format("the cluster has no NodeInventory; {}", kHowToInstallInventories));
  }
  if (verdict.members.empty() && progress.unknown_feature) Warn(group, "UnknownFeature", *progress.unknown_feature);

  const Result<StatusWriter::Outcome> written = status_writer_.Write(*group.object, verdict, group.history);
  if (!written) {
    // The watch is about to show what has happened to the group.
    const bool has_changed = written.error().not_found() || written.error().kind == Error::Kind::kConflict;
    if (!has_changed) Warn(group, "StatusNotWritten", written.error().message + "; trying again");
    return State::kFailing;
  }
  if (*written == StatusWriter::Outcome::kLeftToNfd) {
    Warn(group, "ServedByNfd", "assay leaves the status to the NFD master in this namespace, until that is stopped");
    return State::kHeld;
  }
  if (*written == StatusWriter::Outcome::kContested) {
    Warn(group, "StatusContested",
         "another program keeps writing the status, so assay waits longer each time; if it is an NFD master, stop it");
    return State::kHeld;
  }
  if (!progress.is_valid) return State::kInvalid;
  return is_complete ? State::kCurrent : State::kIncomplete;
}

void GroupController::Warn(Group& group, const std::string& reason, const std::string& note) {
  if (!group.progress.event_reasons.insert(reason).second) return;
  const FeatureGroup& object = *group.object;
  LogWarning("{} {}/{}: {}", kGroupKind, object.in_namespace, object.name, Truncate(note, kKiB));
  events_.Record({.regarding = {std::string(kGroupKind), object.in_namespace, object.name, object.uid},
                  .reason = reason,
                  .note = note});
}

void GroupController::RecordStates() {
  // In the order of State.
  constexpr std::array kStateNames = {"current", "incomplete", "invalid", "held", "failing"};
  std::array<size_t, kStateNames.size()> counts{};
  counts.at(static_cast<size_t>(State::kInvalid)) = skipped_.size();
  for (const auto& [key, group] : groups_) ++counts.at(static_cast<size_t>(group.state));
  for (size_t i = 0; i < counts.size(); ++i) {
    registry_.Set(kGroupsByState, {{"state", kStateNames.at(i)}}, static_cast<double>(counts.at(i)));
  }
}

}  // namespace assay::agent
