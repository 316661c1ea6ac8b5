#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/timestamp.h"
#include "kube/node.h"
#include "labels/desired.h"
#include "publisher/ownership.h"

namespace assay {

struct Readiness {
  enum class State {
    kReady,
    kFailing,
    // Something is not known yet. A Node that was ready stays so, or every restart would write to it.
    kWaiting,
  };

  State state = State::kReady;
  std::string message;

  bool operator==(const Readiness&) const = default;
};

// All that an instance wants of its Node. One with nothing in it prunes.
struct NodeGoal {
  std::string instance;
  Desired desired;
  // Nothing removes the condition.
  std::optional<Readiness> readiness;
  // The key of a taint to lift once ready.
  std::string startup_taint;
  bool adopt_from_nfd = false;
  // A label that it does not allow goes even while its origin is undecided.
  KeyFilter label_filter;

  bool operator==(const NodeGoal&) const = default;
};

struct NodePlan {
  // The Node as it should become.
  kube::Node target;
  Ownership owned;
  // Wanted keys that are someone else's, and so are left alone.
  std::vector<Problem> conflicts;
};

// Pure. `remembered` is what this process last knew itself to own on this Node, in case the record has been deleted.
NodePlan PlanNode(const kube::Node& node, const NodeGoal& goal, const Ownership& remembered, WallClock::time_point now);

}  // namespace assay
