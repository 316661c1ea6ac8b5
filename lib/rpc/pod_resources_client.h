#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/cpu_set.h"
#include "lib/rpc/grpc_client.h"

namespace assay::rpc {

constexpr std::string_view kPodResourcesService = "/v1.PodResourcesLister/";
// Below the kubelet's directory.
constexpr std::string_view kPodResourcesSocket = "pod-resources/kubelet.sock";

// Devices of a device plugin. The kubelet lists one that is on several NUMA nodes once for each.
struct PluginDevices {
  std::string resource;
  std::vector<std::string> ids;
  // Empty if the plugin does not say.
  CpuSet numa_nodes;
};

// From the kubelet's Static memory policy.
struct MemoryBlock {
  // "memory", or a resource such as "hugepages-2Mi".
  std::string type;
  uint64_t bytes = 0;
  CpuSet numa_nodes;
};

// A device of a DRA driver. The kubelet knows no NUMA node for it, and lists all the devices of a claim, even for a
// container that uses one of its requests.
struct ClaimedDevice {
  std::string claim_namespace;
  std::string claim_name;
  std::string driver;
  std::string pool;
  std::string device;
};

// What the kubelet's own managers hand out. CPUs and memory are empty unless their policies are static.
struct ManagedResources {
  std::vector<PluginDevices> devices;
  CpuSet cpus;
  std::vector<MemoryBlock> memory;
};

struct ContainerResources : ManagedResources {
  std::string name;
  std::vector<ClaimedDevice> claimed;
};

struct PodResources {
  std::string in_namespace;
  std::string name;
  // Sidecars and app containers. Other init containers are not listed.
  std::vector<ContainerResources> containers;
};

// Asks a kubelet what it has given to its pods. No call goes on beyond its deadline.
class PodResourcesClient {
 public:
  explicit PodResourcesClient(std::string socket) : client_(std::move(socket)) {}

  Result<std::vector<PodResources>> List(SteadyClock::time_point deadline);
  // Before Kubernetes 1.34 the kubelet refuses Get by default, so the pod is then looked for in List.
  Result<PodResources> Get(const std::string& in_namespace, const std::string& name, SteadyClock::time_point deadline);
  // All that it can hand out, whether free or not.
  Result<ManagedResources> GetAllocatableResources(SteadyClock::time_point deadline);

 private:
  template <class Response, class Request>
  Result<Response> Call(std::string_view method, const Request& request, SteadyClock::time_point deadline) {
    const auto timeout = std::chrono::ceil<Milliseconds>(deadline - SteadyClock::now());
    return client_.Call<Response>(fmt::format("{}{}", kPodResourcesService, method), request, timeout);
  }

  GrpcClient client_;
};

}  // namespace assay::rpc
