#include "agent/dra/device_service.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "agent/dra/device_metrics.h"
#include "agent/dra/held_devices.h"
#include "agent/nri/allocation_store.h"
#include "labels/devices/sharing.h"
#include "lib/base/json.h"
#include "lib/base/log.h"

namespace assay::agent {
namespace {

std::vector<std::string> ClaimsWithoutPods(const CpusetManager& manager) {
  std::vector<std::string> uids;
  const std::optional<ApiPods>& pods = manager.api_pods();
  if (!pods) return uids;
  std::set<std::pair<std::string_view, std::string_view>> used;
  for (const auto& [uid, pod] : *pods) {
    if (pod.finished) continue;
    for (const ClaimUse& use : pod.claims.uses) used.emplace(pod.claims.in_namespace, use.claim);
  }
  for (const auto& [uid, claim] : manager.allocator().ledger().claims) {
    if (!used.contains({claim.in_namespace, claim.name})) uids.push_back(uid);
  }
  return uids;
}

// The UIDs of prepared claims that no kubelet will ever unprepare, as after `kubeadm reset`: its checkpoint lacks them,
// and no pod of the node uses them. None while either is unknown.
std::vector<std::string> FindOrphanedClaims(const HostFs& host, const std::string& kubelet_directory,
                                            const AllocationStore& store) {
  // The kubelet records a claim before it has it prepared, so the ledger must be read first.
  std::vector<std::string> uids = store.Read(ClaimsWithoutPods);
  if (uids.empty() || kubelet_directory.empty()) return {};
  const std::string path = kubelet_directory + "/dra_manager_state";
  const auto checkpoint = host.Read(path, DocumentLimits().bytes);
  if (!checkpoint || !ParseJson(*checkpoint, path)) return {};
  // Its layout differs between versions, and each has the UIDs as plain text.
  std::erase_if(uids, [&](const std::string& uid) { return checkpoint->find(uid) != std::string::npos; });
  return uids;
}

// The scheduler knows a device by its name alone, so it would allocate these to claims that cannot be prepared.
void WithholdHeldHardware(const std::vector<Device>& catalog, const AllocationStore& store, DesiredState& state) {
  if (!state.devices) return;
  const StringMap reasons = store.Read([&catalog](const CpusetManager& manager) {
    return FindHeldUnderOtherNames(catalog, manager.allocator().ledger().claims);
  });
  if (std::erase_if(*state.devices, [&reasons](const kube::Device& it) { return reasons.contains(it.name); }) == 0)
    return;
  state.node.desired.problems.push_back(
      {"devices", "hardware that is held under another name is not offered: " + reasons.begin()->second});
}

constexpr const char* kDevicesOrigin = "service/devices";
constexpr Milliseconds kFetchTimeout = std::chrono::seconds(10);
constexpr Milliseconds kRecheckInterval = std::chrono::seconds(5);

}  // namespace

DeviceService::DeviceService(const ServiceContext& context, CoreService& cores)
    : context_(context), cores_(cores), preparer_(context.host, cores.store()) {
  for (const char* operation : {"prepare", "unprepare"}) {
    context_.registry.Add(kClaimFailures, {{"operation", operation}}, 0);
  }
}

// Calls are served one at a time. If each waited out a hung API server, no unprepare would get through.
Result<kube::ResourceClaim> DeviceService::Fetch(const ClaimName& claim) {
  if (SteadyClock::now() < outage_ends_) return Failure(outage_);
  const auto asked = SteadyClock::now();
  auto object = context_.client.Call({.verb = kube::Verb::kGet,
                                      .collection = kube::ResourceClaims().InNamespace(claim.in_namespace),
                                      .name = claim.name,
                                      .timeout = kFetchTimeout});
  if (!object && SteadyClock::now() - asked >= kFetchTimeout) {
    outage_ = object.error();
    outage_ends_ = SteadyClock::now() + kFetchTimeout;
  }
  return object.map(kube::ParseResourceClaim);
}

Result<std::vector<PreparedDevice>> DeviceService::Prepare(const ClaimName& claim) {
  const auto started = SteadyClock::now();
  // Its containers are about to be created, and only their pod says which of them have it.
  cores_.pods().Start();
  auto prepared = Fetch(claim)
                      .and_then([&](const kube::ResourceClaim& object) -> Result<ClaimAllocation> {
                        ASSAY_TRY(RefuseSickDevices(object));
                        return ReadClaimAllocation(object, claim, context_.node_name);
                      })
                      .and_then([&](ClaimAllocation found) { return preparer_.Prepare(claim.uid, std::move(found)); });
  context_.registry.Observe(kPrepareSeconds, {}, std::chrono::duration<double>(SteadyClock::now() - started).count());
  if (!prepared) {
    context_.registry.Add(kClaimFailures, {{"operation", "prepare"}});
    // The claim in its way may be an orphaned one.
    if (prepared.error().kind == Error::Kind::kConflict) context_.changed.Raise();
    return prepared;
  }
  for (const PreparedDevice& each : *prepared)
    LogInfo("claim {}/{} has {}", claim.in_namespace, claim.name, each.device);
  return prepared;
}

Status DeviceService::Unprepare(const ClaimName& claim) {
  Status done = preparer_.Unprepare(claim.uid);
  if (done) LogInfo("claim {}/{} is released", claim.in_namespace, claim.name);
  if (!done) context_.registry.Add(kClaimFailures, {{"operation", "unprepare"}});
  return done;
}

void DeviceService::ReleaseOrphanedClaims(const std::string& kubelet_directory) {
  const auto find = [&] { return FindOrphanedClaims(context_.host, kubelet_directory, cores_.store()); };
  for (const std::string& uid : preparer_.UnprepareFound(find)) {
    LogInfo("claim {} is released, since the kubelet has lost its record of it", uid);
  }
}

// The scheduler may have allocated a device before it fell sick, or long ago for a claim that several pods use.
Status DeviceService::RefuseSickDevices(const kube::ResourceClaim& claim) const {
  const bool is_prepared = cores_.store().Read(
      [&claim](const CpusetManager& manager) { return manager.allocator().ledger().claims.contains(claim.uid); });
  if (is_prepared || !claim.allocation) return {};
  const MutexLock lock(mutex_);
  for (const kube::DeviceAllocationResult& result : claim.allocation->results) {
    const auto fault = sick_->find(NameWithoutShare(result.device));
    if (result.driver != kDomain || fault == sick_->end()) continue;
    if (result.admin_access || claim.Tolerates(result, TaintFor(fault->second))) continue;
    return Unavailable("device {} is unhealthy: {}; the pod waits until it has recovered", result.device,
                       fault->second.message);
  }
  return {};
}

StringSet DeviceService::HeldDevices() const {
  return cores_.store().Read([](const CpusetManager& manager) {
    StringSet names;
    for (const auto& [uid, claim] : manager.allocator().ledger().claims) {
      for (const DeviceGrant& grant : claim.devices) names.insert(grant.device);
    }
    return names;
  });
}

void DeviceService::SyncDevices(const NodeView& view, const HealthReport& health, Desired& desired) {
  {
    const MutexLock lock(mutex_);
    sick_ = health.faults;
  }
  DeviceFaults signals;
  if (cores_.store().is_open()) {
    StringSet undescribed = HeldDevices();
    std::erase_if(undescribed, [&view](const std::string& name) { return !IsOfInvalidDeclaration(view.config, name); });
    for (const auto& [name, message] : preparer_.Sync(view.devices, CheckCdi(view.inventory), undescribed)) {
      signals[name] = {FaultReason::kMissing, message};
    }
  }
  faults_ = edit_faults_.Update(signals, view.config.health.recovery_delay, SteadyClock::now());
  for (const auto& [name, fault] : *health.faults) {
    if (fault.reason != FaultReason::kMissing || !faults_.contains(name)) faults_[name] = fault;
  }
  const StringSet held = HeldDevices();
  if (!held.empty()) cores_.pods().Start();
  // A claim keeps a share that is no longer in the catalog.
  for (const std::string& name : held) {
    const auto fault = health.faults->find(NameWithoutShare(name));
    if (fault != health.faults->end()) faults_.insert({name, fault->second});
  }
  const auto [knows_pods, holders] = cores_.store().Read(
      [](const CpusetManager& manager) { return std::pair(manager.api_pods().has_value(), HoldersOf(manager)); });
  if (!std::exchange(has_synced_, true) && !held.empty()) {
    const auto annotation = ParseHealthAnnotation(kube::ValueOf(view.node->annotations, kHealthAnnotation));
    if (annotation) told_before_ = annotation->faults;
  }
  if (told_before_ && knows_pods) health_.AssumeTold(*std::exchange(told_before_, std::nullopt), holders);
  deadline_ = edit_faults_.deadline();
  // Neither a node in /dev that comes back nor a pod that becomes known calls for a pass by itself.
  if (told_before_ || std::ranges::any_of(held, [this](const std::string& name) { return faults_.contains(name); })) {
    deadline_ = After(kRecheckInterval);
  }

  const DeviceHealth::Report report = health_.Review(*view.devices, holders, faults_, health.vanished);
  ReportHealth(report, health.warnings);
  ReportContested(view, holders, report);
  // A restart forgets a vanished device that nobody holds, and must find nothing to write.
  HealthSummary summary{faults_, health.warnings};
  std::erase_if(summary.faults, [&held](const auto& entry) {
    return entry.second.reason == FaultReason::kMissing && !held.contains(entry.first);
  });
  if (summary.empty()) return;
  desired.annotations[std::string(kHealthAnnotation)] = {FormatHealthAnnotation(summary, held), kDevicesOrigin};
}

void DeviceService::StreamHealth() {
  StringMap devices;
  for (const std::string& name : HeldDevices()) {
    const auto fault = faults_.find(name);
    devices[name] = fault == faults_.end() ? "" : fault->second.message;
  }
  plugin_->ReportHealth(devices);
}

void DeviceService::ReportHealth(const DeviceHealth::Report& report, const DeviceFaults& warnings) {
  for (const kube::Event& event : report.events) {
    LogInfo("pod {}/{}: {}", event.regarding.in_namespace, event.regarding.name, event.note);
    context_.events.Record(event);
  }
  const auto list = [this](const metrics::Metric& gauge, const char* label, const DeviceFaults& faults) {
    metrics::Samples samples;
    for (const auto& [key, fault] : faults)
      samples[{{label, key}, {"reason", std::string(ToString(fault.reason))}}] = 1;
    context_.registry.SetAll(gauge, samples);
  };
  list(kDeviceFaultMetric, "device", faults_);
  list(kDeviceWarningMetric, "address", warnings);
  const auto record = [&](const metrics::Metric& gauge, int DeviceCounts::* count) {
    metrics::Samples samples;
    for (const auto& [kind, counts] : report.by_kind) samples[{{"kind", kind}}] = counts.*count;
    context_.registry.SetAll(gauge, samples);
  };
  record(kDevices, &DeviceCounts::total);
  record(kAllocatedDevices, &DeviceCounts::allocated);
  record(kUnhealthyDevices, &DeviceCounts::unhealthy);
}

void DeviceService::ReportContested(const NodeView& view, const DeviceHolders& holders,
                                    const DeviceHealth::Report& report) {
  contested_ = cores_.store().Read([&](const CpusetManager& manager) {
    return FindContested(manager.allocator().ledger().claims, view.plugin_devices);
  });
  metrics::Samples samples;
  for (const auto& [kind, counts] : report.by_kind) samples[{{"kind", kind}}] = 0;
  const auto reported_before = std::exchange(reported_contested_, {});
  for (const ContestedDevice& each : contested_) {
    ++samples[{{"kind", std::string(FindDevice(*view.devices, each.device)->kind())}}];
    const auto pods = holders.find(each.device);
    if (pods == holders.end()) continue;
    for (const kube::ObjectReference& pod : pods->second) {
      const bool is_first = reported_contested_.emplace(each.device, pod.uid).second;
      if (!is_first || reported_before.contains({each.device, pod.uid})) continue;
      const std::string note = fmt::format(
          "device {} is also served by another plugin ({}), which does not know of this pod's claim and may hand it to "
          "a second pod; move this pod, or take that plugin off the node",
          each.device, each.plugin);
      LogWarning("pod {}/{}: {}", pod.in_namespace, pod.name, note);
      context_.events.Record({pod, kube::EventType::kWarning, "DeviceContested", note});
    }
  }
  context_.registry.SetAll(kContestedDevices, samples);
  // A pod that becomes known, or joins a claim, calls for no pass by itself.
  if (!contested_.empty()) deadline_ = After(kRecheckInterval);
}

// Even with nothing to offer: a pod cannot end until its claims are unprepared.
Status DeviceService::Serve(const NodeView& view, const std::string& kubelet_directory) {
  if (plugin_ && !plugin_->Serves(context_.host, kubelet_directory)) plugin_.reset();
  if (kubelet_directory.empty()) {
    if (view.config.kubelet_directory.empty()) return {};
    return Invalid("kubeletDir {} does not exist", view.config.kubelet_directory);
  }
  if (!plugin_) {
    ASSAY_ASSIGN(plugin_, KubeletPlugin::Start(context_.host, kubelet_directory, context_.node_name,
                                               {.prepare = [this](const ClaimName& it) { return Prepare(it); },
                                                .unprepare = [this](const ClaimName& it) { return Unprepare(it); },
                                                .on_change = [this] { context_.changed.Raise(); }}));
  }
  const std::optional<Error> refusal = plugin_->registration().refusal;
  return refusal ? Failure(*refusal) : Status();
}

void DeviceService::Update(const NodeView& view, const HealthReport& health, DesiredState& state) {
  deadline_.reset();
  if (cores_.standing_by()) {
    plugin_.reset();
    context_.registry.Set(kKubeletRegistered, {}, 0);
    return;
  }
  Desired& desired = state.node.desired;
  const bool knows_devices = view.node != nullptr && view.devices != nullptr;
  if (!knows_devices) desired.incomplete_sources.Add(kDevicesOrigin);
  if (!knows_devices && !IsDue(start_timeout_)) {
    deadline_ = start_timeout_;
    return;
  }
  const std::string directory = FindKubeletDirectory(context_.host, view.config.kubelet_directory);
  Status serving = directory.empty() ? Status() : cores_.store().Open();
  ReleaseOrphanedClaims(directory);
  if (knows_devices) SyncDevices(view, health, desired);
  if (serving) serving = Serve(view, directory);
  if (plugin_ && knows_devices) StreamHealth();
  context_.registry.Set(kKubeletRegistered, {}, plugin_ && plugin_->registration().accepted ? 1 : 0);

  cores_.SetDriverFailing(!serving);
  if (!serving) deadline_ = After(kRecheckInterval);
  if (!serving && state.devices && !state.devices->empty()) {
    desired.problems.push_back(
        {"devices",
         fmt::format("none are offered, since claims cannot be prepared: {}; set kubeletDir to the kubelet's "
                     "root directory, with no link in it",
                     serving.error().message)});
    // A pod that is allocated one would wait here for good.
    state.devices->clear();
  }
  // The slices are those of the daemon that has the ledger.
  if (!serving && serving.error().kind == Error::Kind::kConflict) state.devices.reset();
  if (const Status writable = cores_.store().CheckWritable(SteadyClock::now()); !writable) {
    desired.problems.push_back({"ledger", "no cores or devices are offered: " + writable.error().message});
    if (state.devices) state.devices->clear();
  }
  if (!knows_devices) return;
  WithholdHeldHardware(*view.devices, cores_.store(), state);
  const StringMap skipped = SkippedFamilies(*view.devices, view.config.offer);
  if (!skipped.empty() || !contested_.empty()) {
    desired.annotations[std::string(kDevicesAnnotation)] = {FormatDevicesAnnotation(skipped, contested_),
                                                            kDevicesOrigin};
  } else if (!view.slices.complete()) {
    desired.incomplete_sources.Add(kDevicesOrigin);
  }
}

}  // namespace assay::agent
