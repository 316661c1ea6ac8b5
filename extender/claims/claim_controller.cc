#include "extender/claims/claim_controller.h"

#include <algorithm>
#include <utility>

#include "extender/claims/claim_metrics.h"
#include "lib/base/log.h"
#include "lib/kube/leader_elector.h"
#include "names/immediate_claims.h"

namespace assay::claims {
namespace {

std::string EntryKey(const std::string& in_namespace, const std::string& claim_uid) {
  return in_namespace + "/" + claim_uid;
}

std::optional<kube::ResourceClaim> ParseAnnotatedClaim(const Value& object) {
  kube::ResourceClaim claim = kube::ParseResourceClaim(object);
  std::erase_if(claim.annotations, [](const auto& entry) { return entry.first != kAllocateAnnotation; });
  if (claim.annotations.empty()) return std::nullopt;
  return claim;
}

// The label alone does not make a pod one of these.
std::optional<kube::Pod> ParseClaimPod(const Value& object) {
  kube::Pod pod = kube::ParsePod(object);
  const std::string& uid = kube::ValueOf(pod.labels, kClaimUidLabel);
  if (pod.name != HolderName(uid) && pod.name != PlaceholderName(uid)) return std::nullopt;
  pod.annotations.clear();
  return pod;
}

}  // namespace

ClaimController::ClaimController(kube::Client& client, metrics::Registry& metrics, ClaimPodOptions options,
                                 Milliseconds node_check_interval)
    : client_(client),
      metrics_(metrics),
      options_(std::move(options)),
      node_check_interval_(node_check_interval),
      events_(client, kube::HostName()) {
  for (const char* result : {"ok", "refused", "error"}) metrics_.Add(kImmediateClaimWrites, {{"result", result}}, 0);
  claims_.emplace(
      client, kube::ResourceClaims(),
      kube::InformerOptions<kube::ResourceClaim>{
          .transform = ParseAnnotatedClaim,
          .on_upsert = [this](const auto& claim) { SetClaim(EntryKey(claim->in_namespace, claim->uid), claim); },
          .on_delete = [this](const auto& claim) { SetClaim(EntryKey(claim->in_namespace, claim->uid), nullptr); }});
  pods_.emplace(client, kube::Pods().WithLabels(std::string(kClaimUidLabel)),
                kube::InformerOptions<kube::Pod>{.transform = ParseClaimPod,
                                                 .on_upsert = [this](const auto& pod) { SetPod(pod, true); },
                                                 .on_delete = [this](const auto& pod) { SetPod(pod, false); }});
  started_.Raise();
}

ClaimController::~ClaimController() { queue_.ShutDown(); }

bool ClaimController::synced() const {
  return started_.raised() && claims_->state() == kube::SyncState::kSynced &&
         pods_->state() == kube::SyncState::kSynced;
}

void ClaimController::CountClaims() {
  // With half of the objects, held claims would seem to be pending.
  if (!synced()) return;
  metrics::Samples counts;
  for (const char* state : {"held", "pending", "ignored"}) counts[{{"state", state}}] = 0;
  const MutexLock lock(mutex_);
  for (const auto& [key, entry] : entries_) {
    if (!entry.claim || entry.claim->terminating) continue;
    const char* state = IsReservedFor(*entry.claim, entry.holder.get()) ? "held" : "pending";
    ++counts[{{"state", WhyIgnored(*entry.claim) ? "ignored" : state}}];
  }
  metrics_.SetAll(kImmediateClaims, counts);
}

void ClaimController::SetClaim(const std::string& key, std::shared_ptr<const kube::ResourceClaim> claim) {
  const MutexLock lock(mutex_);
  entries_[key].claim = std::move(claim);
  Enqueue(key);
}

void ClaimController::SetPod(const std::shared_ptr<const kube::Pod>& pod, bool exists) {
  const std::string& uid = kube::ValueOf(pod->labels, kClaimUidLabel);
  const std::string key = EntryKey(pod->in_namespace, uid);
  const MutexLock lock(mutex_);
  Entry& entry = entries_[key];
  (pod->name == HolderName(uid) ? entry.holder : entry.placeholder) = exists ? pod : nullptr;
  Enqueue(key);
}

void ClaimController::Enqueue(const std::string& key, SteadyClock::time_point when) {
  queue_.AddAt(key, when, [this, key](const Wakeup& /*stop*/) { return Reconcile(key); });
}

WorkQueue::Outcome ClaimController::Reconcile(const std::string& key) {
  // With half of the objects, every holder would seem to have lost its claim.
  if (!synced()) return WorkQueue::Outcome::kRetry;
  Entry entry;
  {
    const MutexLock lock(mutex_);
    entry = entries_[key];
    if (!entry.claim && !entry.holder && !entry.placeholder) entries_.erase(key);
  }
  if (!entry.claim) last_events_.erase(key);
  ClaimState state{entry.claim.get(), entry.holder.get(), entry.placeholder.get()};
  if (state.claim != nullptr && state.claim->allocation && !state.claim->allocation->node_name.empty()) {
    state.node_lost = IsNodeLost(state.claim->allocation->node_name);
    Enqueue(key, SteadyClock::now() + node_check_interval_);
  }
  const ClaimStep step = NextStep(state);
  const Status taken = Take(step, state);
  if (taken) {
    if (step != ClaimStep::kNone) metrics_.Add(kImmediateClaimWrites, {{"result", "ok"}});
    return WorkQueue::Outcome::kDone;
  }
  if (taken.error().kind == Error::Kind::kInvalid && state.claim != nullptr) {
    metrics_.Add(kImmediateClaimWrites, {{"result", "refused"}});
    EmitEvent(*state.claim, kube::EventType::kWarning, "AllocationRefused", taken.error().message);
  } else if (taken.error().kind != Error::Kind::kConflict) {
    metrics_.Add(kImmediateClaimWrites, {{"result", "error"}});
    LogWarning("{}; trying again", taken.error().message);
  }
  return WorkQueue::Outcome::kRetry;
}

// Twice, since a kubelet can delete its Node and register it again.
bool ClaimController::IsNodeLost(const std::string& name) {
  const auto now = SteadyClock::now();
  std::erase_if(nodes_, [&](const auto& entry) { return entry.second.next + 10 * node_check_interval_ < now; });
  NodeCheck& check = nodes_[name];
  if (now >= check.next) {
    check.next = now + node_check_interval_;
    const auto node = client_.Get(kube::Nodes(), name);
    if (node) check.misses = 0;
    if (!node && node.error().not_found()) check.misses = std::min(check.misses + 1, 2);
  }
  return check.misses == 2;
}

Status ClaimController::Take(ClaimStep step, const ClaimState& state) {
  switch (step) {
    case ClaimStep::kCreateHolder:
      return CreatePod(*state.claim, ClaimPodRole::kHolder);
    case ClaimStep::kCreatePlaceholder:
      return CreatePod(*state.claim, ClaimPodRole::kPlaceholder);
    case ClaimStep::kReserve:
      return Reserve(*state.claim, *state.holder);
    case ClaimStep::kDeletePlaceholder:
      return DeletePod(*state.placeholder);
    case ClaimStep::kDeleteHolder:
      return DeleteHolder(state);
    case ClaimStep::kNone:
      ReportWaiting(state);
  }
  return {};
}

Status ClaimController::DeleteHolder(const ClaimState& state) {
  const kube::Pod& holder = *state.holder;
  if (state.claim == nullptr && !holder.spec.resource_claims.empty()) {
    // The two watches are not in step, and a holder that goes by mistake costs a team its devices.
    const auto claim = client_.Get(kube::ResourceClaims().InNamespace(holder.in_namespace),
                                   holder.spec.resource_claims.front().resource_claim_name, kube::ParseResourceClaim);
    if (!claim && !claim.error().not_found()) return Failure(claim.error());
    if (claim && holder.name == HolderName(claim->uid) && !claim->terminating && !WhyIgnored(*claim)) {
      return Fail(Error::Kind::kConflict, "claim {} has yet to come through the watch", claim->key());
    }
  }
  ASSAY_TRY(DeletePod(holder));
  if (state.node_lost) {
    EmitEvent(*state.claim, kube::EventType::kWarning, "AllocationLost",
              fmt::format("Node {} is gone; the claim is allocated again once no pod uses it",
                          state.claim->allocation->node_name));
  }
  return {};
}

Status ClaimController::CreatePod(const kube::ResourceClaim& claim, ClaimPodRole role) {
  const kube::Collection cluster_roles{"/apis/rbac.authorization.k8s.io/v1", "clusterroles"};
  ASSAY_ASSIGN(const kube::ObjectMeta owner, client_.Get(cluster_roles, options_.owner, kube::ParseObjectMeta));
  const kube::Collection limit_ranges{"/api/v1", "limitranges", claim.in_namespace};
  ASSAY_ASSIGN(const std::vector<kube::LimitRange> ranges, client_.ListAll(limit_ranges, kube::ParseLimitRange));
  const auto created = client_.Create(kube::Pods().InNamespace(claim.in_namespace),
                                      MakeClaimPod(claim, role, LeastResources(ranges), options_, owner.uid));
  return created ? Status() : Within("cannot make the placeholder pod for the claim's users", created.error());
}

Status ClaimController::DeletePod(const kube::Pod& pod) {
  const Value options = Value::Map({{"gracePeriodSeconds", 0}, {"preconditions", Value::Map({{"uid", pod.uid}})}});
  const auto deleted = client_.Call({.verb = kube::Verb::kDelete,
                                     .collection = kube::Pods().InNamespace(pod.in_namespace),
                                     .name = pod.name,
                                     .body = options});
  return deleted || deleted.error().not_found() ? Status() : Failure(deleted.error());
}

Status ClaimController::Reserve(const kube::ResourceClaim& claim, const kube::Pod& holder) {
  const Value consumer = Value::Map({{"resource", "pods"}, {"name", holder.name}, {"uid", holder.uid}});
  // The list is merged by UID.
  const Value patch = Value::Map({{"metadata", Value::Map({{"resourceVersion", claim.resource_version}})},
                                  {"status", Value::Map({{"reservedFor", std::vector{consumer}}})}});
  ASSAY_TRY(client_.Call({.verb = kube::Verb::kPatch,
                          .collection = kube::ResourceClaims().InNamespace(claim.in_namespace),
                          .name = claim.name,
                          .subresource = "status",
                          .body = patch}));
  const std::string& node = claim.allocation->node_name;
  EmitEvent(claim, kube::EventType::kNormal, "Allocated",
            fmt::format("allocated{}, and held until it is deleted", node.empty() ? "" : " on Node " + node));
  return {};
}

void ClaimController::ReportWaiting(const ClaimState& state) {
  if (state.claim == nullptr || state.claim->terminating) return;
  if (const std::optional<std::string> reason = WhyIgnored(*state.claim)) {
    EmitEvent(*state.claim, kube::EventType::kWarning, "AllocationIgnored", *reason);
  } else if (state.placeholder != nullptr) {
    const kube::Condition* scheduled = kube::FindCondition(state.placeholder->status.conditions, "PodScheduled");
    if (scheduled == nullptr || scheduled->is_true()) return;
    EmitEvent(*state.claim, kube::EventType::kWarning, "AllocationPending",
              "the scheduler cannot allocate it yet: " + scheduled->message);
  }
}

void ClaimController::EmitEvent(const kube::ResourceClaim& claim, kube::EventType type, std::string reason,
                                std::string note) {
  if (std::exchange(last_events_[EntryKey(claim.in_namespace, claim.uid)], note) == note) return;
  LogInfo("claim {}: {}", claim.key(), Printable(note));
  events_.Record(
      {{"ResourceClaim", claim.in_namespace, claim.name, claim.uid}, type, std::move(reason), std::move(note)});
}

}  // namespace assay::claims
