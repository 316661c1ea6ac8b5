#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/nfd_controller/group_matcher.h"
#include "agent/nfd_controller/needs_publisher.h"
#include "agent/nfd_controller/node_table.h"
#include "agent/nfd_controller/status_writer.h"
#include "lib/base/work_queue.h"
#include "lib/kube/event_recorder.h"

namespace assay::agent {

// Keeps the status of every NodeFeatureGroup right. Daemons do not watch groups, since each write of a status would
// then go to every node. All of the work is done on one worker, where groups take turns.
class GroupController {
 public:
  GroupController(kube::Client& client, metrics::Registry& registry, const NodeWatch& nodes,
                  std::optional<ConfigMapName> needs_target, const Wakeup& changed);
  ~GroupController();

  // Call it after `changed` has been raised.
  void Refresh() { ScheduleRefresh(SteadyClock::now()); }

 private:
  enum class State : uint8_t { kCurrent, kIncomplete, kInvalid, kHeld, kFailing };
  // What follows from one spec.
  struct Progress {
    GroupNeeds needs;
    bool is_valid = true;
    // By the NodeTable's slots, for the nodes up to this version.
    std::vector<Membership> memberships;
    uint64_t version = 0;
    std::optional<std::string> unknown_feature;
    // Each is reported once for a spec.
    StringSet event_reasons;
  };
  struct Group {
    std::shared_ptr<const FeatureGroup> object;
    Progress progress;
    StatusHistory history;
    State state = State::kIncomplete;
    // While it is held or failing.
    Backoff retry{Milliseconds(200), std::chrono::seconds(30)};
  };

  void ScheduleRefresh(SteadyClock::time_point due);
  WorkQueue::Outcome TakeChanges();
  void Track(const std::string& key, const std::shared_ptr<const FeatureGroup>& object);
  void ReportSkipped(const StringSet& keys);
  void RefreshNodes();
  WorkQueue::Outcome PublishNeeds();
  void Enqueue(const std::string& key, SteadyClock::time_point due = SteadyClock::now());
  void Sync(const std::string& key);
  bool MatchChangedNodes(Group& group);
  State WriteStatus(Group& group);
  void Warn(Group& group, const std::string& reason, const std::string& note);
  void RecordStates();

  kube::Client& client_;
  metrics::Registry& registry_;
  const NodeWatch& nodes_;
  const Wakeup& changed_;
  kube::EventRecorder events_;
  NeedsPublisher needs_publisher_;
  StatusWriter status_writer_;
  // By "NAMESPACE/NAME".
  std::map<std::string, Group> groups_;
  StringSet skipped_;
  // Only while there are groups, and a little longer.
  std::optional<NodeTable> table_;
  Deadline drop_table_at_;
  kube::Informer<FeatureGroup> informer_;
  WorkQueue queue_;
};

}  // namespace assay::agent
