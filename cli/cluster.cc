#include "cli/cluster.h"

#include <csignal>

namespace assay::cli {

Result<std::unique_ptr<kube::Client>> Connect(const Invocation& invocation, kube::ClientOptions options) {
  ASSAY_ASSIGN(kube::Connection connection, kube::FindConnection(invocation.arguments.Get("kubeconfig")));
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  return std::make_unique<kube::Client>(std::move(connection), std::move(options));
}

std::string AssayComponents(std::string_view names) {
  return fmt::format("{},app.kubernetes.io/component in ({})", kAssaySelector, names);
}

std::string SomeOf(const std::vector<std::string>& names, size_t shown) {
  if (names.size() <= shown) return Join(names, ", ");
  return fmt::format("{} and {} more", Join(std::span(names).first(shown), ", "), names.size() - shown);
}

Error WithRoleHint(Error error) {
  if (error.message.ends_with("(HTTP 403)")) {
    error.message += "; have an admin bind you to the chart's ClusterRole assay-viewer, which has this right";
  }
  return error;
}

}  // namespace assay::cli
