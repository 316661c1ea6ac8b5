#pragma once

#include <optional>
#include <string>
#include <vector>

#include "labels/label_settings.h"

namespace assay {

// What the AssayReady condition should say, unless a write is refused.
struct Readiness {
  enum class State {
    kReady,
    kFailing,
    // Something is not known yet. A Node that was ready stays so, or every restart would write to it.
    kWaiting,
    // A probe has yet to answer, and may fail as it did before. Any condition that the Node has stays.
    kProbing,
  };

  State state = State::kReady;
  std::string message;
  bool labels_only = false;

  bool operator==(const Readiness&) const = default;
};

// All that an instance wants of its Node. One with nothing in it prunes.
struct DesiredNode {
  std::string instance;
  Desired desired;
  // std::nullopt removes the condition.
  std::optional<Readiness> readiness;
  // The key of a taint to remove once ready.
  std::string startup_taint;
  // The instance of NFD whose keys to take over, if any. The usual one has no name.
  std::optional<std::string> adopt_from_nfd;
  // The label settings, without their rules. If unset, adopted keys are removed like any other.
  std::optional<LabelSettings> settings;
  // Writes to other objects that the API server refuses, which the condition shows too.
  std::vector<Problem> refused_elsewhere;
  // Whether a change to the list of problems is worth a write of its own.
  bool write_for_problems = true;

  bool operator==(const DesiredNode&) const = default;
};

}  // namespace assay
