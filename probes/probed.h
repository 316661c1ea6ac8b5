#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/result.h"

namespace assay {

class HostFs;
class Value;
struct Inventory;
struct ProbeSettings;
// Listed in inventory.h.
enum class ProbeId : uint8_t;

// One message for each file that exists but could not be read or understood. A read error costs only its own fact, and
// while a probe has one, none of the probe's labels is removed.
using ReadErrors = std::vector<std::string>;

enum class ProbeOutcome : uint8_t {
  kPending,  // The probe has not answered yet.
  kFound,
  kAbsent,  // The machine does not have what the probe reads.
  kFailed,
};

// How a probe's last run ended.
struct ProbeStatus {
  ProbeOutcome outcome = ProbeOutcome::kPending;
  // Set with kFailed.
  std::optional<Error> failure;
  ReadErrors read_errors;

  bool pending() const { return outcome == ProbeOutcome::kPending; }
  bool failed() const { return outcome == ProbeOutcome::kFailed; }
  // Whether a fact that the probe did not report is really not on the machine.
  bool conclusive() const { return !pending() && !failed() && read_errors.empty(); }
  bool operator==(const ProbeStatus&) const = default;
};

// A probe's status and value.
template <class T>
struct Probed : ProbeStatus {
  // After a failure, the last good value if there was one.
  std::optional<T> value;

  // kNotFound means absent; any other error is a failure.
  void Update(Result<T> result, ReadErrors new_read_errors = {}) {
    read_errors = std::move(new_read_errors);
    failure.reset();
    if (result) {
      outcome = ProbeOutcome::kFound;
      value = std::move(*result);
    } else if (result.error().not_found()) {
      outcome = ProbeOutcome::kAbsent;
      value.reset();
    } else {
      outcome = ProbeOutcome::kFailed;
      failure = result.error();
    }
  }

  bool operator==(const Probed&) const = default;
};

struct ProbeInput {
  const HostFs& host;
  const ProbeSettings& settings;
  // Has the results of earlier probes, and this probe's previous one.
  const Inventory& inventory;
};

// What makes a probe's result stale.
struct ProbeTriggers {
  // Events of these udev subsystems, separated by spaces.
  std::string_view subsystems;
  // A run of this earlier probe, whose result is an input.
  std::optional<ProbeId> prerequisite;
  // A change of the settings for which this returns true.
  bool (*settings)(const ProbeSettings& before, const ProbeSettings& after) = nullptr;
};

template <auto kMember>
bool SettingChanged(const ProbeSettings& before, const ProbeSettings& after) {
  return before.*kMember != after.*kMember;
}

// The definition of a probe that yields a T. Each probe's source file ends with one.
template <class T>
struct ProbeSpec {
  // In metrics and messages, and on the Node as the origin of the probe's labels.
  std::string_view name;
  ProbeTriggers triggers;
  // Whether the probe waits for a socket or a child process, which can take seconds.
  bool may_block = false;
  // An earlier probe whose result this one's must never be newer than. The two then run as one.
  std::optional<ProbeId> runs_with;
  Result<T> (*run)(const ProbeInput&, ReadErrors&) = nullptr;
  // For `assay topology -o json`. Null for a probe that is not shown there.
  Value (*to_value)(const T&) = nullptr;
};

}  // namespace assay
