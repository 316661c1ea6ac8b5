#pragma once

#include <vector>

#include "agent/plan/health_record.h"
#include "labels/devices/catalog.h"
#include "probes/health/sysfs_health.h"

// From what the hardware signals to the devices that are sick, and from those to the slices.
namespace assay {

// The key of a sick device's taint.
constexpr std::string_view kUnhealthyTaint = "assay.node/unhealthy";

struct HealthSignals {
  SysfsSignals sysfs;
  GpuErrors gpu_errors;

  bool operator==(const HealthSignals&) const = default;
};

// The functions of the devices that are offered, or `held` by a claim. The rest are another plugin's to check.
HealthTargets HealthTargetsOf(const std::vector<Device>& catalog, const StringSet& held);

// A fault of a card is one of each of its partitions and shares.
HealthSummary AttributeSignals(const std::vector<Device>& catalog, const Inventory& inventory,
                               const HealthSignals& signals);

// For a run that does not watch: one look at the hardware, and what the node's daemon has recorded.
HealthSummary CheckHealthOnce(const HostFs& host, const HealthSettings& settings, const std::vector<Device>& catalog,
                              const Inventory& inventory);

kube::Taint TaintFor(const DeviceFault& fault);
// A device that keeps vanishing is left out, since a taint would come and go with it.
void TaintSickDevices(const DeviceFaults& faults, std::vector<kube::Device>& devices);

// A sick device may no longer tell its memory or model, so it keeps the facts and the place that it has in
// `published`. If the cluster drops taints, it is withdrawn.
void FitSickDevices(const std::vector<kube::ResourceSlice>& published, bool cluster_keeps_taints,
                    std::vector<kube::Device>& devices);

}  // namespace assay
