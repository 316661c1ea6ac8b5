#include "extender/core/pod_info.h"

#include <algorithm>
#include <climits>

#include "lib/base/quantity.h"
#include "names/keys.h"

namespace assay::extender {
namespace {

DeviceKinds KindNamed(std::string_view name) {
  DeviceKinds kinds;
  for (size_t kind = 0; kind < kinds.size(); ++kind) kinds[kind] = kAcceleratorKindNames[kind] == name;
  return kinds;
}

// Of a resource or DeviceClass that a vendor's plugin is known to have: nvidia.com/mig-1g.5gb, google.com/tpu.
DeviceKinds KindOfVendorName(std::string_view name) {
  for (const VendorPlugin& plugin : kVendorPlugins) {
    for (const std::string_view pattern : Words(plugin.names)) {
      // One that names no vendor, such as *sriov*, says too little of the kind.
      if (pattern.starts_with('*') || !MatchesWildcard(pattern, name)) continue;
      return KindNamed(plugin.family.substr(0, plugin.family.find('.')));
    }
  }
  return {};
}

DeviceKinds KindOfClass(std::string_view name) {
  return KindNamed(name.substr(0, name.find('.'))) | KindOfVendorName(name);
}

// nvidia.com/gpu, rdma/hca, gpu.intel.com/i915.
DeviceKinds KindOfResource(std::string_view resource) {
  const auto parts = Cut(resource, '/');
  if (!parts || parts->first == kDomain) return {};
  // Every DeviceClass can be asked for by this name.
  if (parts->first == "deviceclass.resource.kubernetes.io") return KindOfClass(parts->second);
  return KindNamed(resource.substr(0, resource.find_first_of("./"))) | KindNamed(parts->second) |
         KindOfVendorName(resource);
}

// In thousandths. No machine has as much as the cap, and sums of any number stay far from overflow.
int64_t CappedRequest(const kube::Container& container, std::string_view resource) {
  const std::string& quantity = kube::ValueOf(container.resources.requests, resource);
  return std::clamp<int64_t>(ParseMilliQuantity(quantity).value_or(0), 0, int64_t{1} << 54U);
}

void AddContainer(const kube::Container& container, bool long_running, PodProfile& profile, DeviceKinds& devices) {
  if (long_running) {
    profile.cpu_millis += std::min<int64_t>(CappedRequest(container, "cpu"), INT_MAX);
    profile.memory_bytes += CappedRequest(container, "memory") / 1000;
  }
  for (const auto& [resource, quantity] : container.resources.requests) {
    if (resource == kPlacementResource) continue;
    devices |= KindOfResource(resource);
    const bool counted = resource == "cpu" || resource == "memory" || resource == kReservedCoresResource;
    if (!long_running || !counted) profile.has_other_constraints = true;
  }
  for (const kube::ContainerPort& port : container.ports) {
    if (port.host_port != 0) profile.has_other_constraints = true;
  }
}

bool HasPodLevelConstraints(const kube::PodSpec& spec) {
  const auto attaches = [](kube::VolumeSource volume) {
    using enum kube::VolumeSource;
    return volume == kPersistentVolumeClaim || volume == kEphemeral || volume == kCsi;
  };
  return spec.affinity.pod_anti_affinity || !spec.topology_spread_constraints.empty() ||
         !spec.resource_claims.empty() || !spec.overhead.empty() || spec.resources ||
         std::ranges::any_of(spec.volumes, attaches);
}

bool HasPreferences(const kube::PodSpec& spec) {
  return !spec.affinity.node_affinity.preferred.empty() || spec.affinity.pod_affinity ||
         spec.affinity.pod_anti_affinity || !spec.topology_spread_constraints.empty();
}

size_t GangOf(const kube::Pod& pod) {
  if (pod.spec.scheduling_group.empty()) return 0;
  return std::hash<std::string>()(pod.in_namespace + "/" + pod.spec.scheduling_group) | 1U;
}

}  // namespace

DeviceKinds KindsOfClaim(const kube::ResourceClaim& claim) {
  DeviceKinds kinds;
  for (const kube::DeviceRequest& request : claim.requests) {
    const std::string& device_class =
        request.first_available.empty() ? request.device_class_name : request.first_available.front().device_class_name;
    kinds |= KindOfClass(device_class);
  }
  return kinds;
}

size_t PodProfile::Hash() const {
  const std::hash<std::string> hash_of;
  size_t hash = hash_of(in_namespace) + priority + gang + cpu_millis;
  for (const auto& [key, value] : labels) hash = hash * 31 + hash_of(value);
  for (const ContainerRequest& container : request.containers) {
    hash = hash * 31 + hash_of(container.name) + container.core_request.cores;
  }
  return hash * 31 + memory_bytes;
}

PodInfo ToPodInfo(const kube::Pod& pod) {
  PodInfo info{{pod.uid, pod.in_namespace, pod.name}, PodKeyOf(pod.uid)};
  info.node = pod.spec.node_name;
  info.finished = pod.finished();
  info.terminating = pod.terminating;
  info.runtime_class = pod.spec.runtime_class_name;
  PodRequest request = ReadPodRequest(pod);
  // A mirror pod stands for a static pod, which the node counts under another UID.
  if (request.containers.empty() || pod.annotations.contains(kube::kMirrorPodAnnotation)) return info;

  request.hint.clear();
  request.ignored.clear();
  PodProfile profile{.in_namespace = pod.in_namespace,
                     .request = std::move(request),
                     .priority = static_cast<int>(std::clamp<int64_t>(pod.spec.priority, INT_MIN, INT_MAX)),
                     .gang = GangOf(pod),
                     .labels = pod.labels,
                     .has_other_constraints = HasPodLevelConstraints(pod.spec),
                     .has_preferences = HasPreferences(pod.spec)};
  for (const kube::Container& container : pod.spec.init_containers) {
    AddContainer(container, container.restart_always, profile, info.devices);
  }
  for (const kube::Container& container : pod.spec.containers) AddContainer(container, true, profile, info.devices);
  info.profile = std::make_shared<const PodProfile>(std::move(profile));
  info.placement = kube::ValueOf(pod.annotations, kPlacementAnnotation);
  info.nominated_node = pod.status.nominated_node_name;
  constexpr size_t kMaxClaims = 64;
  for (const kube::PodResourceClaim& entry : pod.spec.resource_claims) {
    if (info.claims.size() < kMaxClaims) info.claims.push_back(pod.ResourceClaimName(entry.name));
  }
  if (const auto& implied = pod.status.extended_resource_claim_status)
    info.claims.push_back(implied->resource_claim_name);
  return info;
}

}  // namespace assay::extender
