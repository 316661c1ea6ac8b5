#include "probes/devices/cdi.h"

#include <algorithm>
#include <array>

namespace assay {
namespace {

Status ReadCdiPath(const Field& field, std::string& path) {
  ASSAY_TRY(field.Read(path));
  if (!path.starts_with('/')) return field.Reject("must be an absolute path");
  return {};
}

Status ReadCdiVariables(const Field& field, std::vector<std::string>& variables) {
  ASSAY_TRY(field.Read(variables));
  for (const std::string& variable : variables) {
    const auto parts = Cut(variable, '=');
    if (!parts || parts->first.empty()) return field.Reject(Quoted(variable) + " is not NAME=value");
  }
  return {};
}

Status ReadCdiNode(const Field& field, CdiNode& node) {
  ASSAY_TRY(ReadCdiPath(field["path"], node.container_path));
  node.host_path = node.container_path;
  return ReadCdiPath(field["hostPath"], node.host_path);
}

Status ReadCdiMount(const Field& field, CdiMount& mount) {
  ASSAY_TRY(ReadCdiPath(field["hostPath"], mount.host_path));
  ASSAY_TRY(ReadCdiPath(field["containerPath"], mount.container_path));
  ASSAY_TRY(field["options"].Read(mount.options));
  return field["type"].Read(mount.type);
}

Status ReadCdiHook(const Field& field, CdiHook& hook) {
  constexpr auto kHookNames = std::to_array<std::string_view>(
      {"prestart", "createRuntime", "createContainer", "startContainer", "poststart", "poststop"});
  ASSAY_TRY(field["hookName"].Read(hook.name));
  if (std::ranges::count(kHookNames, hook.name) == 0) {
    return field["hookName"].Reject("must be one of " + Join(kHookNames, ", "));
  }
  ASSAY_TRY(ReadCdiPath(field["path"], hook.path));
  ASSAY_TRY(field["args"].Read(hook.arguments));
  return ReadCdiVariables(field["env"], hook.variables);
}

template <class Item>
Status ReadCdiList(const Field& list, Status (*read)(const Field&, Item&), std::vector<Item>& items) {
  ASSAY_ASSIGN(const std::vector<Field> fields, list.Items());
  for (const Field& field : fields) ASSAY_TRY(read(field, items.emplace_back()));
  return {};
}

}  // namespace

Value ToValue(const ContainerEdits& edits) {
  Value value = Value::Map({{"env", edits.variables}});
  for (const CdiNode& node : edits.nodes) {
    Value entry = Value::Map({{"path", node.container_path}, {"permissions", "rw"}});
    if (node.host_path != node.container_path) entry.At("hostPath") = node.host_path;
    value.At("deviceNodes").Append(std::move(entry));
  }
  for (const CdiMount& mount : edits.mounts) {
    Value entry = Value::Map(
        {{"hostPath", mount.host_path}, {"containerPath", mount.container_path}, {"options", mount.options}});
    if (!mount.type.empty()) entry.At("type") = mount.type;
    value.At("mounts").Append(std::move(entry));
  }
  for (const CdiHook& hook : edits.hooks) {
    Value entry = Value::Map({{"hookName", hook.name}, {"path", hook.path}, {"args", hook.arguments}});
    if (!hook.variables.empty()) entry.At("env") = hook.variables;
    value.At("hooks").Append(std::move(entry));
  }
  return Value::Map({{"name", edits.name}, {"containerEdits", value}});
}

Status ReadContainerEdits(const Field& field, ContainerEdits& edits) {
  ASSAY_TRY(ReadCdiVariables(field["env"], edits.variables));
  ASSAY_TRY(ReadCdiList(field["deviceNodes"], ReadCdiNode, edits.nodes));
  ASSAY_TRY(ReadCdiList(field["mounts"], ReadCdiMount, edits.mounts));
  return ReadCdiList(field["hooks"], ReadCdiHook, edits.hooks);
}

}  // namespace assay
