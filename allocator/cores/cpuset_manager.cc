// Which containers get cores, and when they lose them. The cpusets that follow are in cpuset_manager_moves.cc.
#include "allocator/cores/cpuset_manager.h"

#include <algorithm>

#include "allocator/cores/near_targets.h"

namespace assay {
namespace {

using Kind = CoreEvent::Kind;

// A message can hold figures that keep changing.
constexpr size_t kMaxMessagesKept = 64;

constexpr const char* kRunsShared = "; it runs on the shared CPUs";

// The runtime does not pass on extended resources. This is what shows of them in a pod's annotations.
bool SeemsRequired(const StringMap& annotations, const RuntimeContainer& container) {
  if (const auto placement = annotations.find(kPlacementAnnotation); placement != annotations.end()) {
    return ParsePlacementHint(placement->second).value_or(PlacementHint()).contains(container.name);
  }
  const auto best_effort = [](const auto& annotation) { return annotation.first.starts_with(kBestEffortPrefix); };
  return container.cpu_millis >= 1000 && std::ranges::none_of(annotations, best_effort) &&
         (annotations.contains(kAlignmentAnnotation) || annotations.contains(kKindAnnotation) ||
          annotations.contains(kBindMemoryAnnotation) || annotations.contains(kNearAnnotation) ||
          annotations.contains(kIsolationAnnotation));
}

CoreEvent GrantEvent(Kind kind, const PodName& pod, const std::string& container, const CoreGrant& grant,
                     const CoreLayout& layout) {
  const CpuSet nodes = layout.NumaNodes(grant.cpus);
  std::string message = fmt::format("container {} has CPUs {} to itself", container, grant.cpus.ToString());
  if (!nodes.empty()) message += fmt::format(", on NUMA node{} {}", nodes.size() > 1 ? "s" : "", nodes.ToString());
  if (kind == Kind::kGrantedLate) message += "; it had started without them, so they are not in ASSAY_RESERVED_CPUS";
  Alignment alignment = Alignment::kNone;
  if (nodes.size() == 1) alignment = Alignment::kNuma;
  if (layout.map().Caches(layout.Count(grant.cpus)).size() == 1) alignment = Alignment::kCache;
  return {kind, pod, std::move(message), grant.required, alignment};
}

}  // namespace

void CpusetManager::Restore(Ledger ledger) {
  allocator_.Restore(std::move(ledger), events_);
  restored_ = true;
}

void CpusetManager::SetPolicy(CorePolicy policy) {
  if (policy == allocator_.policy()) return;
  allocator_.SetPolicy(std::move(policy), events_);
  Reconcile();
}

CpusetManager::Pod& CpusetManager::UpsertPod(const RuntimeSandbox& sandbox) {
  Pod& pod = pods_[sandbox.pod.uid];
  pod.name = sandbox.pod;
  pod.annotations = sandbox.annotations;
  pod.is_static = sandbox.is_static;
  pod.handler = sandbox.handler;
  return pod;
}

std::vector<CpusetMove> CpusetManager::Synchronize(const std::vector<RuntimeSandbox>& sandboxes,
                                                   std::vector<RuntimeContainer> containers) {
  for (auto& [uid, pod] : pods_) {
    pod.live_sandboxes.clear();
    pod.doubtful_sandboxes.clear();
  }
  std::map<std::string_view, Pod*> owners;
  for (const RuntimeSandbox& sandbox : sandboxes) {
    owners[sandbox.id] = &UpsertPod(sandbox);
    owners[sandbox.id]->doubtful_sandboxes.insert(sandbox.id);
    owners[sandbox.id]->listed = true;
  }
  const auto before = std::exchange(containers_, {});
  for (RuntimeContainer& runtime : containers) {
    const auto owner = owners.find(runtime.sandbox_id);
    if (owner == owners.end()) continue;
    Pod& pod = *owner->second;
    pod.doubtful_sandboxes.erase(runtime.sandbox_id);
    pod.live_sandboxes.insert(runtime.sandbox_id);
    const auto earlier = before.find(runtime.id);
    Container& container = containers_[runtime.id] = earlier == before.end() ? Container() : earlier->second;
    container.pod_uid = pod.name.uid;
    // A request that was under way may have landed after the runtime made its list.
    const bool was_updating = container.cpuset_state == CpusetState::kUpdating;
    container.cpuset_state = was_updating ? CpusetState::kUnknown : CpusetState::kApplied;
    container.phase = Phase::kStarted;
    container.runtime = std::move(runtime);
  }
  synchronized_ = true;
  Reconcile();
  return TakeMoves();
}

void CpusetManager::SandboxStarted(const RuntimeSandbox& sandbox) {
  Pod& pod = UpsertPod(sandbox);
  pod.live_sandboxes.insert(sandbox.id);
  // The kubelet stops a pod's other sandboxes before it goes on with one.
  pod.doubtful_sandboxes.clear();
}

void CpusetManager::SandboxStopped(const RuntimeSandbox& sandbox) {
  const auto found = pods_.find(sandbox.pod.uid);
  if (found == pods_.end()) return;
  Pod& pod = found->second;
  if (pod.live_sandboxes.erase(sandbox.id) > 0) pod.doubtful_sandboxes.clear();
  pod.doubtful_sandboxes.erase(sandbox.id);
  std::erase_if(containers_, [&](const auto& entry) { return entry.second.runtime.sandbox_id == sandbox.id; });
  Reconcile();
}

// containerd lists stopped sandboxes as if they ran, and says nothing when one from before its own restart stops. So a
// listed pod has also ended when the API server says so and none of its containers runs.
bool CpusetManager::IsActive(const Pod& pod) const {
  if (pod.live_sandboxes.empty() && pod.doubtful_sandboxes.empty()) return false;
  if (!pod.listed || !api_pods_) return true;
  if (const ApiPod* spec = SpecOf(pod.name.uid); spec != nullptr && !spec->finished) return true;
  const auto is_mirror = [&](const auto& entry) {
    return entry.second.mirror_of == pod.name.uid && !entry.second.finished;
  };
  if (pod.is_static && std::ranges::any_of(*api_pods_, is_mirror)) return true;
  return std::ranges::any_of(containers_, [&](const auto& entry) { return entry.second.pod_uid == pod.name.uid; });
}

PodRequest CpusetManager::RequestOf(const Pod& pod, const RuntimeContainer& container) const {
  if (const ApiPod* spec = SpecOf(pod.name.uid)) return spec->request;
  // Without the spec, each container stands alone, and nothing is known of the others' names.
  StringMap annotations = pod.annotations;
  std::erase_if(annotations, [&](const auto& entry) {
    return entry.first.starts_with(kBestEffortPrefix) && entry.first.substr(kBestEffortPrefix.size()) != container.name;
  });
  return ReadPodRequest(
      annotations, {{.name = container.name, .cpu_millis = container.cpu_millis, .guaranteed = container.guaranteed}});
}

bool CpusetManager::HasRequiredGrant(const Owner& owner) const {
  const CoreGrant* grant = allocator_.Find(owner);
  return grant != nullptr && grant->required;
}

// Whether the node's settings or the pod's handler have yet to be read.
bool CpusetManager::IsProvisional(const Pod& pod) const {
  return allocator_.policy().provisional || !handlers_.KindOf(pod.handler);
}

// Without its pod's spec, a container that has no grant or one that can be revoked may yet turn out to require cores.
bool CpusetManager::IsFinal(const Container& container) const {
  const Pod& pod = pods_.at(container.pod_uid);
  return !IsProvisional(pod) && (HasRequiredGrant(container.owner()) || !AwaitsSpec(pod));
}

void CpusetManager::EmitEvent(Pod& pod, Kind kind, std::string message) {
  if (pod.emitted.size() >= kMaxMessagesKept) pod.emitted.clear();
  if (pod.emitted.insert(message).second) events_.push_back({kind, pod.name, std::move(message)});
}

void CpusetManager::ReportIgnoredAnnotation(const std::string& pod_uid, std::string message) {
  if (const auto pod = pods_.find(pod_uid); pod != pods_.end())
    EmitEvent(pod->second, Kind::kIgnored, std::move(message));
}

void CpusetManager::WarnIfIsolated(Pod& pod, const std::string& container, const CpuSet& cpus) {
  const CoreLayout& layout = allocator_.policy().layout;
  if (layout.map().prefer_isolated || !cpus.Intersects(layout.isolated())) return;
  if (kube::ValueOf(pod.annotations, kIsolationAnnotation) == NameOf(IsolationLevel::kIsolated)) return;
  EmitEvent(
      pod, Kind::kIsolated,
      fmt::format("container {} has CPUs {}, which were isolated at boot, since no others fit. The kernel balances no "
                  "load among them, so its threads must pin themselves",
                  container, cpus.ToString()));
}

bool CpusetManager::IsRunning(const Owner& owner) const {
  return std::ranges::any_of(
      containers_, [&](const auto& entry) { return entry.second.owner() == owner && !entry.second.blocked(); });
}

// The caller emits the event for an error, since only it knows what becomes of the container.
Status CpusetManager::Allocate(Pod& pod, const PodRequest& request, const ContainerRequest& requested) {
  if (allocator_.Find({pod.name.uid, requested.name}) != nullptr) return {};
  std::map<std::string_view, CpuSet> before;
  for (const ContainerRequest& container : request.containers) {
    if (const CoreGrant* grant = allocator_.Find({pod.name.uid, container.name})) before[container.name] = grant->cpus;
  }
  const PodRequest local = Localize(pod, request);
  Status reserved = CheckHandlerPins(pod, requested.name);
  if (reserved) {
    reserved = allocator_.Reserve(pod.name, local, *local.Find(requested.name), PossiblyReservedCpus(), events_);
  }
  if (reserved || !requested.required) pod.decided = true;
  if (!reserved) return reserved;
  for (const ContainerRequest& container : local.containers) {
    const CoreGrant* grant = allocator_.Find({pod.name.uid, container.name});
    if (grant != nullptr && grant->cpus != before[container.name]) AnnounceGrant(pod, container, *grant);
  }
  return {};
}

void CpusetManager::AnnounceGrant(Pod& pod, const ContainerRequest& container, const CoreGrant& grant) {
  const Kind kind = IsRunning({pod.name.uid, container.name}) ? Kind::kGrantedLate : Kind::kGranted;
  events_.push_back(GrantEvent(kind, pod.name, container.name, grant, allocator_.policy().layout));
  WarnIfIsolated(pod, container.name, grant.cpus);
  WarnIfDistant(pod, container, grant.cpus);
}

// A grant makes way for a new answer if its CPUs are all offline, if it may no longer be enforced or a sandbox would
// ignore it, or if the pod's spec has ceased to pay for it.
Status CpusetManager::DropIfUnusable(const Container& created, bool can_be_served) {
  const CoreGrant* grant = allocator_.Find(created.owner());
  if (grant == nullptr) return {};
  const bool still_asked_for = can_be_served || grant->required || !HasSpec(created.pod_uid);
  if (still_asked_for && IsCoveredBySpec(created.owner(), *grant) && !IsSandboxed(pods_.at(created.pod_uid)) &&
      DesiredCpuset(created).cpus.Intersects(grant->cpus)) {
    return {};
  }
  // Without the spec, only a lesser request could take the place of a required grant.
  if (grant->required && (!can_be_served || !HasSpec(created.pod_uid))) {
    return Unavailable("CPUs {} of container {} cannot be used, and the API server has yet to tell assay of its pod",
                       grant->cpus.ToString(), created.runtime.name);
  }
  allocator_.Drop(created.owner());
  return {};
}

// The scheduler counts a required init container for as long as its pod lives, and a best-effort one not at all.
void CpusetManager::DropIfFinishedInit(const Owner& owner) {
  const CoreGrant* grant = allocator_.Find(owner);
  const ApiPod* spec = SpecOf(owner.uid);
  if (grant == nullptr || grant->required || spec == nullptr || IsRunning(owner)) return;
  const ContainerRequest* requested = spec->request.Find(owner.container);
  if (requested != nullptr && !requested->is_long_running()) allocator_.Drop(owner);
}

// For init containers whose end went unheard. Those that have yet to run keep what was planned for them.
void CpusetManager::DropInitGrantsBefore(const Container& later) {
  const ApiPod* spec = SpecOf(later.pod_uid);
  if (spec == nullptr) return;
  const std::vector<std::string>& order = spec->request.start_order;
  const auto position = std::ranges::find(order, later.runtime.name);
  // An ephemeral container starts at any time.
  if (position == order.end()) return;
  for (auto name = order.begin(); name != position; ++name) DropIfFinishedInit({later.pod_uid, *name});
}

bool CpusetManager::NeedsSpec(const RuntimeSandbox& sandbox, const RuntimeContainer& container) const {
  const Owner owner{sandbox.pod.uid, container.name};
  if (sandbox.is_static || HasSpec(owner.uid) || IsDeleted(owner.uid)) return false;
  if (container.latch != LatchState::kNone) return !HasRequiredGrant(owner);
  const bool spec_matters = allocator_.policy().expects_required || !allocator_.ledger().claims.empty();
  return spec_matters && allocator_.Find(owner) == nullptr;
}

Result<CpusetManager::Creation> CpusetManager::AddContainer(const RuntimeSandbox& sandbox, RuntimeContainer container) {
  // The runtime does not always say that it gave up an earlier attempt, or that one failed at the latch.
  const auto abandoned = std::ranges::find_if(containers_, [&](const auto& entry) {
    const Container& earlier = entry.second;
    return (!earlier.started() || earlier.blocked()) && earlier.owner() == Owner{sandbox.pod.uid, container.name};
  });
  if (abandoned != containers_.end()) RemoveContainer(std::string(abandoned->first));
  SandboxStarted(sandbox);
  Pod& pod = pods_[sandbox.pod.uid];
  if (container.latch != LatchState::kNone && AwaitsSpec(pod) && !HasRequiredGrant({pod.name.uid, container.name})) {
    return Unavailable("container {} requires cores, and the API server has yet to tell assay of its pod",
                       container.name);
  }
  const PodRequest request = RequestOf(pod, container);
  for (const std::string& message : request.ignored) EmitEvent(pod, Kind::kIgnored, message);

  Container created{.runtime = std::move(container), .pod_uid = pod.name.uid, .phase = Phase::kCreated};
  containers_.erase(created.runtime.id);
  const ContainerRequest* requested = request.Find(created.runtime.name);
  ASSAY_TRY(CheckClaimedCores(created));
  DropOutdatedThreadGrants(&created);
  ASSAY_TRY(DropIfUnusable(created, requested != nullptr || GuaranteedRequest(pod, created.runtime)));
  DropInitGrantsBefore(created);
  if (const Status served = requested != nullptr ? Allocate(pod, request, *requested) : Status(); !served) {
    EmitEvent(pod, requested->required ? Kind::kRefused : Kind::kFallback,
              served.error().message + (requested->required ? "" : kRunsShared));
    if (requested->required) return Failure(served.error());
  }
  ASSAY_TRY(AdmitIsolation(created));
  Creation creation{.reserved = HoldsCores(created)};
  creation.fell_back = requested != nullptr && allocator_.Find(created.owner()) == nullptr && !IsProvisional(pod);
  if (!creation.reserved && allocator_.policy().expects_required && AwaitsSpec(pod) &&
      SeemsRequired(pod.annotations, created.runtime)) {
    return Unavailable("container {} seems to require cores, and the API server has yet to tell assay of its pod",
                       created.runtime.name);
  }
  PinGuaranteed(created);
  creation.reserved = HoldsCores(created);
  // This container may have taken their CPUs, or an init container's may have come free.
  for (const auto& [id, other] : containers_) PinGuaranteed(other);
  CheckHugePages(created);
  created.runtime.env_cpus = {};
  created.runtime.latch = LatchState::kNone;
  created.runtime.fell_back = creation.fell_back;
  created.settled = IsFinal(created);
  creation.moves = TakeMoves();
  creation.cpuset = NextCpuset(created).value_or(CpusetLimits());
  if (creation.reserved) creation.cpuset = DesiredCpuset(created);
  RecordCpuset(created, creation.cpuset);
  created.was_pinned = creation.reserved;
  created.moved_lately = false;
  if (!creation.moves.empty()) created.phase = Phase::kCreatedWithUpdates;
  containers_.emplace(created.runtime.id, created);
  return creation;
}

// A container that runs on CPUs of its own with no grant, and whose pod is not known yet, may well require them.
CpuSet CpusetManager::PossiblyReservedCpus() const {
  CpuSet cpus;
  for (const auto& [id, container] : containers_) {
    if (container.settled || !AwaitsSpec(pods_.at(container.pod_uid))) continue;
    if (container.was_pinned || allocator_.Find(container.owner()) != nullptr) continue;
    const CpuSet& own = container.runtime.cpuset.cpus;
    if (allocator_.policy().layout.reservable().Contains(own)) cpus |= own;
  }
  return cpus;
}

// A container that asks in both ways passes for best effort until its spec is known. If it runs on as many cores as it
// requires, it is then adopted on them.
void CpusetManager::DropSupersededGrants() {
  std::vector<Owner> superseded;
  for (const auto& [owner, grant] : allocator_.ledger().cores) {
    if (grant.required || !HasSpec(owner.uid)) continue;
    const ContainerRequest* requested = SpecOf(owner.uid)->request.Find(owner.container);
    if (requested != nullptr && requested->required) superseded.push_back(owner);
  }
  for (const Owner& owner : superseded) {
    allocator_.Drop(owner);
    for (auto& [id, container] : containers_) {
      if (container.owner() == owner) container.settled = false;
    }
  }
}

void CpusetManager::AdoptIfPinned(Container& container) {
  Pod& pod = pods_.at(container.pod_uid);
  const PodRequest request = RequestOf(pod, container.runtime);
  const ContainerRequest* requested = request.Find(container.runtime.name);
  const CpuSet& cpus = container.runtime.cpuset.cpus;
  const CoreLayout& layout = allocator_.policy().layout;
  // The shared CPUs always include some that cannot be reserved, so they never pass for a grant.
  const bool pinned = !cpus.empty() && layout.reservable().Contains(cpus);
  const bool matches_env = !cpus.empty() && cpus == container.runtime.env_cpus;
  if (requested != nullptr && (pinned || matches_env)) container.was_pinned = true;
  if (allocator_.Find(container.owner()) == nullptr) {
    const bool plausible = requested != nullptr
                               ? (pinned || matches_env) && layout.CoresIn(cpus) == requested->core_request.cores
                               : pinned && matches_env && AwaitsSpec(pod);
    const CoreGrant grant{pod.name.in_namespace, pod.name.name, cpus, requested == nullptr || requested->required,
                          request.bind_memory};
    if (!plausible || !allocator_.Adopt(container.owner(), grant)) return;
  }
  container.was_pinned = true;
  pod.decided = true;
  container.settled = IsFinal(container);
}

void CpusetManager::AllocateLate(Container& container, bool required) {
  Pod& pod = pods_.at(container.pod_uid);
  if (IsProvisional(pod)) return;
  const PodRequest request = RequestOf(pod, container.runtime);
  const ContainerRequest* requested = request.Find(container.runtime.name);
  if (requested != nullptr && requested->required != required) return;
  for (const std::string& message : request.ignored) EmitEvent(pod, Kind::kIgnored, message);
  // One that fell back or was revoked has had its answer, and a restart of the daemon is no reason for another.
  const bool answered = container.runtime.fell_back || !container.runtime.env_cpus.empty();
  if (requested != nullptr && !required && answered) {
    pod.decided = true;
  } else if (const Status served = requested != nullptr ? Allocate(pod, request, *requested) : Status(); !served) {
    if (required) {
      EmitUnpinnedEvent(pod, requested->name, served.error().message);
      return;
    }
    EmitEvent(pod, Kind::kFallback, served.error().message + kRunsShared);
    container.runtime.fell_back = true;
  }
  container.settled = IsFinal(container);
}

void CpusetManager::Reconcile() {
  if (!synchronized_) return;
  std::erase_if(pods_, [this](const auto& entry) { return !IsActive(entry.second); });
  allocator_.ReleasePodsUnless([this](const std::string& uid) { return pods_.contains(uid); });
  const CorePolicy& policy = allocator_.policy();
  if (!policy.kubelet_sets_cpus && !policy.layout.online().empty()) {
    const auto for_unsettled = [this](const auto& act) {
      for (auto& [id, container] : containers_) {
        if (!container.settled && !container.blocked()) act(container);
      }
    };
    DropSupersededGrants();
    DropOutdatedThreadGrants();
    for (const auto& [id, container] : containers_) DropInitGrantsBefore(container);
    // What runs on cores keeps them, and what requires cores comes before what would like some.
    for_unsettled([this](Container& container) { AdoptIfPinned(container); });
    for (auto& [id, container] : containers_) AdoptGuaranteed(container);
    CheckCpuRequests();
    for_unsettled([this](Container& container) { AllocateLate(container, true); });
    for (const auto& [id, container] : containers_) PinGuaranteed(container);
    for_unsettled([this](Container& container) { AllocateLate(container, false); });
  }
  // A failure shows at the next Flush.
  std::ignore = allocator_.Flush();
}

CoreReport CpusetManager::Report() const {
  CoreReport report = allocator_.Report(PossiblyReservedCpus());
  for (const auto& [uid, pod] : pods_) {
    if (!pod.decided || report.unavailable) continue;
    report.pods.try_emplace(uid, PodAllocation{report.map.None(), report.map.None()});
  }
  return report;
}

}  // namespace assay
