#include "agent/plan/nfd_master.h"

#include <algorithm>
#include <optional>

#include "lib/kube/api/pod.h"
#include "lib/kube/api/small_kinds.h"

namespace assay {
namespace {

// The last setting counts.
std::optional<bool> GateInCommandLine(std::string_view command_line, const std::string& gate) {
  const size_t start = command_line.rfind(gate + "=");
  if (start == std::string_view::npos) return std::nullopt;
  const std::string_view rest = Trim(command_line.substr(start + gate.size() + 1), " \"'");
  const std::string value = Lower(rest.substr(0, rest.find_first_of(", \t\n\"';")));
  return value != "false" && value != "f" && value != "0";
}

bool RunsNfdMasterOfGroups(const Value& object) {
  const kube::Deployment deployment = kube::ParseDeployment(object);
  if (deployment.replicas == 0 && deployment.ready_replicas == 0) return false;
  return std::ranges::any_of(kube::ParsePod(object["spec"]["template"]).spec.containers, [](const kube::Container& it) {
    return StartsNfdMasterOfGroups(Join(it.command, " ") + " " + Join(it.args, " "));
  });
}

}  // namespace

bool StartsNfdMasterOfGroups(std::string_view command_line) {
  if (command_line.find("nfd-master") == std::string_view::npos) return false;
  const bool with_all_alpha = GateInCommandLine(command_line, "AllAlpha").value_or(false);
  return GateInCommandLine(command_line, "NodeFeatureGroupAPI").value_or(with_all_alpha);
}

Result<bool> HasNfdMasterOfGroups(kube::Client& client, const std::string& in_namespace) {
  bool found = false;
  ASSAY_TRY(client.ForEach(kube::Deployments().InNamespace(in_namespace), RunsNfdMasterOfGroups,
                           [&found](bool is_master) { found = found || is_master; }));
  return found;
}

}  // namespace assay
