#include "allocator/cores/node_allocator.h"

#include <algorithm>

#include "allocator/cores/thread_placement.h"

namespace assay {
namespace {

CpuSet Granted(const Ledger& ledger) {
  CpuSet cpus;
  for (const auto& [owner, grant] : ledger.cores) cpus |= grant.cpus;
  return cpus;
}

CpuSet GrantedByThread(const Ledger& ledger) {
  CpuSet cpus;
  for (const auto& [owner, grant] : ledger.cores) {
    if (grant.by_thread) cpus |= grant.cpus;
  }
  return cpus;
}

CoreEvent EventFor(CoreEvent::Kind kind, const Owner& owner, const CoreGrant& grant, std::string message) {
  return {kind, {owner.uid, grant.in_namespace, grant.name}, std::move(message)};
}

// The part of the request that is planned with `container`. Init containers before it are done, and give up their
// grants, unless a best-effort request would take those that the scheduler counts. Nothing that follows an init
// container runs beside it, so those grants are planned anew with it, as when the pod starts over in a new sandbox.
PodRequest Remaining(const std::string& uid, const PodRequest& request, const ContainerRequest& container,
                     Ledger& ledger) {
  PodRequest remaining = request;
  remaining.containers.clear();
  for (const ContainerRequest& other : request.containers) {
    const bool alike = other.required == container.required;
    if (&other > &container && !container.is_long_running() && alike) ledger.cores.erase({uid, other.name});
    if (&other < &container && !other.is_long_running()) {
      if (alike || !other.required) ledger.cores.erase({uid, other.name});
    } else if (alike && !ledger.cores.contains({uid, other.name})) {
      remaining.containers.push_back(other);
    }
  }
  return remaining;
}

// As if the machine had only the cores that this device stands for.
void ConfineToDevice(const DeviceGrant& device, CoreReport& report) {
  const int numa_node = device.numa_node.value_or(kNoNumaNode);
  const bool isolated = device.device.ends_with(kIsolatedCoresSuffix);
  for (size_t group = 0; group < report.map.groups.size(); ++group) {
    if (report.map.groups[group].numa_node == numa_node && report.map.groups[group].isolated == isolated) continue;
    report.map.reservable[group] = report.free[group] = 0;
    for (auto& [uid, allocation] : report.pods) allocation.best_effort[group] = 0;
  }
}

}  // namespace

std::vector<std::string> CorePolicy::IsolatedNamespaces() const {
  if (isolation != IsolationLevel::kIsolated) return {};
  if (settings.isolation == IsolationLevel::kIsolated) return {"*"};
  return settings.isolated_namespaces;
}

void NodeAllocator::Revoke(const std::vector<std::string>& victims, Ledger& ledger,
                           std::vector<CoreEvent>& events) const {
  CpuSet revoked;
  for (const auto& [owner, grant] : ledger.cores) {
    if (!grant.required && std::ranges::find(victims, owner.uid) != victims.end()) revoked |= grant.cpus;
  }
  // A core that is split between pods is reported as one's, and comes free only when the others leave it too.
  const CpuSet cores = policy_.layout.WholeCores(revoked);
  std::erase_if(ledger.cores, [&](const auto& entry) {
    const auto& [owner, grant] = entry;
    if (grant.required || !grant.cpus.Intersects(grant.by_thread ? cores | revoked : revoked)) return false;
    events.push_back(EventFor(
        CoreEvent::Kind::kRevoked, owner, grant,
        fmt::format("container {} gave up CPUs {} to a pod that requires cores, and {}; request {} to keep cores "
                    "permanently",
                    owner.container, grant.cpus.ToString(),
                    grant.by_thread ? "gets others as soon as enough are free" : "now runs on the shared CPUs",
                    kReservedCoresResource)));
    return true;
  });
}

void NodeAllocator::Restore(Ledger ledger, std::vector<CoreEvent>& events) {
  ledger_ = std::move(ledger);
  SetPolicy(policy_, events);
}

void NodeAllocator::SetPolicy(CorePolicy policy, std::vector<CoreEvent>& events) {
  policy_ = std::move(policy);
  Recount();
  const CoreLayout& layout = policy_.layout;
  // The ledger can be restored before the machine and its settings are known.
  if (policy_.settings.confine_others && !layout.online().empty() && !ledger_.cores.empty() && !ledger_.confined) {
    ledger_.confined = true;
    unsaved_ = true;
  }
  for (const auto& [owner, grant] : ledger_.cores) {
    if (owner.is_claim() || layout.online().empty() || layout.reservable().Contains(grant.cpus)) continue;
    const CpuSet offline = grant.cpus - layout.online();
    events.push_back(EventFor(
        CoreEvent::Kind::kAtRisk, owner, grant,
        offline.empty()
            ? fmt::format("container {} keeps CPUs {} until its pod ends, though the node no longer reserves them",
                          owner.container, (grant.cpus - layout.reservable()).ToString())
            : fmt::format("CPUs {} of container {} are offline", offline.ToString(), owner.container)));
  }
}

const CoreGrant* NodeAllocator::Find(const Owner& owner) const {
  const auto found = ledger_.cores.find(owner);
  return found == ledger_.cores.end() ? nullptr : &found->second;
}

void NodeAllocator::Recount() {
  const CpuSet by_thread = GrantedByThread(ledger_);
  reserved_ = policy_.layout.WholeCores(Granted(ledger_) - by_thread) | by_thread;
  claimed_ = {};
  for (const auto& [uid, claim] : ledger_.claims) claimed_ |= claim.Cpus();
}

Status NodeAllocator::Commit(Ledger next) {
  Status saved = save_(next);
  // A failed write may yet have reached the disk.
  unsaved_ = !saved;
  if (!saved) return saved;
  ledger_ = std::move(next);
  Recount();
  return {};
}

CpuSet NodeAllocator::UnavailableCpus(const Ledger& ledger, const CpuSet& in_use) const {
  const CoreLayout& layout = policy_.layout;
  CpuSet taken = layout.WholeCores(Granted(ledger) | in_use);
  // The cores that should stay shared can be held from before a change of settings. Then another stands in.
  const CpuSet left = layout.shared() - taken;
  if (!left.empty() && layout.reservable().Contains(left)) taken.Add(left.First());
  return taken;
}

CoreReport NodeAllocator::Report(const CpuSet& in_use) const { return ReportOf(ledger_, in_use); }

CoreReport NodeAllocator::ReportOf(const Ledger& ledger, const CpuSet& in_use) const {
  if (policy_.unavailable) return {.unavailable = policy_.unavailable};
  const CoreLayout& layout = policy_.layout;
  CoreReport report{.map = layout.map(),
                    .free = layout.Free(UnavailableCpus(ledger, in_use)),
                    .namespaces = policy_.settings.namespaces,
                    .isolated_namespaces = policy_.IsolatedNamespaces()};
  std::map<std::string_view, std::pair<CpuSet, CpuSet>> held;
  // A core that is split between pods counts for the first.
  CpuSet counted;
  for (const auto& [owner, grant] : ledger.cores) {
    if (owner.is_claim()) continue;
    auto& [required, best_effort] = held[owner.uid];
    (grant.required ? required : best_effort) |= grant.cpus - counted;
    if (grant.by_thread) counted |= layout.WholeCores(grant.cpus);
  }
  for (const auto& [uid, cpus] : held) {
    report.pods.emplace(uid, PodAllocation{layout.Count(cpus.first), layout.Count(cpus.second - cpus.first)});
  }
  return report;
}

void NodeAllocator::Assign(const PodName& pod, const PodRequest& request, const PodPlan& plan, const CpuSet& in_use,
                           Ledger& ledger) const {
  CpuSet taken = UnavailableCpus(ledger, in_use);
  // Each takes the lowest cores that are left, so an init container's are the ones that those after it get.
  for (size_t i = 0; i < request.containers.size(); ++i) {
    if (plan.containers[i].empty()) continue;
    const ContainerRequest& container = request.containers[i];
    const CpuSet cpus = policy_.layout.Pick(plan.containers[i], taken);
    ledger.cores[{pod.uid, container.name}] = {pod.in_namespace, pod.name, cpus, container.required,
                                               request.bind_memory};
    if (container.is_long_running()) taken |= cpus;
  }
  ledger.confined |= policy_.settings.confine_others;
}

Status NodeAllocator::Reserve(const PodName& pod, const PodRequest& request, const ContainerRequest& container,
                              const CpuSet& in_use, std::vector<CoreEvent>& events) {
  Ledger next = ledger_;
  const PodRequest remaining = Remaining(pod.uid, request, container, next);
  CoreReport report = ReportOf(next, in_use);
  const auto plan = PlanPod(report, pod.in_namespace, remaining);
  if (!plan) return Invalid("{}", Describe(plan.error(), report, remaining));
  for (const PlacementError& fallback : plan->fallbacks) {
    if (remaining.containers[fallback.container].name != container.name) continue;
    return Invalid("{}", Describe(fallback, report, remaining));
  }

  std::vector<CoreEvent> revocations;
  Revoke(plan->revoked, next, revocations);
  // What the plan counted on is not all free if a revoked core has to stand in as the shared one.
  report.free = policy_.layout.Free(UnavailableCpus(next, in_use));
  if (!FitsIn(plan->allocation.required, report.free)) {
    return Invalid("container {} asks for {}, and the last core must stay shared", container.name,
                   Describe(container.core_request));
  }
  Assign(pod, remaining, *plan, in_use, next);
  if (const Status saved = Commit(std::move(next)); !saved) {
    return Within(fmt::format("the cores of container {} cannot be recorded", container.name), saved.error());
  }
  std::ranges::move(revocations, std::back_inserter(events));
  return {};
}

Status NodeAllocator::ReserveThreads(const PodName& pod, const PodRequest& request, const CpuSet& in_use) {
  const CoreLayout& layout = policy_.layout;
  const ContainerRequest& container = request.containers.front();
  const int threads = static_cast<int>(std::min<int64_t>(container.cpu_millis / 1000, CpuSet::kLimit));
  const CpuSet spare = (layout.WholeCores(GrantedByThread(ledger_)) & layout.reservable()) - reserved_ - in_use;
  const auto cpus = PlaceThreads(layout, UnavailableCpus(ledger_, in_use), spare, threads, container.core_request);
  if (!cpus || (*cpus | reserved_).Contains(layout.shared())) {
    return Invalid("container {} is Guaranteed {} CPUs, and too few that suit it are free", container.name, threads);
  }
  Ledger next = ledger_;
  next.cores[{pod.uid, container.name}] = {.in_namespace = pod.in_namespace,
                                           .name = pod.name,
                                           .cpus = *cpus,
                                           .bind_memory = request.bind_memory,
                                           .by_thread = true};
  next.confined |= policy_.settings.confine_others;
  if (const Status saved = Commit(std::move(next)); !saved) {
    return Within(fmt::format("the CPUs of container {} cannot be recorded", container.name), saved.error());
  }
  return {};
}

bool NodeAllocator::Adopt(const Owner& owner, const CoreGrant& grant) {
  const CoreLayout& layout = policy_.layout;
  const bool splits_cores = layout.WholeCores(grant.cpus) != grant.cpus;
  if (grant.cpus.empty() || (splits_cores && !grant.by_thread) || grant.cpus.Intersects(reserved_) ||
      (grant.cpus | reserved_).Contains(layout.shared())) {
    return false;
  }
  ledger_.cores[owner] = grant;
  ledger_.confined |= policy_.settings.confine_others;
  unsaved_ = true;
  reserved_ |= grant.cpus;
  return true;
}

void NodeAllocator::Drop(const Owner& owner) {
  if (ledger_.cores.erase(owner) > 0) unsaved_ = true;
  Recount();
}

void NodeAllocator::ReleasePodsUnless(const std::function<bool(const std::string&)>& is_active) {
  const auto ended = [&](const auto& entry) { return !entry.first.is_claim() && !is_active(entry.first.uid); };
  if (std::erase_if(ledger_.cores, ended) == 0) return;
  unsaved_ = true;
  Recount();
}

Status NodeAllocator::Flush() {
  if (!unsaved_) return {};
  ASSAY_TRY(save_(ledger_));
  unsaved_ = false;
  return {};
}

Result<CpuSet> NodeAllocator::PickForClaim(const ClaimGrant& claim, const DeviceGrant& device, const CpuSet& in_use,
                                           Ledger& ledger, std::vector<CoreEvent>& revocations) const {
  if (policy_.settings.offer_as != CoresOfferedAs::kClaims) {
    return Invalid("the node no longer offers cores as claims; request {} instead", kReservedCoresResource);
  }
  CoreReport report = ReportOf(ledger, in_use);
  ConfineToDevice(device, report);
  // The cpu request is checked when a container is created.
  const PodRequest request{.containers = {{.required = true, .cpu_millis = INT32_MAX, .core_request = {device.cores}}}};
  const auto plan = PlanPod(report, claim.in_namespace, request);
  if (!plan && plan.error().reason == PlacementError::Reason::kUnavailable) {
    return Unavailable("the node offers no cores: {}", *report.unavailable);
  }
  if (!plan && plan.error().reason == PlacementError::Reason::kNamespace) {
    return Invalid("the namespace {} is not in the node's cores.namespaces", claim.in_namespace);
  }
  if (plan) Revoke(plan->revoked, ledger, revocations);
  const CpuSet taken = UnavailableCpus(ledger, in_use);
  if (!plan || !FitsIn(plan->allocation.required, policy_.layout.Free(taken))) {
    return Fail(Error::Kind::kConflict, "{} has fewer than {} cores free; it waits for the pods that hold them to end",
                device.device, device.cores);
  }
  return policy_.layout.Pick(plan->allocation.required, taken);
}

Status NodeAllocator::Prepare(const std::string& uid, ClaimGrant claim, const CpuSet& in_use,
                              std::vector<CoreEvent>& events) {
  // A claim whose pods were deleted by force can be allocated anew before the kubelet has unprepared it.
  if (const auto held = ledger_.claims.find(uid); held != ledger_.claims.end() && SameAllocation(held->second, claim)) {
    return Flush();
  }
  ASSAY_TRY(CheckDevicesFree(ledger_.claims, uid, claim));
  Ledger next = ledger_;
  const Owner owner{uid, ""};
  next.cores.erase(owner);
  std::vector<CoreEvent> revocations;
  for (DeviceGrant& device : claim.devices) {
    if (device.cores == 0) continue;
    ASSAY_ASSIGN(device.cpus, PickForClaim(claim, device, in_use, next, revocations));
    next.cores[owner] = {claim.in_namespace, claim.name, claim.Cpus(), true};
    next.confined |= policy_.settings.confine_others;
  }
  next.claims[uid] = std::move(claim);
  if (const Status saved = Commit(std::move(next)); !saved) return Within("it cannot be recorded", saved.error());
  std::ranges::move(revocations, std::back_inserter(events));
  return {};
}

void NodeAllocator::Relocate(std::string_view device, const std::vector<std::string>& hardware_paths) {
  for (auto& [uid, claim] : ledger_.claims) {
    for (DeviceGrant& grant : claim.devices) {
      if (grant.device != device || grant.hardware_paths == hardware_paths) continue;
      grant.hardware_paths = hardware_paths;
      unsaved_ = true;
    }
  }
}

Status NodeAllocator::Unprepare(const std::string& uid) {
  if (ledger_.claims.erase(uid) > 0) unsaved_ = true;
  Drop({uid, ""});
  return Flush();
}

}  // namespace assay
