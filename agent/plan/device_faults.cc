#include "agent/plan/device_faults.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "probes/pci/pci.h"

namespace assay {
namespace {

// An Xid of one MIG instance spares the others.
bool ErrorHits(const GpuError& error, const Device& device) {
  if (std::ranges::count(device.pci_addresses, error.address) == 0) return false;
  const auto has_path = [&device](const std::string& prefix) {
    return std::ranges::any_of(device.hardware_paths,
                               [&](const std::string& path) { return path.starts_with(prefix); });
  };
  return !error.gpu_instance || !has_path(error.address + "/mig-") ||
         has_path(fmt::format("{}/mig-{}-", error.address, *error.gpu_instance));
}

// GPU errors go first: they are stored, so the reason is the same after a restart.
const DeviceFault* FaultOfDevice(const Device& device, const HealthSignals& signals, const DeviceFaults& probed) {
  for (const GpuError& error : signals.gpu_errors) {
    if (ErrorHits(error, device)) return &error.fault;
  }
  for (const DeviceFaults* faults : {&signals.sysfs.faults, &probed}) {
    for (const std::string& address : device.pci_addresses) {
      if (const auto found = faults->find(address); found != faults->end()) return &found->second;
    }
  }
  return nullptr;
}

}  // namespace

HealthTargets HealthTargetsOf(const std::vector<Device>& catalog, const StringSet& held) {
  HealthTargets targets;
  for (const Device& device : catalog) {
    if (device.withheld && !held.contains(device.slice.name)) continue;
    for (const std::string& address : device.pci_addresses) {
      if (IsPciAddress(address)) targets[address].rdma |= device.hardware_family.starts_with("rdma.");
    }
  }
  return targets;
}

HealthSummary AttributeSignals(const std::vector<Device>& catalog, const Inventory& inventory,
                               const HealthSignals& signals) {
  DeviceFaults probed;
  if (inventory.accelerators.value) {
    for (const Accelerator& accelerator : *inventory.accelerators.value) {
      if (accelerator.fault) probed[accelerator.pci_address] = *accelerator.fault;
    }
  }
  HealthSummary summary{.warnings = signals.sysfs.warnings};
  for (const Device& device : catalog) {
    if (const DeviceFault* fault = FaultOfDevice(device, signals, probed)) summary.faults[device.slice.name] = *fault;
  }
  return summary;
}

HealthSummary CheckHealthOnce(const HostFs& host, const HealthSettings& settings, const std::vector<Device>& catalog,
                              const Inventory& inventory) {
  if (!settings.enabled || catalog.empty()) return {};
  HealthRecord record = ReadHealthRecord(host).value_or(HealthRecord());
  DropOutdatedGpuErrors(host, settings, record.gpu_errors);
  const HealthSignals signals{
      SysfsHealth().Read(host, HealthTargetsOf(catalog, {}), settings.recovery_delay, SteadyClock::now()),
      std::move(record.gpu_errors)};
  HealthSummary now = AttributeSignals(catalog, inventory, signals);
  record.summary.faults.merge(now.faults);
  record.summary.warnings.merge(now.warnings);
  return record.summary;
}

kube::Taint TaintFor(const DeviceFault& fault) {
  return {std::string(kUnhealthyTaint), std::string(ToString(fault.reason)), kube::kNoSchedule};
}

void TaintSickDevices(const DeviceFaults& faults, std::vector<kube::Device>& devices) {
  std::erase_if(devices, [&faults](const kube::Device& device) {
    const auto fault = faults.find(device.name);
    return fault != faults.end() && fault->second.reason == FaultReason::kMissing;
  });
  for (kube::Device& device : devices) {
    if (const auto fault = faults.find(device.name); fault != faults.end()) device.taints = {TaintFor(fault->second)};
  }
}

void FitSickDevices(const std::vector<kube::ResourceSlice>& published, bool cluster_keeps_taints,
                    std::vector<kube::Device>& devices) {
  const auto is_sick = [](const kube::Device& device) { return !device.taints.empty(); };
  if (!cluster_keeps_taints) std::erase_if(devices, is_sick);
  if (std::ranges::none_of(devices, is_sick)) return;
  // By name. Slices are numbered, so a longer name is a later slice.
  std::map<std::string, std::tuple<size_t, std::string_view, const kube::Device*>> places;
  for (const kube::ResourceSlice& slice : published) {
    for (const kube::Device& device : slice.devices) places[device.name] = {slice.name.size(), slice.name, &device};
  }
  for (kube::Device& device : devices) {
    const auto place = places.find(device.name);
    if (!is_sick(device) || place == places.end()) continue;
    const kube::Device& earlier = *std::get<const kube::Device*>(place->second);
    device.attributes.insert(earlier.attributes.begin(), earlier.attributes.end());
    if (!device.shared && !earlier.shared)
      device.capacities.insert(earlier.capacities.begin(), earlier.capacities.end());
  }
  if (std::ranges::all_of(devices, [&places](const kube::Device& device) { return places.contains(device.name); })) {
    std::ranges::sort(devices, {}, [&places](const kube::Device& device) { return places.at(device.name); });
  }
}

}  // namespace assay
