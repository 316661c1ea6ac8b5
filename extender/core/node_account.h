#pragma once

#include <memory>
#include <string>
#include <vector>

#include "extender/core/node_facts.h"

namespace assay::extender {

// A pod with cores that has to do with a node.
struct Tenant {
  enum class Tenure : uint8_t {
    // Bound, or being bound.
    kSeated,
    // The scheduler will probably put it here. That lowers the node's score, and refuses nobody.
    kExpected,
    // The scheduler has preempted for it, so pods that do not outrank it must leave it room.
    kNominated,
  };

  PodKey key = 0;
  std::string uid;
  std::shared_ptr<const PodProfile> profile;
  std::string hint;
  Tenure tenure = Tenure::kSeated;
  bool terminating = false;

  bool operator==(const Tenant&) const = default;
};

// A node's last report, and what is known that the report does not say yet.
struct NodeAccount {
  std::shared_ptr<const Machine> machine;
  CoreCounts free;
  std::vector<ReportedHold> holds;
  std::vector<Tenant> tenants;
  // Pods among the holds that were seen to end. One that is merely unknown stays counted.
  std::vector<PodKey> ended;

  // The report as it will be once the node has caught up with its seated pods. Its pods go by ReportName.
  CoreReport Count() const;
  // These two amend the result of Count.
  void CountExpected(CoreReport& report) const;
  // Leaves the room that is open to this pod: with its own cores, and without those of nominees that it must respect.
  void OpenTo(PodKey pod, int priority, CoreReport& report) const;

  bool Has(Tenant::Tenure tenure) const;
};

std::string ReportName(PodKey pod);

// The cores that a required request can have: those that are free or held at best effort.
CoreCounts Claimable(const CoreReport& report);

}  // namespace assay::extender
