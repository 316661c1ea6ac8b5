#pragma once

#include <optional>
#include <string>
#include <vector>

#include "extender/admission/mutation.h"

namespace assay::admission {

// The command line of `assay-extender --gate`.
struct ServerOptions {
  std::optional<std::string> kubeconfig;
  // Of the Lease, the Secret and the MutatingWebhookConfiguration.
  std::string name = "assay-gate";
  std::string listen = ":8443";
  std::string metrics_listen = ":8081";
  std::string tls_directory = "/run/assay-gate";
  bool external_certificate = false;
  std::chrono::seconds lease_duration{15};
  std::optional<std::string> image_config;
  // NAME-server and NAME-client hold the certificates for lookups by the daemons. Only with `image_config`.
  std::optional<std::string> node_tls_secrets;
  std::string daemon_selector = "app.kubernetes.io/name=assay,app.kubernetes.io/component=daemon";
  // The namespace is empty where it is to be the connection's.
  MutationSettings mutations;
  // The help or the version, to print in place of running.
  std::string message;
};

Result<ServerOptions> ParseServerOptions(const std::vector<std::string>& words);

}  // namespace assay::admission
