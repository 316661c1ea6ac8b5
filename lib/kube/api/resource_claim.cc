#include "lib/kube/api/resource_claim.h"

#include <algorithm>

namespace assay::kube {
namespace {

DeviceSubRequest ParseSubRequest(const Value& request) {
  return {request["name"].text(), request["deviceClassName"].text(),
          ParseEach(request["tolerations"], ParseToleration)};
}

DeviceRequest ParseDeviceRequest(const Value& request) {
  return {request["name"].text(), request["exactly"]["deviceClassName"].text(),
          ParseEach(request["firstAvailable"], ParseSubRequest),
          ParseEach(request["exactly"]["tolerations"], ParseToleration)};
}

DeviceAllocationResult ParseAllocationResult(const Value& result) {
  return {.request = result["request"].text(),
          .driver = result["driver"].text(),
          .pool = result["pool"].text(),
          .device = result["device"].text(),
          .admin_access = result["adminAccess"].is_true(),
          .share_id = result["shareID"].text(),
          .consumed_capacity = result["consumedCapacity"].ToStringMap()};
}

DeviceAllocationConfiguration ParseAllocationConfiguration(const Value& config) {
  return {.from_class = config["source"].text() == "FromClass",
          .requests = config["requests"].ToStrings(),
          .driver = config["opaque"]["driver"].text(),
          .parameters = config["opaque"]["parameters"]};
}

// The scheduler names the node of local devices by a field of the selector's one term.
std::string AllocatedNodeName(const Value& selector) {
  for (const Value& term : selector["nodeSelectorTerms"].items()) {
    for (const Value& field : term["matchFields"].items()) {
      const std::vector<Value>& names = field["values"].items();
      if (field["operator"].text() == "In" && names.size() == 1) return names[0].text();
    }
  }
  return "";
}

DeviceAllocation ParseAllocation(const Value& allocation) {
  return {ParseEach(allocation["devices"]["results"], ParseAllocationResult),
          ParseEach(allocation["devices"]["config"], ParseAllocationConfiguration),
          AllocatedNodeName(allocation["nodeSelector"])};
}

ResourceClaimConsumer ParseConsumer(const Value& consumer) {
  return {consumer["resource"].text(), consumer["name"].text(), consumer["uid"].text()};
}

}  // namespace

bool ResourceClaim::Tolerates(const DeviceAllocationResult& result, const Taint& taint) const {
  const auto tolerates = [&taint](const Toleration& toleration) { return toleration.Tolerates(taint); };
  for (const DeviceRequest& request : requests) {
    if (request.name == result.request) return std::ranges::any_of(request.tolerations, tolerates);
    for (const DeviceSubRequest& choice : request.first_available) {
      if (request.name + "/" + choice.name == result.request) return std::ranges::any_of(choice.tolerations, tolerates);
    }
  }
  return false;
}

ResourceClaim ParseResourceClaim(const Value& object) {
  return {ParseObjectMeta(object), ParseEach(object["spec"]["devices"]["requests"], ParseDeviceRequest),
          ParseOptional(object["status"]["allocation"], ParseAllocation),
          ParseEach(object["status"]["reservedFor"], ParseConsumer)};
}

}  // namespace assay::kube
