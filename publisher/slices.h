#pragma once

#include <string>
#include <vector>

#include "labels/desired.h"
#include "lib/kube/api/resource_slice.h"
#include "lib/kube/client.h"
#include "lib/kube/collections.h"

namespace assay {

// A node's pool of the driver assay.node, which is named after the node: as few slices as the API's limit allows, but
// one for each shared device, and none for no devices. The Node with `node_uid` owns them, so that they go when it
// does.
std::vector<kube::ResourceSlice> MakeSlices(const std::string& node, const std::string& node_uid,
                                            const std::vector<kube::Device>& devices);

const kube::ResourceSlice* FindSlice(const std::vector<kube::ResourceSlice>& pool, const std::string& name);

// Whether a pool already offers exactly these slices, all of one generation.
bool SamePool(const std::vector<kube::ResourceSlice>& published, const std::vector<kube::ResourceSlice>& wanted);

// In order of NUMA node.
std::vector<kube::Device> CoreDevicesIn(const std::vector<kube::ResourceSlice>& pool);

// Those of the driver assay.node.
kube::Collection SlicesOf(const std::string& node);

// The device as the API server would store it, by a dry run. With a gate off, it drops the field and reports success.
Result<kube::Device> TryOutDevice(kube::Client& client, const std::string& node, const kube::Device& device);

// A line for each write that it would take; none if the pool is in order.
std::vector<std::string> DescribePoolChange(const std::vector<kube::ResourceSlice>& published,
                                            const std::vector<kube::ResourceSlice>& wanted);

// Makes a node's pool consist of `wanted`, and gives a line for each write. It lists afresh, so that a watch that
// lags never causes a write. A change rewrites every slice under a higher generation, which is how the scheduler
// tells the new pool from the old.
Result<std::vector<std::string>> PublishSlices(kube::Client& client, const std::string& node,
                                               std::vector<kube::ResourceSlice> wanted);

}  // namespace assay
