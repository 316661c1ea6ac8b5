#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "extender/view/node_search.h"
#include "lib/base/backoff.h"

namespace assay::extender {

// Written together with a pod's status.nominatedNodeName. While the two are equal, the nomination is the extender's.
constexpr std::string_view kNominatedNodeAnnotation = "assay.node/nominated-node";

// The node that the extender has nominated in this pod. Empty if the field is empty, or the scheduler has set it.
std::string OwnNominationOf(const kube::Pod& pod);

// What a pod's status should say.
struct Nomination {
  // Empty for no nomination of the extender's.
  std::string node;
  // The scheduler preempts for the pod, so the field is the scheduler's even where it names the extender's last node.
  bool left_to_scheduler = false;
};

// On a large cluster the scheduler offers only a sample of the nodes, but it tries a pod's nominated node first. This
// keeps the node that each pod is to be nominated to, and counts the pod there.
class Nominations {
 public:
  using Time = SteadyClock::time_point;

  // Gives the pod of the search a node, or takes its node away. `failed` is the extender's nomination that the
  // scheduler has just tried, if any.
  void Choose(const NodeSearch& search, NodeId failed, Cache& cache, Time now);
  // Whether the pod should wait for its node, and neither preempt nor go without its best-effort cores. That holds for
  // a few seconds, after which the pod is requeued: a nomination that cannot be written must not strand it.
  bool HoldBack(PodKey pod, Time now);
  void LeaveToScheduler(PodKey pod, Cache& cache);
  void Remove(PodKey pod, Cache& cache);
  // Withdraws the nominations that came to nothing, and gives the pods to requeue.
  std::vector<PodName> Expire(Cache& cache, Time now);

  Nomination Find(PodKey pod) const;
  // The pods whose status may differ from what Find says.
  std::vector<PodName> TakeChanged() { return std::exchange(changed_, {}); }

 private:
  struct Entry {
    PodName pod;
    Nomination nomination;
    Time last_call;
    Time nominated_at;
    Time hold_until;
    bool held_back = false;
    // The nodes that failed a filter which the extender cannot see. They are tried again at `retry_at`.
    std::vector<NodeId> failed;
    std::optional<Time> retry_at;
    Backoff pause{std::chrono::seconds(4), std::chrono::minutes(5)};
  };

  void Withdraw(PodKey pod, Entry& entry, Cache& cache);

  std::map<PodKey, Entry> entries_;
  std::vector<PodName> changed_;
};

}  // namespace assay::extender
