#include "cli/cluster.h"

#include <csignal>

namespace assay::cli {

Result<std::unique_ptr<kube::Client>> Connect(const Invocation& invocation, kube::ClientOptions options) {
  const Arguments& arguments = invocation.arguments;
  ASSAY_ASSIGN(kube::Connection connection,
               kube::FindUsersConnection(arguments.Get("kubeconfig"), arguments.Get("context").value_or("")));
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  options.adapts_to_link = true;
  return std::make_unique<kube::Client>(std::move(connection), std::move(options));
}

std::string AssayComponents(std::string_view names) {
  return fmt::format("{},app.kubernetes.io/component in ({})", kAssaySelector, names);
}

Error WithRoleHint(Error error) {
  if (kube::IsForbidden(error)) {
    error.message += "; have an admin bind you to the chart's ClusterRole assay-viewer, which has this right";
  }
  return error;
}

}  // namespace assay::cli
