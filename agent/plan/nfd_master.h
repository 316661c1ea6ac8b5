#pragma once

#include <string>
#include <string_view>

#include "lib/kube/client.h"

namespace assay {

// The master's feature gate for NodeFeatureGroup objects.
constexpr std::string_view kNfdGroupsGate = "NodeFeatureGroupAPI";

// `text` is the value of -feature-gates, or a whole command line. NFD's gates that matter here are alpha, and so off
// by default.
bool TurnsOnNfdGate(std::string_view text, std::string_view gate);

// Whether a container's command and arguments, which may be a shell's script, start an NFD master that serves groups.
// A gate whose value is a variable counts as on, since the error is then only a status that is left alone.
bool StartsNfdMasterOfGroups(std::string_view command_line);

// Whether a Deployment runs one there. NFD's master serves the groups of its own namespace.
Result<bool> HasNfdMasterOfGroups(kube::Client& client, const std::string& in_namespace);

}  // namespace assay
