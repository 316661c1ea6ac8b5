#pragma once

#include <variant>

#include "lib/kube/api/node.h"

namespace assay::kube {

// Strict semantic versioning: three parts, no leading zeros.
struct SemanticVersion {
  std::string text;

  bool operator==(const SemanticVersion&) const = default;
};

using DeviceAttribute = std::variant<std::string, int64_t, bool, SemanticVersion>;

struct Device {
  // A DNS label.
  std::string name;
  std::map<std::string, DeviceAttribute, std::less<>> attributes;
  ResourceList capacities;
  // allowMultipleAllocations: claims share the device, each taking whole units of its capacity.
  bool shared = false;
  // Without time_added, which the API server fills in.
  std::vector<Taint> taints;
  // For a shared capacity of bytes, what a request takes that names no amount. Not read back from the API.
  ResourceList default_requests;

  bool operator==(const Device&) const = default;
};

struct ResourcePool {
  std::string name;
  int64_t generation = 1;
  int64_t resource_slice_count = 1;
};

struct ResourceSlice : ObjectMeta {
  std::string driver;
  std::string node_name;
  ResourcePool pool;
  std::vector<Device> devices;
};

ResourceSlice ParseResourceSlice(const Value& object);
// Of the metadata, only the name, the resource version and an owner that is the slice's Node.
Value ToValue(const ResourceSlice& slice);

}  // namespace assay::kube
