#include "allocator/pod_request.h"

#include <algorithm>

#include "base/quantity.h"

namespace assay {
namespace {

// A pod's annotations may hold thousands of mistakes; each message becomes an event.
constexpr size_t kMaxIgnored = 8;

void ReadOptions(const StringMap& annotations, PodRequest& request, CoreRequest& wants) {
  const auto reject = [&](const auto& annotation, std::string_view choices) {
    request.malformed =
        fmt::format("the annotation {} is {}; write {}", annotation->first, Quoted(annotation->second), choices);
  };
  if (const auto found = annotations.find(kAlignmentAnnotation); found != annotations.end()) {
    wants.alignment = ParseAlignment(found->second).value_or(Alignment::kNone);
    if (wants.alignment == Alignment::kNone) reject(found, "numa or cache");
  }
  if (const auto found = annotations.find(kKindAnnotation); found != annotations.end()) {
    wants.kind = ParseCoreKind(found->second);
    if (!wants.kind) reject(found, "performance or efficiency");
  }
  if (const auto found = annotations.find(kBindMemoryAnnotation); found != annotations.end()) {
    request.bind_memory = found->second == "true";
    if (!request.bind_memory && found->second != "false") reject(found, "true or false");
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

ContainerSpec ReadContainer(const Value& container, ContainerRole role) {
  const auto quantity = [&](std::string_view resource) -> const std::string& {
    const Value& resources = container["resources"];
    return resources[resources["requests"].Has(resource) ? "requests" : "limits"][resource].text();
  };
  return {.name = container["name"].text(),
          .role = role,
          .cpu_millis = ParseMilliQuantity(quantity("cpu")).value_or(0),
          .required_cores = ParseWholeQuantity(quantity(kReservedCoresResource)).value_or(0)};
}

}  // namespace

const ContainerRequest* PodRequest::Find(std::string_view container) const {
  const auto found = std::ranges::find(containers, container, &ContainerRequest::name);
  return found == containers.end() ? nullptr : &*found;
}

std::vector<const ContainerRequest*> PodRequest::Select(bool required) const {
  std::vector<const ContainerRequest*> selected;
  for (const ContainerRequest& container : containers) {
    if (container.required == required) selected.push_back(&container);
  }
  return selected;
}

int MostAtOnce(Containers containers) {
  int lasting = 0;
  int most = 0;
  for (const ContainerRequest* container : containers) {
    most = std::max(most, lasting + container->wants.cores);
    if (container->lasts()) lasting += container->wants.cores;
  }
  return most;
}

PodRequest ReadPodRequest(const StringMap& annotations, const std::vector<ContainerSpec>& containers) {
  PodRequest request;
  CoreRequest wants;
  ReadOptions(annotations, request, wants);
  auto best_effort = ReadBestEffort(annotations, containers, request.ignored);
  for (const ContainerSpec& container : containers) {
    const bool required = container.required_cores > 0;
    // Anything larger fits nowhere either, and sums stay far from overflow.
    wants.cores = required ? static_cast<int>(std::min<int64_t>(container.required_cores, kMaxCores + 1))
                           : best_effort[container.name];
    if (wants.cores > 0) {
      request.containers.push_back({container.name, container.role, required, container.cpu_millis, wants});
    }
  }
  return request;
}

PodRequest ReadPodRequest(const Value& pod) {
  std::vector<ContainerSpec> containers;
  for (const Value& container : pod["spec"]["initContainers"].items()) {
    const bool sidecar = container["restartPolicy"].text() == "Always";
    containers.push_back(ReadContainer(container, sidecar ? ContainerRole::kSidecar : ContainerRole::kInit));
  }
  for (const Value& container : pod["spec"]["containers"].items()) {
    containers.push_back(ReadContainer(container, ContainerRole::kApp));
  }
  return ReadPodRequest(pod["metadata"]["annotations"].ToStringMap(), containers);
}

}  // namespace assay
