#include "extender/admission/pod_patch.h"

#include <fmt/core.h>

#include <algorithm>

namespace assay::admission {
namespace {

using JsonPatch = std::vector<PatchOperation>;

void AddMember(JsonPatch& patch, std::string path, Value value) {
  patch.push_back({PatchOperation::Op::kAdd, std::move(path), std::move(value)});
}

void RemoveMember(JsonPatch& patch, std::string path) {
  patch.push_back({PatchOperation::Op::kRemove, std::move(path)});
}

// RFC 6901.
std::string PointerTo(const std::string& parent, std::string_view key) {
  std::string pointer = parent + "/";
  for (const char c : key) {
    if (c == '~') {
      pointer += "~0";
    } else if (c == '/') {
      pointer += "~1";
    } else {
      pointer += c;
    }
  }
  return pointer;
}

// The API server leaves an empty map or list out, and a patch cannot add to what is not there.
void DiffMap(const std::string& path, const StringMap& before, const StringMap& after, JsonPatch& patch) {
  if (before.empty()) {
    if (!after.empty()) AddMember(patch, path, after);
    return;
  }
  for (const auto& [key, value] : before) {
    if (!after.contains(key)) RemoveMember(patch, PointerTo(path, key));
  }
  for (const auto& [key, value] : after) {
    const auto old = before.find(key);
    if (old == before.end() || old->second != value) AddMember(patch, PointerTo(path, key), value);
  }
}

template <class Item>
void DiffList(const std::string& path, const std::vector<Item>& before, const std::vector<Item>& after,
              Value (*to_value)(const Item&), JsonPatch& patch) {
  if (before.empty() && !after.empty()) AddMember(patch, path, Value::List());
  size_t kept = 0;
  for (const Item& item : before) {
    if (kept < after.size() && item == after[kept]) {
      ++kept;
    } else {
      RemoveMember(patch, fmt::format("{}/{}", path, kept));
    }
  }
  for (size_t i = kept; i < after.size(); ++i) AddMember(patch, path + "/-", to_value(after[i]));
}

Value GateValue(const std::string& name) { return Value::Map({{"name", name}}); }

Value VariableValue(const kube::EnvVar& variable) {
  return Value::Map({{"name", variable.name}, {"value", variable.value}});
}

void DiffContainers(std::string_view list, const std::vector<kube::Container>& before,
                    const std::vector<kube::Container>& after, JsonPatch& patch) {
  for (size_t i = 0; i < before.size(); ++i) {
    const std::string path = fmt::format("/spec/{}/{}", list, i);
    DiffMap(path + "/resources/requests", before[i].resources.requests, after[i].resources.requests, patch);
    DiffMap(path + "/resources/limits", before[i].resources.limits, after[i].resources.limits, patch);
    DiffList(path + "/env", before[i].env, after[i].env, VariableValue, patch);
    if (before[i].command != after[i].command) AddMember(patch, path + "/command", after[i].command);
    if (before[i].args != after[i].args) AddMember(patch, path + "/args", after[i].args);
  }
}

void DiffAffinity(const kube::Affinity& before, const kube::Affinity& after, JsonPatch& patch) {
  if (before.node_affinity == after.node_affinity) return;
  Value node_affinity = kube::ToValue(after.node_affinity);
  if (before.pod_affinity || before.pod_anti_affinity) {
    AddMember(patch, "/spec/affinity/nodeAffinity", std::move(node_affinity));
  } else {
    AddMember(patch, "/spec/affinity", Value::Map({{"nodeAffinity", std::move(node_affinity)}}));
  }
}

}  // namespace

std::vector<PatchOperation> MakePodPatch(const kube::Pod& before, const kube::Pod& after) {
  JsonPatch patch;
  DiffMap("/metadata/labels", before.labels, after.labels, patch);
  DiffMap("/metadata/annotations", before.annotations, after.annotations, patch);
  if (before.spec.scheduler_name != after.spec.scheduler_name) {
    AddMember(patch, "/spec/schedulerName", after.spec.scheduler_name);
  }
  DiffList("/spec/schedulingGates", before.spec.scheduling_gates, after.spec.scheduling_gates, GateValue, patch);
  DiffAffinity(before.spec.affinity, after.spec.affinity, patch);
  DiffContainers("initContainers", before.spec.init_containers, after.spec.init_containers, patch);
  DiffContainers("containers", before.spec.containers, after.spec.containers, patch);
  return patch;
}

}  // namespace assay::admission
