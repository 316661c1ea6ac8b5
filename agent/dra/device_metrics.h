#pragma once

#include <array>

#include "metrics/registry.h"

namespace assay::agent {

constexpr metrics::Metric kDevices = {"assay_devices", metrics::Type::kGauge, "kind",
                                      "Devices that are offered, held or unhealthy."};
constexpr metrics::Metric kAllocatedDevices = {"assay_devices_allocated", metrics::Type::kGauge, "kind",
                                               "Those that a prepared claim holds."};
constexpr metrics::Metric kUnhealthyDevices = {
    "assay_devices_unhealthy", metrics::Type::kGauge, "kind",
    "Those that are unhealthy, have vanished or lost their driver, and held ones that lack a device node."};
constexpr metrics::Metric kDeviceFaultMetric = {"assay_device_fault", metrics::Type::kGauge, "device, reason",
                                                "1 for each of those, with the reason."};
constexpr metrics::Metric kDeviceWarningMetric = {
    "assay_device_warning", metrics::Type::kGauge, "address, reason",
    "1 for each card that stays in use with a narrowed link or a port that is not active."};
constexpr metrics::Metric kContestedDevices = {"assay_devices_contested", metrics::Type::kGauge, "kind",
                                               "Held ones that another plugin may hand to a second pod."};
constexpr metrics::Metric kPrepareSeconds = {"assay_claim_prepare_duration_seconds", metrics::Type::kHistogram, "",
                                             "Time taken to prepare a claim, reading it from the API server included."};
constexpr metrics::Metric kClaimFailures = {"assay_claim_failures_total", metrics::Type::kCounter, "operation",
                                            "Times that a claim failed to prepare or unprepare."};
constexpr metrics::Metric kKubeletRegistered = {"assay_kubelet_registered", metrics::Type::kGauge, "",
                                                "1 once the kubelet has accepted assay as a DRA driver."};

inline constexpr std::array kDeviceMetrics = {kDevices,           kAllocatedDevices,    kUnhealthyDevices,
                                              kDeviceFaultMetric, kDeviceWarningMetric, kContestedDevices,
                                              kPrepareSeconds,    kClaimFailures,       kKubeletRegistered};

}  // namespace assay::agent
