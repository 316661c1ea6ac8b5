#include "agent/nfd_controller/needs_publisher.h"

#include <algorithm>

namespace assay::agent {
namespace {

// The fleet answers with at most 200 writes a second, and with 50 on average however often groups change.
constexpr Milliseconds kAnswerSpreadPerNode(5);
constexpr Milliseconds kRequestGapPerNode(20);
// A group that is deleted often comes back.
constexpr std::chrono::minutes kUnusedNeedsLifetime(10);

}  // namespace

NeedsPublisher::NeedsPublisher(kube::Client& client, std::optional<ConfigMapName> target, const Wakeup& changed)
    : client_(client), target_(std::move(target)) {
  if (!target_) return;
  informer_.emplace(client, target_->collection().Named(target_->name), kube::ParseConfigMap,
                    [&changed] { changed.Raise(); });
}

Result<Deadline> NeedsPublisher::Publish(const GroupNeeds& needs, size_t nodes) {
  if (!target_) return Fail(Error::Kind::kNotFound, "the controller runs without --group-needs");
  if (informer_->state() != kube::SyncState::kSynced) return Deadline();
  const auto config_map = informer_->Find(target_->key());
  if (!config_map) {
    return Fail(Error::Kind::kNotFound, "ConfigMap {} is missing; apply assay's chart or manifests again",
                target_->key());
  }
  const Result<GroupRequest> published = ParseGroupRequest(kube::ValueOf(config_map->data, kGroupRequestKey));
  if (published && published->needs == needs) {
    withdraw_at_.reset();
    return Deadline();
  }
  if (published && published->needs.Contains(needs)) {
    if (!withdraw_at_) withdraw_at_ = After(kUnusedNeedsLifetime);
    if (!IsDue(withdraw_at_)) return withdraw_at_;
  }
  if (!IsDue(next_write_)) return Deadline(next_write_);

  const auto count = static_cast<int64_t>(nodes);
  const GroupRequest request{needs, std::min(count * kAnswerSpreadPerNode, kLongestAnswerSpread)};
  const Value data = Value::Map({{std::string(kGroupRequestKey), FormatGroupRequest(request)}});
  ASSAY_TRY(client_.Call({.verb = kube::Verb::kPatch,
                          .collection = target_->collection(),
                          .name = target_->name,
                          .body = Value::Map({{"data", data}})}));
  next_write_ = *After(std::max(count * kRequestGapPerNode, Milliseconds(1000)));
  withdraw_at_.reset();
  return Deadline();
}

}  // namespace assay::agent
