#include "agent/dra/claim_allocation.h"

#include <algorithm>

#include "allocator/cores/core_map.h"
#include "lib/base/names.h"
#include "lib/base/quantity.h"
#include "names/keys.h"

namespace assay::agent {
namespace {

constexpr std::string_view kParametersVersion = "assay.node/v1";
constexpr std::string_view kDefaultVariablePrefix = "ASSAY";
constexpr size_t kMaxPrefixBytes = 32;

Status CheckType(const Field& parameters, std::string_view kind, std::string_view holder) {
  if (parameters["apiVersion"].value().text() != kParametersVersion) {
    return parameters["apiVersion"].Reject(fmt::format("must be {}", kParametersVersion));
  }
  if (parameters["kind"].value().text() != kind) {
    return parameters["kind"].Reject(fmt::format("must be {}, the only kind that {} can set", kind, holder));
  }
  return {};
}

bool IsVariablePrefix(std::string_view text) {
  return !text.empty() && text.size() <= kMaxPrefixBytes && text[0] >= 'A' && text[0] <= 'Z' &&
         text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == std::string_view::npos;
}

// The admin's, in a DeviceClass.
Status ReadClassParameters(const Field& parameters, DeviceGrant& device) {
  ASSAY_TRY(CheckType(parameters, "ClassParameters", "a DeviceClass"));
  ASSAY_TRY(parameters.AllowKeys({"apiVersion", "kind", "controlNodes", "deviceClassName"}));
  std::string class_name;
  ASSAY_TRY(parameters["deviceClassName"].Read(class_name));
  return parameters["controlNodes"].Read(device.control_nodes);
}

// The user's, in a ResourceClaim.
Status ReadClaimParameters(const Field& parameters, DeviceGrant& device) {
  ASSAY_TRY(CheckType(parameters, "ClaimParameters", "a claim"));
  ASSAY_TRY(parameters.AllowKeys({"apiVersion", "kind", "envPrefix"}));
  ASSAY_TRY(parameters["envPrefix"].Read(device.variable_prefix));
  if (IsVariablePrefix(device.variable_prefix)) return {};
  return parameters["envPrefix"].Reject(
      fmt::format("is {}; write a capital letter, then capitals, digits or _, {} in all at most",
                  Quoted(device.variable_prefix), kMaxPrefixBytes));
}

// `request` is "main" or "main/sub".
std::string DeviceClassOf(const kube::ResourceClaim& claim, std::string_view request) {
  for (const kube::DeviceRequest& main : claim.requests) {
    if (main.name == request) return main.device_class_name;
    for (const kube::DeviceSubRequest& sub : main.first_available) {
      if (main.name + "/" + sub.name == request) return sub.device_class_name;
    }
  }
  return "";
}

// Kubernetes 1.34 does not say which requests a class's parameters are for.
Status CheckOneClass(const kube::ResourceClaim& claim, const kube::DeviceAllocation& allocation,
                     std::string_view path) {
  StringSet classes;
  for (const auto& result : allocation.results) classes.insert(DeviceClassOf(claim, result.request));
  if (classes.size() <= 1) return {};
  return Invalid("{}: does not say which of the classes {} it is from; give each a claim of its own", path,
                 Join(classes, ", "));
}

// `requests` has each device's, in full. Later entries win.
Status ApplyParameters(const kube::ResourceClaim& claim, const kube::DeviceAllocationConfiguration& config,
                       const std::string& path, const std::vector<std::string>& requests, ClaimGrant& grant) {
  const Field parameters(config.parameters, path + ".opaque.parameters");
  const auto read = config.from_class ? ReadClassParameters : ReadClaimParameters;
  // The parameters must be valid even if they cover no device.
  DeviceGrant unused{.variable_prefix = std::string(kDefaultVariablePrefix)};
  ASSAY_TRY(read(parameters, unused));
  const std::string class_name = config.parameters["deviceClassName"].text();
  for (size_t i = 0; i < requests.size(); ++i) {
    if (!class_name.empty() && class_name != DeviceClassOf(claim, requests[i])) continue;
    DeviceGrant& device = grant.devices[i];
    const auto covers = [&](const std::string& name) { return name == requests[i] || name == device.request; };
    if (config.requests.empty() || std::ranges::any_of(config.requests, covers)) ASSAY_TRY(read(parameters, device));
  }
  return {};
}

Status ReadCores(const kube::DeviceAllocationResult& result, DeviceGrant& device) {
  std::string_view node = std::string_view(device.device).substr(kCoresDevicePrefix.size());
  if (node.ends_with(kIsolatedCoresSuffix)) node.remove_suffix(kIsolatedCoresSuffix.size());
  device.numa_node = ParseInteger<uint16_t>(node);
  if (!device.numa_node) return Invalid("this node has no device {}", device.device);
  if (device.admin_access) return {};
  const std::string& amount = kube::ValueOf(result.consumed_capacity, kCoresCapacity);
  const int64_t cores = ParseWholeQuantity(amount).value_or(0);
  if (cores < 1 || cores > kMaxCores) {
    return Invalid("it has {} cores of {}; request a whole number, and turn DRAConsumableCapacity on in the scheduler",
                   Quoted(amount), device.device);
  }
  device.cores = static_cast<int>(cores);
  return {};
}

Result<DeviceGrant> ToDeviceGrant(const kube::DeviceAllocationResult& result, std::string_view node) {
  DeviceGrant device{.request = result.main_request(),
                     .device = result.device,
                     .admin_access = result.admin_access,
                     .variable_prefix = std::string(kDefaultVariablePrefix)};
  if (!IsDnsLabel(device.request) || !IsDnsLabel(device.device)) return Invalid("its allocation is malformed");
  if (result.pool != node) {
    return Invalid("its device {} is on the node {}, and this is {}", device.device, Quoted(result.pool), node);
  }
  if (device.device.starts_with(kCoresDevicePrefix)) {
    ASSAY_TRY(ReadCores(result, device));
  } else {
    device.shared = !result.share_id.empty();
  }
  return device;
}

}  // namespace

Result<ClaimAllocation> ReadClaimAllocation(const kube::ResourceClaim& claim, const ClaimName& expected,
                                            std::string_view node) {
  if (claim.uid != expected.uid) return Invalid("it has been replaced by one of the same name");
  if (!claim.allocation) return Invalid("it is not allocated; let a scheduler place its pod");
  ClaimAllocation allocation{.requested = {expected.in_namespace, expected.name}};
  std::vector<std::string> requests;
  for (const kube::DeviceAllocationResult& result : claim.allocation->results) {
    if (result.driver != kDomain) continue;
    ASSAY_ASSIGN(allocation.requested.devices.emplace_back(), ToDeviceGrant(result, node));
    allocation.share_ids.push_back(result.share_id);
    requests.push_back(result.request);
  }
  for (size_t i = 0; i < claim.allocation->config.size(); ++i) {
    const kube::DeviceAllocationConfiguration& config = claim.allocation->config[i];
    if (config.driver != kDomain) continue;
    const std::string path = fmt::format("ResourceClaim: status.allocation.devices.config[{}]", i);
    ASSAY_TRY(ApplyParameters(claim, config, path, requests, allocation.requested));
    const bool names_its_requests = !config.requests.empty() || !config.parameters["deviceClassName"].text().empty();
    if (config.from_class && !names_its_requests) ASSAY_TRY(CheckOneClass(claim, *claim.allocation, path));
  }
  return allocation;
}

}  // namespace assay::agent
