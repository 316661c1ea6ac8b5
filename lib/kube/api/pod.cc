#include "lib/kube/api/pod.h"

#include <algorithm>
#include <array>

namespace assay::kube {
namespace {

// `names` are in the order of the enum. Any other text gives its first value.
template <class Enum>
Enum ParseEnum(const Value& field, std::initializer_list<std::string_view> names) {
  const auto* found = std::ranges::find(names, field.text());
  return static_cast<Enum>(found == names.end() ? 0 : found - names.begin());
}

std::string ParseName(const Value& item) { return item["name"].text(); }

ContainerClaim ParseContainerClaim(const Value& claim) { return {claim["name"].text(), claim["request"].text()}; }

ResourceRequirements ParseResources(const Value& resources) {
  return {resources["requests"].ToStringMap(), resources["limits"].ToStringMap(),
          ParseEach(resources["claims"], ParseContainerClaim)};
}

ContainerPort ParsePort(const Value& port) {
  return {port["name"].text(), port["containerPort"].integer().value_or(0), port["hostPort"].integer().value_or(0)};
}

EnvVar ParseEnvVar(const Value& variable) { return {variable["name"].text(), variable["value"].text()}; }

Container ParseContainer(const Value& container) {
  return {.name = container["name"].text(),
          .image = container["image"].text(),
          .image_pull_policy = ParseEnum<PullPolicy>(container["imagePullPolicy"], {"IfNotPresent", "Always", "Never"}),
          .restart_always = container["restartPolicy"].text() == "Always",
          .privileged = container["securityContext"]["privileged"].is_true(),
          .resources = ParseResources(container["resources"]),
          .ports = ParseEach(container["ports"], ParsePort),
          .env = ParseEach(container["env"], ParseEnvVar),
          .command = container["command"].ToStrings(),
          .args = container["args"].ToStrings()};
}

VolumeSource ParseVolume(const Value& volume) {
  // In the order of VolumeSource.
  constexpr std::array kMembers = {"configMap", "csi", "downwardAPI",           "emptyDir",  "ephemeral", "hostPath",
                                   "image",     "nfs", "persistentVolumeClaim", "projected", "secret"};
  for (size_t i = 0; i < kMembers.size(); ++i) {
    if (volume.Has(kMembers[i])) return static_cast<VolumeSource>(i);
  }
  return VolumeSource::kOther;
}

PodAffinityTerm ParsePodAffinityTerm(const Value& term) {
  return {ParseOptional(term["labelSelector"], ParseLabelSelector), term["namespaces"].ToStrings(),
          ParseOptional(term["namespaceSelector"], ParseLabelSelector)};
}

PodAffinity ParsePodAffinity(const Value& affinity) {
  return {ParseEach(affinity["requiredDuringSchedulingIgnoredDuringExecution"], ParsePodAffinityTerm)};
}

Affinity ParseAffinity(const Value& affinity) {
  return {ParseNodeAffinity(affinity["nodeAffinity"]), ParseOptional(affinity["podAffinity"], ParsePodAffinity),
          ParseOptional(affinity["podAntiAffinity"], ParsePodAffinity)};
}

WhenUnsatisfiable ParseSpreadConstraint(const Value& constraint) {
  return ParseEnum<WhenUnsatisfiable>(constraint["whenUnsatisfiable"], {"DoNotSchedule", "ScheduleAnyway"});
}

PodResourceClaim ParsePodClaim(const Value& claim) { return {claim["name"].text(), claim["resourceClaimName"].text()}; }

std::string ParseSchedulingGroup(const Value& spec) {
  // Kubernetes 1.35 has workloadRef in its place.
  const Value& workload = spec["workloadRef"];
  if (workload.is_null()) return spec["schedulingGroup"]["podGroupName"].text();
  return workload["name"].text() + "/" + workload["podGroup"].text() + "/" + workload["podGroupReplicaKey"].text();
}

PodSpec ParsePodSpec(const Value& spec) {
  return {.node_name = spec["nodeName"].text(),
          .scheduler_name = spec["schedulerName"].text(),
          .runtime_class_name = spec["runtimeClassName"].text(),
          .os = spec["os"]["name"].text(),
          .priority = spec["priority"].integer().value_or(0),
          .host_network = spec["hostNetwork"].is_true(),
          .init_containers = ParseEach(spec["initContainers"], ParseContainer),
          .containers = ParseEach(spec["containers"], ParseContainer),
          .ephemeral_containers = ParseEach(spec["ephemeralContainers"], ParseContainer),
          .resources = ParseOptional(spec["resources"], ParseResources),
          .overhead = spec["overhead"].ToStringMap(),
          .resource_claims = ParseEach(spec["resourceClaims"], ParsePodClaim),
          .volumes = ParseEach(spec["volumes"], ParseVolume),
          .node_selector = spec["nodeSelector"].ToStringMap(),
          .affinity = ParseAffinity(spec["affinity"]),
          .tolerations = ParseEach(spec["tolerations"], ParseToleration),
          .topology_spread_constraints = ParseEach(spec["topologySpreadConstraints"], ParseSpreadConstraint),
          .scheduling_gates = ParseEach(spec["schedulingGates"], ParseName),
          .image_pull_secrets = ParseEach(spec["imagePullSecrets"], ParseName),
          .scheduling_group = ParseSchedulingGroup(spec)};
}

std::vector<ContainerRun> ParseContainerRuns(const Value& status) {
  std::vector<ContainerRun> runs;
  for (const Value* run :
       {&status["state"]["running"], &status["state"]["terminated"], &status["lastState"]["terminated"]}) {
    if (run->is_null()) continue;
    runs.push_back({ParseTimestamp((*run)["startedAt"].text()), ParseTimestamp((*run)["finishedAt"].text()),
                    (*run)["exitCode"].integer().value_or(0), (*run)["message"].text()});
  }
  return runs;
}

ContainerStatus ParseContainerStatus(const Value& status) {
  const Value& ended = status[status["state"].Has("waiting") ? "lastState" : "state"]["terminated"];
  return {.name = status["name"].text(),
          .ready = status["ready"].is_true(),
          .running = status["state"].Has("running"),
          .failed = ended["exitCode"].integer().value_or(0) != 0,
          .restart_count = status["restartCount"].integer().value_or(0),
          .runs = ParseContainerRuns(status),
          .waiting_reason = status["state"]["waiting"]["reason"].text(),
          .last_termination_message = status["lastState"]["terminated"]["message"].text(),
          .resources = ParseOptional(status["resources"], ParseResources),
          .allocated_resources = status["allocatedResources"].ToStringMap()};
}

ExtendedResourceClaimStatus ParseExtendedClaimStatus(const Value& status) {
  ExtendedResourceClaimStatus parsed{status["resourceClaimName"].text()};
  for (const Value& mapping : status["requestMappings"].items()) {
    parsed.request_mappings.push_back({mapping["containerName"].text(), mapping["requestName"].text()});
  }
  return parsed;
}

PodStatus ParsePodStatus(const Value& status) {
  return {
      .phase = ParseEnum<PodPhase>(status["phase"], {"Pending", "Running", "Succeeded", "Failed"}),
      .conditions = ParseEach(status["conditions"], ParseCondition),
      .nominated_node_name = status["nominatedNodeName"].text(),
      .pod_ip = status["podIP"].text(),
      .init_container_statuses = ParseEach(status["initContainerStatuses"], ParseContainerStatus),
      .container_statuses = ParseEach(status["containerStatuses"], ParseContainerStatus),
      .resources = ParseOptional(status["resources"], ParseResources),
      .allocated_resources = status["allocatedResources"].ToStringMap(),
      .resource_claim_statuses = ParseEach(status["resourceClaimStatuses"], ParsePodClaim),
      .extended_resource_claim_status = ParseOptional(status["extendedResourceClaimStatus"], ParseExtendedClaimStatus)};
}

}  // namespace

Toleration ParseToleration(const Value& toleration) {
  return {.key = toleration["key"].text(),
          .op = ParseEnum<TolerationOperator>(toleration["operator"], {"Equal", "Exists", "Gt", "Lt"}),
          .value = toleration["value"].text(),
          .effect = toleration["effect"].text()};
}

bool Toleration::Tolerates(const Taint& taint) const {
  if (!key.empty() && key != taint.key) return false;
  if (!effect.empty() && effect != taint.effect) return false;
  if (op == TolerationOperator::kExists) return true;
  if (op == TolerationOperator::kEqual) return value == taint.value;
  const Requirement comparison{taint.key, op == TolerationOperator::kGt ? Operator::kGt : Operator::kLt, {value}};
  return comparison.Matches({{taint.key, taint.value}});
}

bool Pod::ready() const {
  const Condition* condition = FindCondition(status.conditions, "Ready");
  return condition != nullptr && condition->is_true();
}

bool Pod::HasSchedulingGate(std::string_view gate) const {
  return std::ranges::find(spec.scheduling_gates, gate) != spec.scheduling_gates.end();
}

std::string Pod::ResourceClaimName(std::string_view entry) const {
  for (const auto* claims : {&spec.resource_claims, &status.resource_claim_statuses}) {
    for (const PodResourceClaim& claim : *claims) {
      if (claim.name == entry && !claim.resource_claim_name.empty()) return claim.resource_claim_name;
    }
  }
  return "";
}

Pod ParsePod(const Value& object) {
  return {ParseObjectMeta(object), ParsePodSpec(object["spec"]), ParsePodStatus(object["status"])};
}

}  // namespace assay::kube
