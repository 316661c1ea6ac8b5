#include "agent/plan/nfd_master.h"

#include <algorithm>
#include <optional>

#include "lib/kube/api/pod.h"
#include "lib/kube/api/small_kinds.h"

namespace assay {
namespace {

// The last setting counts.
std::optional<bool> SettingOfGate(std::string_view text, std::string_view gate) {
  std::string spaced(text);
  std::ranges::replace_if(
      spaced, [](char c) { return std::string_view("=,;\"'").find(c) != std::string_view::npos; }, ' ');
  const std::vector<std::string_view> words = Words(spaced);
  std::optional<bool> is_on;
  for (size_t i = 0; i + 1 < words.size(); ++i) {
    if (words[i] != gate) continue;
    const std::string value = Lower(words[i + 1]);
    is_on = value != "false" && value != "f" && value != "0";
  }
  return is_on;
}

bool RunsNfdMasterOfGroups(const Value& object) {
  const kube::Deployment deployment = kube::ParseDeployment(object);
  if (deployment.replicas == 0 && deployment.ready_replicas == 0) return false;
  return std::ranges::any_of(kube::ParsePod(object["spec"]["template"]).spec.containers, [](const kube::Container& it) {
    return StartsNfdMasterOfGroups(Join(it.command, " ") + " " + Join(it.args, " "));
  });
}

}  // namespace

bool TurnsOnNfdGate(std::string_view text, std::string_view gate) {
  return SettingOfGate(text, gate).value_or(SettingOfGate(text, "AllAlpha").value_or(false));
}

bool StartsNfdMasterOfGroups(std::string_view command_line) {
  return command_line.find("nfd-master") != std::string_view::npos && TurnsOnNfdGate(command_line, kNfdGroupsGate);
}

Result<bool> HasNfdMasterOfGroups(kube::Client& client, const std::string& in_namespace) {
  bool found = false;
  ASSAY_TRY(client.ForEach(kube::Deployments().InNamespace(in_namespace), RunsNfdMasterOfGroups,
                           [&found](bool is_master) { found = found || is_master; }));
  return found;
}

}  // namespace assay
