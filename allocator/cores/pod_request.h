#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "allocator/cores/huge_pages.h"
#include "allocator/cores/placement.h"
#include "allocator/cores/placement_hint.h"
#include "lib/kube/api/pod.h"

namespace assay {

constexpr std::string_view kReservedCoresResource = "assay.node/reserved-cores";
// Followed by a container's name.
constexpr std::string_view kBestEffortPrefix = "reserved-cores.assay.node/";
constexpr std::string_view kAlignmentAnnotation = "assay.node/cores-alignment";
constexpr std::string_view kKindAnnotation = "assay.node/cores-kind";
constexpr std::string_view kBindMemoryAnnotation = "assay.node/cores-bind-memory";

struct PodName {
  std::string uid;
  std::string in_namespace;
  std::string name;

  bool operator==(const PodName&) const = default;
};

enum class ContainerRole : uint8_t {
  // Ends before the next container starts.
  kInit,
  // An init container that goes on running.
  kSidecar,
  kApp,
};

// What a container's spec says that bears on cores.
struct ContainerSpec {
  std::string name;
  ContainerRole role = ContainerRole::kApp;
  int64_t cpu_millis = 0;
  // Its quantity of kReservedCoresResource.
  int64_t required_cores = 0;
  // It has limits on cpu and memory, which equal its requests.
  bool guaranteed = false;
  HugePages huge_pages;
};

// The cores that one container asks for.
struct ContainerRequest {
  std::string name;
  ContainerRole role = ContainerRole::kApp;
  // Otherwise best effort.
  bool required = false;
  // Its own request or, without one, its part of the pod's.
  int64_t cpu_millis = 0;
  CoreRequest core_request;

  // A sidecar or app container still runs when later ones do, so they cannot reuse its cores.
  bool is_long_running() const { return role != ContainerRole::kInit; }
  bool operator==(const ContainerRequest&) const = default;
};

// Containers of one pod, in the order in which they start.
using Containers = std::span<const ContainerRequest* const>;

// The most cores that the containers need at one time, which is what the scheduler counts.
int PeakCores(Containers containers);

// The cores that a pod asks for, by resource and by annotation.
struct PodRequest {
  // The containers that ask for cores, in the order in which they start. Empty for most pods.
  std::vector<ContainerRequest> containers;
  bool bind_memory = false;
  // A scheduler must clear this in a pod that it has yet to bind: a pod's author can write the annotation too.
  PlacementHint hint;
  // Why no container can be served, such as an alignment that is none of the known ones.
  std::optional<std::string> malformed;
  // Annotations that are passed over, one message each.
  std::vector<std::string> ignored;
  // The cpu request in the pod's own `spec.resources`.
  int64_t pod_cpu_millis = 0;
  // The names of all of the pod's containers. Empty unless an init container asks at best effort.
  std::vector<std::string> start_order;
  // The containers that ask for no cores, and to which the kubelet's static policy would give CPUs.
  std::vector<ContainerRequest> guaranteed;
  // By container. Empty unless memory is bound.
  std::map<std::string, HugePages, std::less<>> huge_pages;

  const ContainerRequest* Find(std::string_view container) const;
  const ContainerRequest* FindGuaranteed(std::string_view container) const;
  // The required containers, or the best-effort ones.
  std::vector<const ContainerRequest*> Select(bool required) const;
  int RequiredCores() const { return PeakCores(Select(true)); }

  bool operator==(const PodRequest&) const = default;
};

// `containers` are all of the pod's, init containers first. One that asks in both ways is required.
PodRequest ReadPodRequest(const StringMap& annotations, const std::vector<ContainerSpec>& containers,
                          int64_t pod_cpu_millis = 0);
PodRequest ReadPodRequest(const kube::Pod& pod);

}  // namespace assay
