#pragma once

#include "lib/kube/api/pod.h"

namespace assay::kube {

struct DeviceSubRequest {
  std::string name;
  std::string device_class_name;
  std::vector<Toleration> tolerations;
};

struct DeviceRequest {
  std::string name;
  // exactly.deviceClassName; empty if the request has alternatives.
  std::string device_class_name;
  std::vector<DeviceSubRequest> first_available;
  // exactly.tolerations
  std::vector<Toleration> tolerations;
};

struct DeviceAllocationResult {
  // "REQUEST", or "REQUEST/SUBREQUEST".
  std::string request;
  std::string driver;
  std::string pool;
  std::string device;
  bool admin_access = false;
  std::string share_id;
  ResourceList consumed_capacity;

  std::string main_request() const { return request.substr(0, request.find('/')); }
};

struct DeviceAllocationConfiguration {
  // Its source is FromClass, and not FromClaim.
  bool from_class = false;
  // Empty for all.
  std::vector<std::string> requests;
  // opaque.driver and opaque.parameters. The parameters are a document that only that driver can read.
  std::string driver;
  Value parameters;
};

// status.allocation
struct DeviceAllocation {
  std::vector<DeviceAllocationResult> results;
  std::vector<DeviceAllocationConfiguration> config;
  // Empty unless its nodeSelector names one node.
  std::string node_name;
};

struct ResourceClaimConsumer {
  std::string resource;
  std::string name;
  std::string uid;
};

struct ResourceClaim : ObjectMeta {
  // spec.devices.requests
  std::vector<DeviceRequest> requests;
  std::optional<DeviceAllocation> allocation;
  std::vector<ResourceClaimConsumer> reserved_for;

  // Whether the request behind a result does.
  bool Tolerates(const DeviceAllocationResult& result, const Taint& taint) const;
};

ResourceClaim ParseResourceClaim(const Value& object);

}  // namespace assay::kube
