#include "lib/kube/api/workload.h"

namespace assay::kube {
namespace {

DataReference ParseDataReference(const Value& source, bool is_secret) {
  DataReference reference{.is_secret = is_secret,
                          .name = source[source.Has("secretName") ? "secretName" : "name"].text(),
                          .optional = source["optional"].is_true()};
  for (const Value& item : source["items"].items()) reference.items[item["path"].text()] = item["key"].text();
  return reference;
}

// Whichever of the two members `holder` has.
std::optional<DataReference> FindDataReference(const Value& holder, std::string_view config_map,
                                               std::string_view secret) {
  if (holder.Has(config_map)) return ParseDataReference(holder[config_map], false);
  if (holder.Has(secret)) return ParseDataReference(holder[secret], true);
  return std::nullopt;
}

Volume ParseVolumeInFull(const Value& volume) {
  Volume parsed{.name = volume["name"].text(), .host_path = volume["hostPath"]["path"].text(), .has_only_data = true};
  const std::vector<Value> sources =
      volume.Has("projected") ? volume["projected"]["sources"].items() : std::vector{volume};
  for (const Value& source : sources) {
    if (auto reference = FindDataReference(source, "configMap", "secret")) {
      parsed.data.push_back(*std::move(reference));
    } else {
      parsed.has_only_data = false;
    }
  }
  return parsed;
}

VolumeMount ParseVolumeMount(const Value& mount) {
  return {mount["name"].text(), mount["mountPath"].text(), mount["subPath"].text(), mount.Has("subPathExpr")};
}

ContainerInputs ParseContainerInputs(const Value& container) {
  ContainerInputs inputs{.mounts = ParseEach(container["volumeMounts"], ParseVolumeMount)};
  for (const Value& source : container["envFrom"].items()) {
    inputs.environment.push_back(
        {.from = FindDataReference(source, "configMapRef", "secretRef"), .key = source["prefix"].text()});
  }
  for (const Value& variable : container["env"].items()) {
    const Value& source = variable["valueFrom"];
    const std::optional<DataReference> from = FindDataReference(source, "configMapKeyRef", "secretKeyRef");
    inputs.environment.push_back(
        {.name = variable["name"].text(),
         .value = variable["value"].text(),
         .from = from,
         .key = source[source.Has("secretKeyRef") ? "secretKeyRef" : "configMapKeyRef"]["key"].text(),
         .differs_by_pod = !source.is_null() && !from});
  }
  return inputs;
}

std::optional<Workload::Controller> ParseController(const Value& metadata) {
  for (const Value& owner : metadata["ownerReferences"].items()) {
    if (owner["controller"].is_true()) {
      return Workload::Controller{owner["apiVersion"].text(), owner["kind"].text(), owner["name"].text()};
    }
  }
  return std::nullopt;
}

}  // namespace

Workload ParseWorkload(const Value& object) {
  const Value& spec = object["spec"].Has("jobTemplate") ? object["spec"]["jobTemplate"]["spec"] : object["spec"];
  const Value& pod = spec["template"];
  return {ParseManagedObject(object), ParseController(object["metadata"]),

          ParsePod(pod).spec, ParseEach(pod["spec"]["containers"], ParseContainerInputs),
          ParseEach(pod["spec"]["volumes"], ParseVolumeInFull)};
}

}  // namespace assay::kube
