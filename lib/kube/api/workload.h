#pragma once

#include "lib/kube/api/pod.h"
#include "lib/kube/api/small_kinds.h"

// An object with a pod template, and where its containers get their files and variables.
namespace assay::kube {

// A ConfigMap or a Secret of the pod's namespace.
struct DataReference {
  bool is_secret = false;
  std::string name;
  bool optional = false;
  // In a volume: the key for each path. If empty, each key is a file of its own name.
  StringMap items;
};

struct Volume {
  std::string name;
  // Set for kHostPath.
  std::string host_path;
  // Of kConfigMap, kSecret and kProjected.
  std::vector<DataReference> data;
  // A projected volume has this only if it holds nothing but ConfigMaps and Secrets.
  bool has_only_data = false;
};

struct VolumeMount {
  std::string volume;
  std::string mount_path;
  std::string sub_path;
  // subPathExpr is set, so the path may differ for each pod.
  bool has_sub_path_expression = false;
};

// An entry of `env`, or with no name one of `envFrom`.
struct EnvSource {
  std::string name;
  std::string value;
  std::optional<DataReference> from;
  // Of `from`; for envFrom, the prefix.
  std::string key;
  // It comes from the pod's own fields.
  bool differs_by_pod = false;
};

// What Container leaves out.
struct ContainerInputs {
  std::vector<VolumeMount> mounts;
  // envFrom first, as the kubelet applies them.
  std::vector<EnvSource> environment;
};

// A DaemonSet, Deployment, StatefulSet, Job or CronJob.
struct Workload : ManagedObject {
  struct Controller {
    std::string api_version;
    std::string kind;
    std::string name;
  };

  std::optional<Controller> controller;
  PodSpec pod;
  // One for each of pod.containers.
  std::vector<ContainerInputs> inputs;
  std::vector<Volume> volumes;
};
Workload ParseWorkload(const Value& object);

}  // namespace assay::kube
