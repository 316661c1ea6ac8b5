#include "agent/health/health_monitor.h"

#include <algorithm>

#include "agent/host_directory.h"
#include "allocator/state/ledger.h"
#include "labels/devices/sharing.h"
#include "lib/base/log.h"

namespace assay::agent {
namespace {

HealthRecord StoredHealth(const HostFs& host) {
  const auto record = ReadHealthRecord(host);
  if (!record) LogWarning("{}; only the faults that still show are known", record.error().message);
  return record.value_or(HealthRecord());
}

}  // namespace

GpuWatchPlan PlanGpuWatch(const HostFs& host, const HealthMonitor::Inputs& inputs, const HealthTargets& functions) {
  const NvmlSettings& nvml = inputs.config->nvml;
  GpuWatchPlan plan{.timeout = nvml.timeout};
  if (!nvml.enabled || !inputs.inventory->accelerators.value) return plan;
  const bool on_offer = inputs.config->publish_slices && inputs.watch_idle_gpus;
  std::string_view driver_version;
  for (const Accelerator& gpu : *inputs.inventory->accelerators.value) {
    if (gpu.driver != "nvidia" || !functions.contains(gpu.pci_address)) continue;
    plan.gpus[gpu.pci_address] = on_offer ? GpuUse::kOffered : GpuUse::kOutOfService;
    driver_version = gpu.driver_version;
  }
  for (const Device& device : *inputs.catalog) {
    if (!inputs.held.contains(device.slice.name)) continue;
    for (const std::string& address : device.pci_addresses) {
      if (plan.gpus.contains(address)) plan.gpus[address] = GpuUse::kHeld;
    }
  }
  // The libraries of a snapshot are never run.
  if (!plan.gpus.empty() && host.live()) plan.library = FindNvml(host, nvml, driver_version).value_or("");
  return plan;
}

bool InMaintenance(const kube::Node& node) {
  return node.spec.unschedulable || std::ranges::any_of(node.labels, [](const auto& label) {
           return label.first.starts_with("nvidia.com/gpu.deploy.") &&
                  label.second.find("paused-for") != std::string::npos;
         });
}

HealthMonitor::HealthMonitor(const HostFs& host, const Wakeup& changed)
    : host_(host),
      saved_(StoredHealth(host)),
      faults_(saved_.summary.faults),
      warnings_(saved_.summary.warnings),
      sampler_(host, saved_.gpu_errors, changed) {}

const HealthReport& HealthMonitor::Refresh(Inputs inputs, bool save) {
  deadline_.reset();
  if (!inputs.catalog) return report_;
  // A claim keeps a share that is no longer in the catalog.
  for (const std::string& name : StringSet(inputs.held)) inputs.held.emplace(NameWithoutShare(name));
  if (inputs != inputs_) Replan(inputs);
  inputs_ = std::move(inputs);
  const HealthSettings& settings = inputs_.config->health;
  HealthSignals signals;
  HealthSummary shown;
  if (settings.enabled) {
    signals = sampler_.Latest();
    shown = AttributeSignals(*inputs_.catalog, *inputs_.inventory, signals);
  } else {
    faults_ = {};
    warnings_ = {};
  }
  for (const auto& [name, kind] : report_.vanished) {
    shown.faults[name] = {FaultReason::kMissing, "it has vanished or lost its driver"};
  }
  const auto now = SteadyClock::now();
  DeviceFaults faults = faults_.Update(shown.faults, settings.recovery_delay, now);
  DeviceFaults warnings = warnings_.Update(shown.warnings, settings.recovery_delay, now);
  LogChanges(faults, warnings);
  if (faults != *report_.faults) report_.faults = std::make_shared<const DeviceFaults>(std::move(faults));
  report_.warnings = std::move(warnings);
  deadline_ = Earliest({faults_.deadline(), warnings_.deadline()});
  if (save) Save(std::move(signals.gpu_errors));
  return report_;
}

void HealthMonitor::Replan(const Inputs& inputs) {
  const Config& config = *inputs.config;
  if (inputs_.config && inputs_.config->declared != config.declared) vanished_.ForgetDeclared();
  report_.vanished = vanished_.Observe(*inputs.catalog);
  SamplerPlan plan{.settings = config.health};
  if (config.health.enabled) {
    plan.functions = HealthTargetsOf(*inputs.catalog, inputs.held);
    plan.nvidia = PlanGpuWatch(host_, inputs, plan.functions);
  }
  sampler_.Configure(plan);
}

void HealthMonitor::LogChanges(const DeviceFaults& faults, const DeviceFaults& warnings) const {
  for (const auto& [name, fault] : faults) {
    if (!report_.faults->contains(name)) LogWarning("device {} is unhealthy: {}", name, fault.message);
  }
  for (const auto& [name, fault] : *report_.faults) {
    if (!faults.contains(name)) LogInfo("device {} is no longer unhealthy", name);
  }
  for (const auto& [address, warning] : warnings) {
    if (!report_.warnings.contains(address)) LogWarning("{}", warning.message);
  }
}

void HealthMonitor::Save(GpuErrors gpu_errors) {
  HealthRecord record{{*report_.faults, report_.warnings}, std::move(gpu_errors)};
  // So that a restart forgets a device that was taken out on purpose.
  std::erase_if(record.summary.faults, [](const auto& entry) { return entry.second.reason == FaultReason::kMissing; });
  if (record == saved_) {
    save_status_ = {};
    return;
  }
  save_status_ = MakeOnHost(host_, kStateDirectory).and_then([&](const std::string& directory) {
    return ReplaceFile(fmt::format("{}/{}", directory, kHealthFileName), FormatHealthRecord(record, BootId(host_)));
  });
  if (save_status_) {
    saved_ = std::move(record);
  } else {
    deadline_ = Earliest({deadline_, After(inputs_.config->health.interval)});
  }
}

}  // namespace assay::agent
