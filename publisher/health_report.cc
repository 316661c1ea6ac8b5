#include "publisher/health_report.h"

#include <algorithm>

#include "lib/base/json.h"
#include "publisher/ownership.h"

namespace assay {
namespace {

constexpr const char* kWaitingReason = "Waiting";

kube::Condition ConditionFor(const Readiness& readiness, const std::vector<Problem>& refused) {
  if (readiness.state == Readiness::State::kFailing) {
    return {.status = "False", .reason = "ProbeFailed", .message = readiness.message};
  }
  if (!refused.empty()) {
    std::vector<std::string> lines(refused.size());
    std::ranges::transform(refused, lines.begin(), [](const Problem& it) { return it.origin + ": " + it.message; });
    return {.status = "False",
            .reason = std::string(kWriteRefused),
            .message = std::string(Truncate(Join(lines, "; "), kKiB))};
  }
  if (readiness.state != Readiness::State::kReady) {
    return {.status = "False", .reason = kWaitingReason, .message = readiness.message};
  }
  const std::string_view reason = readiness.labels_only ? kLabelsOnlyReason : "DiscoveryComplete";
  return {.status = "True", .reason = std::string(reason), .message = readiness.message};
}

constexpr int kProblemRecordVersion = 1;
constexpr size_t kMaxProblemMessage = 900;
// The version, the count and the punctuation around the list.
constexpr size_t kBytesAroundProblems = 64;

}  // namespace

void PlanReadyCondition(const DesiredNode& desired_node, const std::vector<Problem>& refused, WallClock::time_point now,
                        std::vector<kube::Condition>& conditions) {
  const std::string type = ConditionType(desired_node.instance);
  auto condition = std::ranges::find(conditions, type, &kube::Condition::type);
  if (!desired_node.readiness) {
    if (condition != conditions.end()) conditions.erase(condition);
    return;
  }
  if (condition != conditions.end() && desired_node.readiness->state == Readiness::State::kProbing) return;
  if (condition == conditions.end()) condition = conditions.insert(condition, kube::Condition());
  kube::Condition wanted = ConditionFor(*desired_node.readiness, refused);
  // A restart waits for its first inputs, and must not change what the daemon before it reported.
  if (wanted.reason == kWaitingReason && (condition->is_true() || condition->reason == kWriteRefused)) return;
  wanted.type = type;
  wanted.last_transition_time =
      wanted.status == condition->status ? condition->last_transition_time : FormatTimestamp(now);
  // Printable, since the server would respell bytes that are not UTF-8 and so make every pass write.
  std::ranges::replace_if(wanted.message, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  *condition = std::move(wanted);
}

bool IsLabelsOnly(const kube::Node& node, const std::string& instance) {
  const kube::Condition* ready = kube::FindCondition(node.status.conditions, ConditionType(instance));
  return ready != nullptr && ready->reason == kLabelsOnlyReason;
}

std::string FormatProblemRecord(const std::vector<Problem>& problems, size_t max_bytes) {
  Value listed = Value::List();
  size_t bytes = kBytesAroundProblems;
  for (const Problem& problem : problems) {
    Value item = Value::Map({{"origin", problem.origin}, {"message", Truncate(problem.message, kMaxProblemMessage)}});
    bytes += ToJson(item).size() + 1;
    if (bytes > max_bytes) break;
    listed.Append(std::move(item));
  }
  if (listed.items().empty()) return "";
  const size_t omitted = problems.size() - listed.items().size();
  return ToJson(Value::Map({{"version", kProblemRecordVersion}, {"problems", listed}, {"omitted", omitted}}));
}

ProblemRecord ProblemRecordOf(const kube::Node& node, std::string_view instance) {
  const std::string key = ProblemsKey(instance);
  const Value stored = ParseJson(kube::ValueOf(node.annotations, key), key).value_or(Value());
  ProblemRecord record{.omitted = ParseInteger<size_t>(stored["omitted"].text()).value_or(0)};
  for (const Value& item : stored["problems"].items()) {
    record.problems.push_back({item["origin"].text(), item["message"].text()});
  }
  return record;
}

}  // namespace assay
