#include "agent/group_needs_watcher.h"

#include "lib/base/backoff.h"
#include "lib/base/log.h"
#include "lib/base/names.h"
#include "lib/kube/api/small_kinds.h"

namespace assay::agent {
namespace {

Result<GroupRequest> ReadRequestOfController(const Value& object) {
  const kube::ConfigMap config_map = kube::ParseConfigMap(object);
  Result<GroupRequest> request = ParseGroupRequest(kube::ValueOf(config_map.data, kGroupRequestKey));
  if (!request) LogWarning("ignoring ConfigMap {}: {}", config_map.key(), request.error().message);
  return request;
}

}  // namespace

Result<std::optional<ConfigMapName>> ParseGroupNeedsFlag(const std::optional<std::string>& text) {
  if (!text) return std::nullopt;
  const auto parts = Cut(*text, '/');
  if (!parts || !IsDnsLabel(parts->first) || !IsDnsSubdomain(parts->second)) {
    return Fail(Error::Kind::kUsage, "--group-needs is {}; give a ConfigMap as NAMESPACE/NAME", Quoted(*text));
  }
  return ConfigMapName{std::string(parts->first), std::string(parts->second)};
}

GroupNeedsWatcher::GroupNeedsWatcher(kube::Client& client, const std::optional<ConfigMapName>& source,
                                     const Wakeup& changed) {
  if (!source) {
    needs_ = std::make_shared<const GroupNeeds>();
    return;
  }
  key_ = source->key();
  informer_.emplace(client, source->collection().Named(source->name), ReadRequestOfController,
                    [&changed] { changed.Raise(); });
}

std::shared_ptr<const GroupNeeds> GroupNeedsWatcher::Refresh() {
  const auto request = informer_ ? informer_->Find(key_) : nullptr;
  const bool has_news = request && request->has_value() && (!needs_ || (*request)->needs != *needs_);
  if (!has_news) {
    answer_at_.reset();
    return needs_;
  }
  // A daemon that starts may be about to write its inventory anyway.
  if (!answer_at_) answer_at_ = After(needs_ ? RandomBetween(Milliseconds(0), (*request)->spread) : Milliseconds(0));
  if (IsDue(answer_at_)) {
    needs_ = std::make_shared<const GroupNeeds>((*request)->needs);
    answer_at_.reset();
  }
  return needs_;
}

}  // namespace assay::agent
