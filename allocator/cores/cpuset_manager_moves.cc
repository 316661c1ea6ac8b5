// The cpuset that each container should have, and the moves that get it there.
#include "allocator/cores/cpuset_manager.h"

namespace assay {

CpusetLimits CpusetManager::DesiredCpuset(const Container& container) const {
  const CorePolicy& policy = allocator_.policy();
  const CoreLayout& layout = policy.layout;
  if (policy.kubelet_sets_cpus) return {};
  CpusetLimits wanted;
  const CoreGrant* grant = allocator_.Find(container.owner());
  if (const CpuSet own = ClaimedCpus(container) | (grant != nullptr ? grant->cpus : CpuSet()); !own.empty()) {
    // While the topology cannot be read, the grant is all there is to go by.
    wanted.cpus = layout.online().empty() ? own : own & layout.online();
    const ApiPod* spec = SpecOf(container.pod_uid);
    const bool bind_memory = grant != nullptr ? grant->bind_memory : spec != nullptr && spec->request.bind_memory;
    if (bind_memory && MayBindMemory(container)) wanted.memory_nodes = layout.MemoryNodesFor(wanted.cpus);
  } else if (!container.settled && !container.was_pinned && !container.runtime.cpuset.cpus.empty() &&
             AwaitsSpec(pods_.at(container.pod_uid)) &&
             (layout.reservable() - allocator_.reserved()).Contains(container.runtime.cpuset.cpus)) {
    // See PossiblyReservedCpus().
    return {};
  }
  // The Node's pool may share other CPUs than the common settings do.
  const CpuSet& current = container.runtime.cpuset.cpus;
  if (policy.provisional && wanted.cpus.empty() && !current.empty() && (current & allocator_.reserved()).empty()) {
    return {};
  }
  if (wanted.cpus.empty()) {
    CpuSet shared;
    if (policy.settings.confine_others && !allocator_.reserved().empty())
      shared = layout.shared() - allocator_.reserved();
    if (shared.empty() && (container.was_pinned || allocator_.ledger().confined)) shared = layout.shared();
    wanted.cpus = WithoutInflating(container, std::move(shared));
  }
  if (wanted.memory_nodes.empty() && container.was_pinned && !container.runtime.cpuset.memory_nodes.empty()) {
    wanted.memory_nodes = layout.memory_nodes();
  }
  if (policy.kubelet_sets_memory) wanted.memory_nodes = {};
  return wanted;
}

std::optional<CpusetLimits> CpusetManager::NextCpuset(const Container& container) const {
  CpusetLimits wanted = DesiredCpuset(container);
  const CpusetLimits& has = container.runtime.cpuset;
  const CpuSet& cpus = has.cpus.empty() ? allocator_.policy().layout.online() : has.cpus;
  const bool right = (wanted.cpus.empty() || wanted.cpus == cpus) &&
                     (wanted.memory_nodes.empty() || wanted.memory_nodes == has.memory_nodes);
  if (wanted.empty() || (right && container.cpuset_state == CpusetState::kApplied)) return std::nullopt;
  return wanted;
}

void CpusetManager::RecordCpuset(Container& container, const CpusetLimits& change) {
  if (!change.cpus.empty()) container.runtime.cpuset.cpus = change.cpus;
  if (!change.memory_nodes.empty()) container.runtime.cpuset.memory_nodes = change.memory_nodes;
  container.cpuset_state = CpusetState::kApplied;
  container.moved_lately = true;
}

std::vector<CpusetMove> CpusetManager::TakeMoves() {
  std::vector<CpusetMove> moves;
  if (!synchronized_) return moves;
  for (auto& [id, container] : containers_) {
    auto next = NextCpuset(container);
    if (!next) continue;
    RecordCpuset(container, *next);
    if (HoldsCores(container)) container.was_pinned = true;
    moves.push_back({id, *std::move(next)});
  }
  return moves;
}

void CpusetManager::ContainerStarted(const RuntimeSandbox& sandbox, RuntimeContainer container) {
  if (const auto found = containers_.find(container.id); found != containers_.end()) {
    // The runtime drops an update to a container that it is still creating or starting, and says nothing.
    if (!found->second.started() && found->second.moved_lately) found->second.DistrustCpuset();
    found->second.phase = Phase::kStarted;
    return;
  }
  // Some runtimes neither list nor announce a container that is created while a plugin connects.
  SandboxStarted(sandbox);
  const std::string id = container.id;
  containers_[id] = {.runtime = std::move(container), .pod_uid = sandbox.pod.uid};
  Reconcile();
}

CpusetLimits CpusetManager::UpdateContainer(const std::string& container_id, const CpusetLimits& requested) {
  const auto found = containers_.find(container_id);
  if (found == containers_.end()) return {};
  Container& container = found->second;
  CpusetLimits wanted = DesiredCpuset(container);
  // A cpuset that assay does not manage is taken as it comes.
  if (wanted.cpus.empty() && !requested.cpus.empty()) container.runtime.cpuset.cpus = requested.cpus;
  if (requested.cpus.empty() || requested.cpus == wanted.cpus) wanted.cpus = {};
  if (requested.memory_nodes.empty() || requested.memory_nodes == wanted.memory_nodes) wanted.memory_nodes = {};
  // A reply that is sent before this update lands is undone by it.
  if (!requested.empty()) container.DistrustCpuset();
  return wanted;
}

void CpusetManager::RemoveContainer(const std::string& container_id) {
  const auto stopped = containers_.extract(container_id);
  if (!stopped) return;
  // When another plugin fails a creation, the runtime drops the moves that came with it.
  if (stopped.mapped().phase == Phase::kCreatedWithUpdates) {
    for (auto& [id, container] : containers_) container.DistrustCpuset();
  }
  DropIfFinishedInit(stopped.mapped().owner());
  if (!IsActive(pods_.at(stopped.mapped().pod_uid))) Reconcile();
}

std::vector<std::string> CpusetManager::Misplaced() const {
  std::vector<std::string> ids;
  for (const auto& [id, container] : containers_) {
    if (synchronized_ && NextCpuset(container)) ids.push_back(id);
  }
  return ids;
}

std::optional<CpusetMove> CpusetManager::BeginMove(const std::string& container_id) {
  const auto found = containers_.find(container_id);
  if (found == containers_.end() || !synchronized_) return std::nullopt;
  auto next = NextCpuset(found->second);
  if (!next) return std::nullopt;
  Container& container = found->second;
  container.cpuset_state = CpusetState::kUpdating;
  if (HoldsCores(container)) container.was_pinned = true;
  return CpusetMove{container_id, *std::move(next)};
}

void CpusetManager::EndMove(const CpusetMove& move, bool succeeded) {
  const auto found = containers_.find(move.container_id);
  if (found == containers_.end()) return;
  Container& container = found->second;
  if (succeeded && container.cpuset_state == CpusetState::kUpdating && DesiredCpuset(container).cpus == move.to.cpus) {
    RecordCpuset(container, move.to);
  } else {
    container.cpuset_state = CpusetState::kUnknown;
  }
  if (!succeeded && HoldsCores(container) && IsUnpinned(container)) {
    EmitUnpinnedEvent(pods_.at(container.pod_uid), container.runtime.name,
                      "the container runtime does not move it to them; the daemon's log says why");
  }
}

std::vector<CpusetManager::Expectation> CpusetManager::TakeExpectations() {
  std::vector<Expectation> expectations;
  for (auto& [id, container] : containers_) {
    if (!synchronized_ || !container.started()) continue;
    if (container.moved_lately) {
      container.moved_lately = false;
      continue;
    }
    CpuSet cpus = DesiredCpuset(container).cpus;
    if (!cpus.empty() && !NextCpuset(container))
      expectations.push_back({id, container.runtime.cgroup, std::move(cpus)});
  }
  return expectations;
}

void CpusetManager::Drifted(const Expectation& expected, const CpuSet& found, bool set_right) {
  const auto entry = containers_.find(expected.container_id);
  if (entry == containers_.end() || entry->second.moved_lately || NextCpuset(entry->second)) return;
  Container& container = entry->second;
  Pod& pod = pods_.at(container.pod_uid);
  const std::string fault = fmt::format("container {} runs on CPUs {} and not on {}", container.runtime.name,
                                        found.ToString(), expected.cpus.ToString());
  if (!set_right) {
    container.DistrustCpuset();
    events_.push_back({CoreEvent::Kind::kDrift, pod.name, fault + "; it is being put back"});
  } else if (HoldsCores(container)) {
    EmitEvent(pod, CoreEvent::Kind::kAtRisk,
              fault + ", which a parent cgroup withholds; add those to cores.systemCpus");
  }
}

}  // namespace assay
