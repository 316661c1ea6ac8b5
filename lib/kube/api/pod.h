#pragma once

#include "lib/base/timestamp.h"
#include "lib/kube/api/node.h"
#include "lib/kube/api/selector.h"

namespace assay::kube {

// On the API's copy of a static pod; the value is the UID under which the kubelet runs it.
constexpr std::string_view kMirrorPodAnnotation = "kubernetes.io/config.mirror";

// An entry of `resources.claims`.
struct ContainerClaim {
  // Of an entry of the pod's resource_claims.
  std::string name;
  // Empty for all of the claim's requests.
  std::string request;
};

struct ResourceRequirements {
  ResourceList requests;
  ResourceList limits;
  std::vector<ContainerClaim> claims;
};

struct ContainerPort {
  std::string name;
  int64_t container_port = 0;
  // 0 for none.
  int64_t host_port = 0;
};

struct EnvVar {
  std::string name;
  // Empty if it has a valueFrom.
  std::string value;

  bool operator==(const EnvVar&) const = default;
};

enum class PullPolicy : uint8_t { kIfNotPresent, kAlways, kNever };

struct Container {
  std::string name;
  std::string image;
  PullPolicy image_pull_policy = PullPolicy::kIfNotPresent;
  // Its restartPolicy is Always, which makes an init container a sidecar.
  bool restart_always = false;
  bool privileged = false;
  ResourceRequirements resources;
  std::vector<ContainerPort> ports;
  std::vector<EnvVar> env;
  std::vector<std::string> command;
  std::vector<std::string> args;
};

// Which member of a volume is set.
enum class VolumeSource : uint8_t {
  kConfigMap,
  kCsi,
  kDownwardApi,
  kEmptyDir,
  kEphemeral,
  kHostPath,
  kImage,
  kNfs,
  kPersistentVolumeClaim,
  kProjected,
  kSecret,
  kOther,
};

enum class TolerationOperator : uint8_t { kEqual, kExists, kGt, kLt };

struct Toleration {
  // An empty key or effect stands for any.
  std::string key;
  TolerationOperator op = TolerationOperator::kEqual;
  std::string value;
  std::string effect;

  bool Tolerates(const Taint& taint) const;
};
Toleration ParseToleration(const Value& toleration);

struct PodAffinityTerm {
  std::optional<LabelSelector> label_selector;
  std::vector<std::string> namespaces;
  std::optional<LabelSelector> namespace_selector;
};

// Or anti-affinity.
struct PodAffinity {
  std::vector<PodAffinityTerm> required;
};

struct Affinity {
  NodeAffinity node_affinity;
  std::optional<PodAffinity> pod_affinity;
  std::optional<PodAffinity> pod_anti_affinity;
};

// The whenUnsatisfiable of a topology spread constraint.
enum class WhenUnsatisfiable : uint8_t { kDoNotSchedule, kScheduleAnyway };

// An entry of spec.resourceClaims or status.resourceClaimStatuses.
struct PodResourceClaim {
  std::string name;
  // Empty in the spec if the claim is made from a template.
  std::string resource_claim_name;
};

struct PodSpec {
  // Empty until the pod is bound.
  std::string node_name;
  std::string scheduler_name;
  std::string runtime_class_name;
  // os.name
  std::string os;
  int64_t priority = 0;
  bool host_network = false;
  std::vector<Container> init_containers;
  std::vector<Container> containers;
  std::vector<Container> ephemeral_containers;
  std::optional<ResourceRequirements> resources;
  ResourceList overhead;
  std::vector<PodResourceClaim> resource_claims;
  std::vector<VolumeSource> volumes;
  StringMap node_selector;
  Affinity affinity;
  std::vector<Toleration> tolerations;
  std::vector<WhenUnsatisfiable> topology_spread_constraints;
  // Names.
  std::vector<std::string> scheduling_gates;
  std::vector<std::string> image_pull_secrets;
  // Names its schedulingGroup or workloadRef within the namespace. Empty for a pod that is scheduled alone.
  std::string scheduling_group;
};

// A container's state, if that is `running` or `terminated`.
struct ContainerRun {
  std::optional<WallClock::time_point> started;
  // Nothing while it runs.
  std::optional<WallClock::time_point> finished;
  int64_t exit_code = 0;
  std::string message;
};

struct ContainerStatus {
  std::string name;
  bool ready = false;
  // state.running is set.
  bool running = false;
  // It is not running, and its latest attempt ended with an exit code other than 0.
  bool failed = false;
  int64_t restart_count = 0;
  // From `state` and then `lastState`.
  std::vector<ContainerRun> runs;
  // state.waiting.reason
  std::string waiting_reason;
  // lastState.terminated.message
  std::string last_termination_message;
  // What the container runs with, which differs from its spec during a resize.
  std::optional<ResourceRequirements> resources;
  ResourceList allocated_resources;
};

// The claim that the scheduler makes for extended resources that stand for device classes.
struct ExtendedResourceClaimStatus {
  struct RequestMapping {
    std::string container_name;
    std::string request_name;
  };
  std::string resource_claim_name;
  std::vector<RequestMapping> request_mappings;
};

enum class PodPhase : uint8_t { kPending, kRunning, kSucceeded, kFailed };

struct PodStatus {
  PodPhase phase = PodPhase::kPending;
  std::vector<Condition> conditions;
  std::string nominated_node_name;
  std::string pod_ip;
  std::vector<ContainerStatus> init_container_statuses;
  std::vector<ContainerStatus> container_statuses;
  std::optional<ResourceRequirements> resources;
  ResourceList allocated_resources;
  std::vector<PodResourceClaim> resource_claim_statuses;
  std::optional<ExtendedResourceClaimStatus> extended_resource_claim_status;
};

struct Pod : ObjectMeta {
  PodSpec spec;
  PodStatus status;

  // It never runs again, and the scheduler no longer counts it.
  bool finished() const { return status.phase == PodPhase::kSucceeded || status.phase == PodPhase::kFailed; }
  bool ready() const;
  bool HasSchedulingGate(std::string_view gate) const;
  // The ResourceClaim behind an entry of spec.resource_claims; empty until it has been made.
  std::string ResourceClaimName(std::string_view entry) const;
};

Pod ParsePod(const Value& object);

}  // namespace assay::kube
