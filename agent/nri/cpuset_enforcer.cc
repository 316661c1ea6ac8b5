#include "agent/nri/cpuset_enforcer.h"

#include "agent/dra/cdi_files.h"
#include "agent/nri/core_metrics.h"
#include "agent/plan/cpu_topology.h"
#include "lib/base/log.h"
#include "probes/kubelet_config.h"
#include "probes/runtimes/handlers.h"

namespace assay::agent {
namespace {

const char* ReasonOf(CoreEvent::Kind kind) {
  using enum CoreEvent::Kind;
  switch (kind) {
    case kGranted:
      return "CoresReserved";
    case kGrantedLate:
      return "CoresReservedLate";
    case kFallback:
      return "CoresShared";
    case kRefused:
      return "CoresRefused";
    case kUnpinned:
      return "CoresMissing";
    case kResizeRefused:
      return "CoresResizeRefused";
    case kRevoked:
      return "CoresRevoked";
    case kIgnored:
      return "AnnotationIgnored";
    case kDrift:
      return "CpusetDrifted";
    case kIsolated:
      return "CoresIsolated";
    case kDistant:
      return "CoresDistant";
    case kMemoryNotBound:
      return "MemoryNotBound";
    case kNotIsolated:
      return "CoresNotIsolated";
    case kThrottled:
      return "CoresThrottled";
    case kAtRisk:
      break;
  }
  return "CoresAtRisk";
}

std::map<std::string, CpuSet, std::less<>> NumaNodesOfDevices(const Inventory& inventory, const kube::Node& node) {
  // What is published stands until the probe answers, or a restart would write.
  if (inventory.accelerators.pending()) {
    return ParseCoreReport(kube::ValueOf(node.annotations, kCoresAnnotation)).value_or(CoreReport()).devices;
  }
  std::map<std::string, CpuSet, std::less<>> nodes;
  if (!inventory.accelerators.value) return nodes;
  for (const Accelerator& device : *inventory.accelerators.value) {
    if (device.numa_node) nodes[std::string(ToString(device.kind))].Add(*device.numa_node);
  }
  return nodes;
}

HandlerSandboxes HandlersOf(const Inventory& inventory) {
  const std::optional<Runtime>& runtime = inventory.runtimes.value;
  HandlerSandboxes handlers{.probed = runtime || !inventory.runtimes.pending()};
  if (!runtime) return handlers;
  for (const RuntimeHandler& handler : runtime->handlers) {
    const auto kind = runtimes::SandboxKindOf(handler.spec);
    if (!kind) continue;
    handlers.found[handler.name] = *kind;
    if (handler.name == runtime->default_handler) handlers.found[""] = *kind;
  }
  return handlers;
}

std::vector<std::string> SandboxedHandlers(const HandlerSandboxes& handlers, const kube::Node& node) {
  if (handlers.probed) return handlers.Sandboxed();
  return ParseCoreReport(kube::ValueOf(node.annotations, kCoresAnnotation)).value_or(CoreReport()).sandboxed_handlers;
}

IsolationLevel HighestLevelAskedFor(const CoreSettings& settings) {
  return settings.isolated_namespaces.empty() ? settings.isolation : IsolationLevel::kIsolated;
}

IsolationSupport LimitedBySettings(IsolationSupport support, const CoreSettings& settings) {
  if (!settings.confine_others) {
    return {IsolationLevel::kContainers, "cores.confineOthers is false, and a cpuset partition would confine them"};
  }
  if (support.level == IsolationLevel::kIsolated && HighestLevelAskedFor(settings) != IsolationLevel::kIsolated) {
    return {IsolationLevel::kExclusive, "the node's cores.isolatedNamespaces allows no namespace"};
  }
  return support;
}

}  // namespace

CpusetEnforcer::CpusetEnforcer(HostFs host, metrics::Registry& registry, Hooks hooks, ReconcileIntervals intervals,
                               CoreIsolator::Options isolation)
    : host_(std::move(host)),
      registry_(registry),
      hooks_(std::move(hooks)),
      store_(
          host_, registry, [this](const CoreEvent& event) { EmitEvent(event); },
          [this] {
            reconciler_.Enqueue();
            noise_.Enqueue();
            isolator_.Enqueue();
          }),
      isolator_(
          host_, store_, registry, isolation, [this](const CoreEvent& event) { EmitEvent(event); }, hooks_.on_change),
      device_guard_(host_, store_, hooks_.record),
      latch_events_(host_, store_, hooks_.record),
      locator_(host_, store_),
      noise_(host_, store_, registry, intervals.noise),
      reconciler_(host_, store_, registry, hooks_.on_change, intervals) {
  InitCoreMetrics(registry_);
}

CorePolicy CpusetEnforcer::PolicyOf(const CoreInputs& inputs) const {
  const KubeletPolicies kubelet = ReadKubeletPolicies(host_, inputs.kubelet_directory);
  CorePolicy policy{.settings = inputs.cores,
                    .provisional = inputs.provisional,
                    .kubelet_sets_cpus = kubelet.static_cpus,
                    .kubelet_sets_memory = kubelet.static_memory};
  if (inputs.provisional) {
    // Nothing is granted, and what runs stays as it is: every core that any pool could reserve counts as reservable,
    // and other containers are confined only if they were.
    policy.settings.keep_shared = 1;
    policy.settings.system_cpus = {};
    policy.settings.confine_others = ReadLedger(host_).value_or(Ledger()).confined || HasConfinementMark(host_);
  }
  IsolationSupport isolation = LimitedBySettings(isolator_.support(), policy.settings);
  policy.isolation = isolation.level;
  policy.isolation_limit = std::move(isolation.reason);
  if (inputs.offer_as == CoresOfferedAs::kResource) policy.settings.offer_as = CoresOfferedAs::kResource;
  const std::optional<Topology>& topology = inputs.inventory.topology.value;
  if (topology) policy.layout = CoreLayout(ToCpuTopology(*topology), policy.settings);
  if (!inputs.cores.enabled) {
    policy.unavailable = "cores.enabled is false";
  } else if (kubelet.static_cpus) {
    policy.unavailable = "the kubelet's CPU manager policy is static, so it sets cpusets itself; change it to none";
  } else if (!topology) {
    policy.unavailable = "its CPUs cannot be read; `assay topology` on the node says why";
  } else if (policy.layout.reservable().empty()) {
    policy.unavailable =
        "cores.keepShared and cores.systemCpus leave no core to reserve, with what the kubelet and the pods' cpuset "
        "set aside";
  }
  policy.expects_required =
      !policy.unavailable || (inputs.node != nullptr && inputs.node->status.capacity.contains(kReservedCoresResource));
  if (inputs.provisional && !policy.unavailable)
    policy.unavailable = "assay has yet to read its Node from the API server";
  return policy;
}

// Knowing the pods lets the reply to Synchronize put everything right. Containers start without assay meanwhile.
void CpusetEnforcer::AwaitPods() {
  constexpr Milliseconds kPodListWait(200);
  if (!store_.Read([](const CpusetManager& manager) { return manager.allocator().policy().expects_required; })) return;
  hooks_.need_pods();
  store_.Await([](const CpusetManager& manager) { return manager.api_pods().has_value(); }, kPodListWait);
}

void CpusetEnforcer::Connect(const CoreInputs& inputs) {
  // What was restricted before cores were turned off must still be widened, and held devices guarded.
  const auto has_allocations = [this] {
    const Ledger ledger = ReadLedger(host_).value_or(Ledger());
    return ledger.confined || !ledger.cores.empty() || !ledger.claims.empty() || HasConfinementMark(host_);
  };
  const bool wanted = inputs.cores.enabled || !inputs.nri.node_labels.empty() || has_allocations();
  if (connection_ && (!wanted || connection_->socket() != inputs.nri.socket)) connection_.reset();
  if (connection_ || !wanted) return;
  const auto labels = [this] {
    const MutexLock lock(mutex_);
    return labels_;
  };
  connection_.emplace(host_, inputs.nri.socket, store_, isolator_, device_guard_, locator_, registry_,
                      NriConnection::Hooks{.on_reachable = [this] { AwaitPods(); },
                                           .on_change = hooks_.on_change,
                                           .on_unknown_pod = hooks_.on_unknown_pod,
                                           .labels = labels});
}

std::optional<std::string> CpusetEnforcer::WhyDisconnected() const {
  if (!connection_) return "cores.enabled is false";
  NriStatus status = connection_->status();
  if (status.state != NriStatus::State::kDisconnected) return std::nullopt;
  return std::move(status.reason);
}

CoreOffer CpusetEnforcer::Update(const CoreInputs& inputs) {
  const CorePolicy policy = PolicyOf(inputs);
  locator_.SetSources({inputs.kubelet_directory, inputs.devices, inputs.other_slices});
  if (const auto& topology = inputs.inventory.topology.value) noise_.SetCgroupRoot(topology->kubelet.cgroup_root);
  const auto pins = [](const CorePolicy& it) { return it.settings.pin_guaranteed && !it.unavailable; };
  const bool pinned = store_.Read([&](const CpusetManager& manager) { return pins(manager.allocator().policy()); });
  if (pins(policy) && !pinned) locator_.BeforePinning();
  const HandlerSandboxes handlers = HandlersOf(inputs.inventory);
  store_.Update([&](CpusetManager& manager) {
    manager.SetHandlers(handlers);
    manager.SetPolicy(policy);
  });
  if (inputs.devices) device_guard_.SetCatalog(inputs.devices);
  if (inputs.cri_socket) reconciler_.SetCriSocket(*inputs.cri_socket);
  {
    const MutexLock lock(mutex_);
    labels_ = ShareLabels(inputs.node ? inputs.node->labels : StringMap(), inputs.nri.node_labels);
  }
  Connect(inputs);
  latch_events_.SetObstacle(WhyDisconnected());
  if (inputs.node == nullptr) return {};

  CoreOfferInputs facts{.enabled = inputs.cores.enabled,
                        .unavailable = policy.unavailable,
                        .reservable = Total(policy.layout.map().reservable),
                        .nri = connection_ ? connection_->status() : NriStatus(),
                        .summary = reconciler_.summary(),
                        .devices = NumaNodesOfDevices(inputs.inventory, *inputs.node),
                        .sandboxed_handlers = SandboxedHandlers(handlers, *inputs.node),
                        .offer_as = inputs.offer_as,
                        .published = inputs.published,
                        .isolation = policy.isolation};
  if (policy.isolation < HighestLevelAskedFor(inputs.cores)) facts.isolation_fallback = policy.isolation_limit;
  if ((facts.nri.connected() && !facts.unavailable) || inputs.node->status.capacity.contains(kReservedCoresResource)) {
    hooks_.need_pods();
  }
  if (!facts.unavailable && facts.summary.ledger_error) facts.unavailable = facts.summary.ledger_error->message;
  CoreOffer offer = MakeOffer(facts, *inputs.node, SteadyClock::now());
  if (const auto problem = isolator_.problem()) offer.desired.problems.push_back({"isolation", *problem});
  if (offer.withdrawn && offer.withdrawn != logged_withdrawal_)
    LogInfo("this node offers no cores: {}", *offer.withdrawn);
  logged_withdrawal_ = offer.withdrawn;
  RecordCoreOffer(offer, facts.summary.claimed, registry_);
  return offer;
}

void CpusetEnforcer::EmitEvent(const CoreEvent& event) {
  CountCoreEvent(event, registry_);
  const PodName& pod = event.pod;
  LogInfo("pod {}/{}: {}", pod.in_namespace, pod.name, event.message);
  const auto type = event.kind == CoreEvent::Kind::kGranted ? kube::EventType::kNormal : kube::EventType::kWarning;
  hooks_.record({{"Pod", pod.in_namespace, pod.name, pod.uid}, type, ReasonOf(event.kind), event.message});
}

}  // namespace assay::agent
