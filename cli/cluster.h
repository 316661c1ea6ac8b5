#pragma once

#include <memory>

#include "cli/command.h"
#include "lib/base/short_list.h"
#include "lib/kube/client.h"

namespace assay::cli {

// A client for the cluster that kubectl would use with the same --kubeconfig and --context.
Result<std::unique_ptr<kube::Client>> Connect(const Invocation& invocation, kube::ClientOptions options = {});

// The label selector of everything that the chart installs.
constexpr const char* kAssaySelector = "app.kubernetes.io/name=assay";
// The same, for some components only: "daemon", or "extender,scheduler".
std::string AssayComponents(std::string_view names);

// For a read that the user may not make, adds which role has the right. Any other error is as it was.
Error WithRoleHint(Error error);

}  // namespace assay::cli
