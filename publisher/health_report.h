#pragma once

#include <string>
#include <vector>

#include "labels/desired.h"
#include "lib/base/timestamp.h"
#include "lib/kube/api/node.h"
#include "publisher/desired_node.h"

// What a Node shows of assay's health: the AssayReady condition, and the record of problems.

namespace assay {

// The reason of an AssayReady that is False because something cannot be written.
constexpr std::string_view kWriteRefused = "WriteRefused";

// The reason of an AssayReady that is True, on a node whose daemon offers no cores or devices and sees no runtime.
constexpr std::string_view kLabelsOnlyReason = "LabelsOnly";

// The reason of the event for a Node that takes no write at all, and so cannot show that itself.
constexpr std::string_view kNodeRefusedEvent = "AssayWriteRefused";

// Sets or removes the instance's condition.
void PlanReadyCondition(const DesiredNode& desired_node, const std::vector<Problem>& refused, WallClock::time_point now,
                        std::vector<kube::Condition>& conditions);

// By the reason of the instance's condition.
bool IsLabelsOnly(const kube::Node& node, const std::string& instance);

constexpr size_t kMaxProblemRecordBytes = 6 * kKiB;

// The problems that stand on a node, as an annotation. Events tell when one arose, but not whether it still holds.
struct ProblemRecord {
  std::vector<Problem> problems;
  // How many did not fit.
  size_t omitted = 0;
};

// As many as fit in `max_bytes`, from the first on. Empty if there is no problem, or no room for one.
std::string FormatProblemRecord(const std::vector<Problem>& problems, size_t max_bytes);
// Empty if the Node has none, or a damaged one.
ProblemRecord ProblemRecordOf(const kube::Node& node, std::string_view instance);

}  // namespace assay
