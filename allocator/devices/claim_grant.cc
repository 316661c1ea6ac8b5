#include "allocator/devices/claim_grant.h"

#include <algorithm>

#include "allocator/cores/core_map.h"
#include "lib/base/hardware_paths.h"
#include "lib/base/names.h"

namespace assay {
namespace {

// Cores are told apart by their CPUs.
bool IsExclusive(const DeviceGrant& device) { return !device.admin_access && device.cores == 0; }

Value ToValue(const DeviceGrant& device) {
  Value value = Value::Map({{"request", device.request}, {"device", device.device}, {"places", device.hardware_paths}});
  if (device.numa_node) value.At("numaNode") = *device.numa_node;
  if (device.cores > 0) {
    value.At("cores") = device.cores;
    value.At("cpus") = device.cpus.ToString();
  }
  if (device.admin_access) value.At("adminAccess") = true;
  if (device.control_nodes) value.At("controlNodes") = true;
  if (device.shared) value.At("shared") = true;
  value.At("envPrefix") = device.variable_prefix;
  return value;
}

Result<DeviceGrant> ReadDeviceGrant(const Field& field) {
  DeviceGrant device;
  ASSAY_TRY(field["request"].Read(device.request));
  ASSAY_TRY(field["device"].Read(device.device));
  ASSAY_TRY(field["places"].Read(device.hardware_paths));
  if (field["numaNode"].present()) ASSAY_TRY(field["numaNode"].Read(device.numa_node.emplace(), 0, CpuSet::kLimit - 1));
  ASSAY_TRY(field["cores"].Read(device.cores, 0, kMaxCores));
  ASSAY_TRY(field["cpus"].Read(device.cpus));
  ASSAY_TRY(field["adminAccess"].Read(device.admin_access));
  ASSAY_TRY(field["controlNodes"].Read(device.control_nodes));
  ASSAY_TRY(field["shared"].Read(device.shared));
  ASSAY_TRY(field["envPrefix"].Read(device.variable_prefix));
  if (!IsDnsLabel(device.request) || !IsDnsLabel(device.device) || (device.cores == 0) != device.cpus.empty()) {
    return field.Reject("is incomplete");
  }
  return device;
}

}  // namespace

CpuSet ClaimGrant::Cpus() const {
  CpuSet cpus;
  for (const DeviceGrant& device : devices) cpus |= device.cpus;
  return cpus;
}

bool SameAllocation(const ClaimGrant& a, const ClaimGrant& b) {
  return std::ranges::equal(a.devices, b.devices, [](const DeviceGrant& x, const DeviceGrant& y) {
    return std::tie(x.request, x.device, x.cores, x.admin_access) ==
           std::tie(y.request, y.device, y.cores, y.admin_access);
  });
}

bool RepeatsADevice(const ClaimGrants& held, std::string_view uid, ClaimGrant claim) {
  for (DeviceGrant& device : claim.devices) device.hardware_paths.clear();
  return !CheckDevicesFree(held, uid, claim);
}

Status CheckDevicesFree(const ClaimGrants& held, std::string_view uid, const ClaimGrant& claim) {
  for (const DeviceGrant& wanted : claim.devices) {
    if (!IsExclusive(wanted)) continue;
    TakenHardware hardware_paths;
    hardware_paths.Add(wanted.hardware_paths);
    for (const auto& [holder_uid, holder] : held) {
      const auto same = std::ranges::find_if(holder.devices, [&](const DeviceGrant& device) {
        if (device.shared && wanted.shared && device.device == wanted.device) return false;
        return IsExclusive(device) && (device.device == wanted.device || hardware_paths.Overlap(device.hardware_paths));
      });
      if (holder_uid == uid || same == holder.devices.end()) continue;
      return Fail(Error::Kind::kConflict,
                  "device {} is still held{} by the claim {}/{}; it is free once that is unused", wanted.device,
                  same->device == wanted.device ? "" : ", as " + same->device + ",", holder.in_namespace, holder.name);
    }
  }
  return {};
}

Value ToValue(const std::string& uid, const ClaimGrant& claim) {
  Value devices = Value::List();
  for (const DeviceGrant& device : claim.devices) devices.Append(ToValue(device));
  return Value::Map({{"uid", uid}, {"namespace", claim.in_namespace}, {"name", claim.name}, {"devices", devices}});
}

Status ReadClaimGrant(const Field& field, ClaimGrants& claims) {
  std::string uid;
  ClaimGrant claim;
  ASSAY_TRY(field["uid"].Read(uid));
  ASSAY_TRY(field["namespace"].Read(claim.in_namespace));
  ASSAY_TRY(field["name"].Read(claim.name));
  ASSAY_ASSIGN(const std::vector<Field> devices, field["devices"].Items());
  for (const Field& device : devices) {
    ASSAY_ASSIGN(claim.devices.emplace_back(), ReadDeviceGrant(device));
  }
  if (!IsClaimUid(uid) || claim.devices.empty()) return field.Reject("is incomplete");
  if (claims.contains(uid)) return field.Reject("repeats a claim");
  if (RepeatsADevice(claims, uid, claim)) return field.Reject("gives a device to a second holder");
  claims.emplace(std::move(uid), std::move(claim));
  return {};
}

bool IsClaimUid(std::string_view uid) { return IsDnsLabel(Lower(uid)); }

PodClaims ReadPodClaims(const kube::Pod& pod) {
  std::vector<ClaimUse> uses;
  if (const auto& implied = pod.status.extended_resource_claim_status) {
    for (const auto& mapping : implied->request_mappings) {
      uses.push_back({mapping.container_name, implied->resource_claim_name, mapping.request_name});
    }
  }
  for (const auto* containers : {&pod.spec.init_containers, &pod.spec.containers}) {
    for (const kube::Container& container : *containers) {
      for (const kube::ContainerClaim& use : container.resources.claims) {
        std::string claim = pod.ResourceClaimName(use.name);
        if (!claim.empty()) uses.push_back({container.name, std::move(claim), use.request});
      }
    }
  }
  if (uses.empty()) return {};
  return {pod.in_namespace, pod.name, std::move(uses)};
}

}  // namespace assay
