#include "lib/rpc/pod_resources_client.h"

#include "lib/rpc/pod_resources.pb.h"

namespace assay::rpc {
namespace {

// Some plugins pass on the kernel's -1 for an unknown NUMA node.
void AddIfInRange(int64_t id, CpuSet& ids) {
  if (id >= 0 && id < CpuSet::kLimit) ids.Add(static_cast<int>(id));
}

CpuSet NumaNodesIn(const pod_resources::Topology& topology) {
  CpuSet nodes;
  for (const pod_resources::NumaNode& node : topology.nodes()) AddIfInRange(node.id(), nodes);
  return nodes;
}

template <class Message>
ManagedResources ToManagedResources(const Message& message) {
  ManagedResources resources;
  for (const pod_resources::Devices& devices : message.devices()) {
    resources.devices.push_back({devices.resource_name(),
                                 {devices.device_ids().begin(), devices.device_ids().end()},
                                 NumaNodesIn(devices.topology())});
  }
  for (const int64_t cpu : message.cpu_ids()) AddIfInRange(cpu, resources.cpus);
  for (const pod_resources::Memory& block : message.memory()) {
    resources.memory.push_back({block.memory_type(), block.size(), NumaNodesIn(block.topology())});
  }
  return resources;
}

PodResources ToPodResources(const pod_resources::Pod& message) {
  PodResources pod{message.in_namespace(), message.name()};
  for (const pod_resources::Container& container : message.containers()) {
    ContainerResources resources{ToManagedResources(container), container.name()};
    for (const pod_resources::Claim& claim : container.claims()) {
      for (const pod_resources::ClaimDevice& device : claim.devices()) {
        resources.claimed.push_back(
            {claim.in_namespace(), claim.name(), device.driver_name(), device.pool_name(), device.device_name()});
      }
    }
    pod.containers.push_back(std::move(resources));
  }
  return pod;
}

}  // namespace

Result<std::vector<PodResources>> PodResourcesClient::List(SteadyClock::time_point deadline) {
  ASSAY_ASSIGN(const auto response, Call<pod_resources::ListResponse>("List", pod_resources::EmptyRequest(), deadline));
  std::vector<PodResources> pods;
  for (const pod_resources::Pod& pod : response.pods()) pods.push_back(ToPodResources(pod));
  return pods;
}

Result<PodResources> PodResourcesClient::Get(const std::string& in_namespace, const std::string& name,
                                             SteadyClock::time_point deadline) {
  pod_resources::GetRequest request;
  request.set_pod_name(name);
  request.set_pod_namespace(in_namespace);
  const auto response = Call<pod_resources::GetResponse>("Get", request, deadline);
  if (response) return ToPodResources(response->pod());
  if (SteadyClock::now() >= deadline) return Failure(response.error());
  ASSAY_ASSIGN(std::vector<PodResources> pods, List(deadline));
  for (PodResources& pod : pods) {
    if (pod.in_namespace == in_namespace && pod.name == name) return std::move(pod);
  }
  return Fail(Error::Kind::kNotFound, "the kubelet has no pod {}/{}", in_namespace, name);
}

Result<ManagedResources> PodResourcesClient::GetAllocatableResources(SteadyClock::time_point deadline) {
  ASSAY_ASSIGN(const auto response, Call<pod_resources::AllocatableResponse>("GetAllocatableResources",
                                                                             pod_resources::EmptyRequest(), deadline));
  return ToManagedResources(response);
}

}  // namespace assay::rpc
