#include "allocator/cores/pod_request.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "allocator/cores/near_targets.h"
#include "allocator/isolation/level.h"
#include "lib/base/quantity.h"

namespace assay {
namespace {

// A pod's annotations may hold thousands of mistakes; each message becomes an event.
constexpr size_t kMaxIgnored = 8;
// As POWER has.
constexpr int kMaxThreadsPerCore = 8;

void ReadOptions(const StringMap& annotations, PodRequest& request, CoreRequest& core_request) {
  const auto reject = [&](const auto& annotation, std::string_view choices) {
    request.malformed =
        fmt::format("the annotation {} is {}; write {}", annotation->first, Quoted(annotation->second), choices);
  };
  if (const auto found = annotations.find(kAlignmentAnnotation); found != annotations.end()) {
    core_request.alignment = ParseAlignment(found->second).value_or(Alignment::kNone);
    if (core_request.alignment == Alignment::kNone) reject(found, "numa or cache");
  }
  if (const auto found = annotations.find(kKindAnnotation); found != annotations.end()) {
    core_request.kind = ParseCoreKind(found->second);
    if (!core_request.kind) reject(found, "performance or efficiency");
  }
  if (const auto found = annotations.find(kBindMemoryAnnotation); found != annotations.end()) {
    request.bind_memory = found->second == "true";
    if (!request.bind_memory && found->second != "false") reject(found, "true or false");
  }
  if (const auto found = annotations.find(kNearAnnotation); found != annotations.end()) {
    // Only the node knows where its interfaces and PCI functions are.
    const auto targets = ParseNearTargets(found->second);
    if (targets) core_request.near = targets->numa_nodes;
    if (!targets) reject(found, kNearTargetsForm);
  }
  if (const auto found = annotations.find(kIsolationAnnotation); found != annotations.end()) {
    const auto level = ParseIsolationLevel(found->second);
    core_request.isolated = level == IsolationLevel::kIsolated;
    if (!level) reject(found, "containers, exclusive or isolated");
  }
  if (const auto found = annotations.find(kPlacementAnnotation); found != annotations.end()) {
    request.hint = ParsePlacementHint(found->second).value_or(PlacementHint());
  }
}

std::map<std::string_view, int> ReadBestEffort(const StringMap& annotations,
                                               const std::vector<ContainerSpec>& containers,
                                               std::vector<std::string>& ignored) {
  std::map<std::string_view, int> cores;
  for (const auto& [key, value] : annotations) {
    if (!key.starts_with(kBestEffortPrefix)) continue;
    const std::string_view name = std::string_view(key).substr(kBestEffortPrefix.size());
    const int count = ParseInteger<int>(value).value_or(-1);
    if (std::ranges::find(containers, name, &ContainerSpec::name) == containers.end()) {
      ignored.push_back(fmt::format("the annotation {} names no container of this pod", Quoted(key)));
    } else if (count < 0 || count > kMaxCores) {
      ignored.push_back(fmt::format("the annotation {} is {}; write a whole number of cores up to {}, such as \"2\"",
                                    key, Quoted(value), kMaxCores));
    } else {
      cores[name] = count;
    }
  }
  ignored.resize(std::min(ignored.size(), kMaxIgnored));
  return cores;
}

const std::string& RequestedQuantity(const kube::ResourceRequirements& resources, std::string_view resource) {
  return kube::ValueOf(resources.requests.contains(resource) ? resources.requests : resources.limits, resource);
}

bool IsGuaranteed(const kube::ResourceRequirements& resources) {
  return std::ranges::all_of(std::array{"cpu", "memory"}, [&](std::string_view resource) {
    const auto limit = ParseMilliQuantity(kube::ValueOf(resources.limits, resource));
    return limit > 0 && limit == ParseMilliQuantity(RequestedQuantity(resources, resource));
  });
}

// Their requests must equal their limits.
HugePages HugePagesIn(const kube::ResourceRequirements& resources) {
  constexpr std::string_view kPrefix = "hugepages-";
  HugePages pages;
  for (const auto& [resource, quantity] : resources.limits) {
    if (!resource.starts_with(kPrefix)) continue;
    const auto page_bytes = ParseWholeQuantity(std::string_view(resource).substr(kPrefix.size()));
    const auto bytes = ParseWholeQuantity(quantity);
    if (page_bytes && bytes > 0) pages[*page_bytes] = *bytes;
  }
  return pages;
}

ContainerSpec ToContainerSpec(const kube::Container& container, ContainerRole role) {
  const kube::ResourceRequirements& resources = container.resources;
  return {.name = container.name,
          .role = role,
          .cpu_millis = ParseMilliQuantity(RequestedQuantity(resources, "cpu")).value_or(0),
          .required_cores = ParseWholeQuantity(RequestedQuantity(resources, kReservedCoresResource)).value_or(0),
          .guaranteed = IsGuaranteed(resources),
          .huge_pages = HugePagesIn(resources)};
}

// The scheduler and quotas count a pod-level cpu request, so it can cover cores. What the containers' own requests
// leave of it goes, core for core, to those that have none. Required containers leave nothing for best-effort ones.
void SharePodCpu(const std::vector<ContainerSpec>& containers, PodRequest& request) {
  const bool for_required = std::ranges::any_of(
      request.containers, [](const ContainerRequest& it) { return it.required && it.cpu_millis == 0; });
  std::map<std::string_view, ContainerRequest*> sharers;
  for (ContainerRequest& container : request.containers) {
    if (container.cpu_millis == 0 && container.required == for_required) sharers[container.name] = &container;
  }
  const auto fits = [&](int millis_per_core) {
    int64_t lasting = 0;
    for (const ContainerSpec& container : containers) {
      const auto sharer = sharers.find(container.name);
      const int64_t millis = sharer == sharers.end() ? std::max<int64_t>(container.cpu_millis, 0)
                                                     : int64_t{millis_per_core} * sharer->second->core_request.cores;
      if (millis > request.pod_cpu_millis - lasting) return false;
      if (container.role != ContainerRole::kInit) lasting += millis;
    }
    return true;
  };
  const auto amounts = std::views::iota(1, kMaxThreadsPerCore * 1000 + 1);
  const int64_t millis_per_core = std::ranges::partition_point(amounts, fits) - amounts.begin();
  for (const auto& [name, container] : sharers) container->cpu_millis = millis_per_core * container->core_request.cores;
}

}  // namespace

const ContainerRequest* PodRequest::Find(std::string_view container) const {
  const auto found = std::ranges::find(containers, container, &ContainerRequest::name);
  return found == containers.end() ? nullptr : &*found;
}

const ContainerRequest* PodRequest::FindGuaranteed(std::string_view container) const {
  const auto found = std::ranges::find(guaranteed, container, &ContainerRequest::name);
  return found == guaranteed.end() ? nullptr : &*found;
}

std::vector<const ContainerRequest*> PodRequest::Select(bool required) const {
  std::vector<const ContainerRequest*> selected;
  for (const ContainerRequest& container : containers) {
    if (container.required == required) selected.push_back(&container);
  }
  return selected;
}

int PeakCores(Containers containers) {
  int lasting = 0;
  int most = 0;
  for (const ContainerRequest* container : containers) {
    most = std::max(most, lasting + container->core_request.cores);
    if (container->is_long_running()) lasting += container->core_request.cores;
  }
  return most;
}

PodRequest ReadPodRequest(const StringMap& annotations, const std::vector<ContainerSpec>& containers,
                          int64_t pod_cpu_millis) {
  PodRequest request{.pod_cpu_millis = pod_cpu_millis};
  CoreRequest core_request;
  ReadOptions(annotations, request, core_request);
  auto best_effort = ReadBestEffort(annotations, containers, request.ignored);
  // The static policy passes over a pod with resources of its own.
  const bool guaranteed = pod_cpu_millis == 0 && std::ranges::all_of(containers, &ContainerSpec::guaranteed);
  for (const ContainerSpec& container : containers) {
    const bool required = container.required_cores > 0;
    if (request.bind_memory && !container.huge_pages.empty()) request.huge_pages[container.name] = container.huge_pages;
    // An annotation that asks for 0 cores keeps a container on the shared CPUs.
    if (guaranteed && !required && !best_effort.contains(container.name) && container.cpu_millis % 1000 == 0) {
      core_request.cores = 0;
      request.guaranteed.push_back({container.name, container.role, false, container.cpu_millis, core_request});
    }
    // Anything larger fits nowhere either, and sums stay far from overflow.
    core_request.cores = required ? static_cast<int>(std::min<int64_t>(container.required_cores, kMaxCores + 1))
                                  : best_effort[container.name];
    if (core_request.cores > 0) {
      request.containers.push_back({container.name, container.role, required, container.cpu_millis, core_request});
      // Best-effort cores can be revoked, so they are free of containers only.
      request.containers.back().core_request.isolated &= required;
    }
  }
  if (pod_cpu_millis > 0 && !request.containers.empty()) SharePodCpu(containers, request);
  if (std::ranges::any_of(request.containers,
                          [](const ContainerRequest& it) { return !it.required && !it.is_long_running(); })) {
    for (const ContainerSpec& container : containers) request.start_order.push_back(container.name);
  }
  return request;
}

PodRequest ReadPodRequest(const kube::Pod& pod) {
  std::vector<ContainerSpec> containers;
  containers.reserve(pod.spec.init_containers.size() + pod.spec.containers.size());
  for (const kube::Container& container : pod.spec.init_containers) {
    containers.push_back(
        ToContainerSpec(container, container.restart_always ? ContainerRole::kSidecar : ContainerRole::kInit));
  }
  for (const kube::Container& container : pod.spec.containers)
    containers.push_back(ToContainerSpec(container, ContainerRole::kApp));
  for (ContainerSpec& container : containers) {
    if (pod.spec.resources && container.huge_pages.empty()) container.huge_pages = HugePagesIn(*pod.spec.resources);
  }
  const std::string pod_cpu = pod.spec.resources ? kube::ValueOf(pod.spec.resources->requests, "cpu") : "";
  return ReadPodRequest(pod.annotations, containers, ParseMilliQuantity(pod_cpu).value_or(0));
}

}  // namespace assay
