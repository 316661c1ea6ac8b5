#include "extender/admission/service.h"

#include <unistd.h>

#include "extender/admission/controllers.h"
#include "extender/admission/gate_metrics.h"
#include "extender/admission/server_options.h"
#include "extender/admission/webhook.h"
#include "extender/certificates/cert_rotator.h"
#include "extender/view/image_lookup/image_metrics.h"
#include "lib/base/log.h"
#include "lib/base/version.h"
#include "lib/http/server/server.h"
#include "metrics/server.h"

namespace assay::admission {
namespace {

Result<ControllerOptions> ControllerOptionsOf(const ServerOptions& options) {
  const std::string& own_namespace = options.mutations.own_namespace;
  ControllerOptions controllers{{own_namespace, options.name, kube::UniqueIdentity(), options.lease_duration},
                                own_namespace};
  if (options.image_config) {
    ASSAY_ASSIGN(controllers.image_settings, images::LoadSettings(*options.image_config));
  }
  if (options.mutations.latch) {
    controllers.daemons = kube::Pods().InNamespace(own_namespace).WithLabels(options.daemon_selector);
  }
  return controllers;
}

std::vector<http::Route> WebhookRoutes(Webhook& webhook, const MutationSettings& settings) {
  const auto handle = [&webhook](const http::Request& request) { return webhook.Handle(request); };
  std::vector<http::Route> routes = {{"POST", "/gate", handle}};
  // Each entry that fails closed has a path of its own, so that during an upgrade a replica that does not make its
  // change answers it with 404, and admits no pod without.
  if (settings.latch) routes.push_back({"POST", "/cores", handle});
  if (!settings.scheduler_name.empty()) routes.push_back({"POST", "/scheduler", handle});
  return routes;
}

// For lookups by the daemons, which mount the server's Secret.
certificates::CertRotatorOptions NodeLookupCertificates(const ServerOptions& options, std::string directory) {
  const std::string& stem = *options.node_tls_secrets;
  const certificates::MutualTlsSettings settings{std::string(oci::kNodeLookupServer),
                                                 std::string(oci::kNodeLookupClient), std::chrono::days(60)};
  return {options.mutations.own_namespace, stem + "-client",
          certificates::MutualTlsPeer{stem + "-server", certificates::MutualTlsPeer::Role::kServer, settings},
          std::move(directory), images::kNodeCertificateExpiry};
}

}  // namespace

Status Run(const std::vector<std::string>& words, const Wakeup& stop) {
  ASSAY_ASSIGN(ServerOptions options, ParseServerOptions(words));
  if (!options.message.empty()) return WriteAll(STDOUT_FILENO, options.message, "standard output");
  ASSAY_ASSIGN(kube::Connection connection, kube::FindConnection(options.kubeconfig));
  std::string& own_namespace = options.mutations.own_namespace;
  if (own_namespace.empty()) own_namespace = connection.default_namespace;
  ASSAY_ASSIGN(ControllerOptions controller_options, ControllerOptionsOf(options));
  EnableLogTimestamps();

  metrics::Registry metrics;
  kube::Client client(std::move(connection), {.cancel = &stop});
  // Pods that require cores must not wait for these certificates, so nothing does.
  std::optional<certificates::CertRotator> node_rotator;
  if (options.node_tls_secrets) {
    const std::string& directory = controller_options.image_settings->nodes.tls_directory;
    node_rotator.emplace(client, metrics, NodeLookupCertificates(options, directory));
  }
  Controllers controllers(client, metrics, std::move(controller_options));
  const Wakeup serving;
  const auto ready = [&]() -> Status {
    if (!serving.raised()) return Unavailable("the webhook has no certificate yet");
    return controllers.CheckReady();
  };
  const auto scrape = [&] {
    metrics.Set(kGateReady, {}, ready() ? 1 : 0);
    return metrics.Scrape();
  };
  ASSAY_ASSIGN(const auto monitor,
               assay::metrics::Serve(options.metrics_listen, scrape, [] { return Status(); }, ready));

  const std::string& tls_directory = options.tls_directory;
  std::optional<certificates::CertRotator> rotator;
  if (!options.external_certificate) {
    rotator.emplace(
        client, metrics,
        certificates::CertRotatorOptions{own_namespace, options.name, certificates::WebhookPeer{options.name},
                                         tls_directory, kGateCertificateExpiry});
    if (!rotator->AwaitFiles(stop)) return {};
  }
  Webhook webhook(metrics, {options.mutations, controllers.nodes(), controllers.images()});
  ASSAY_ASSIGN(
      const auto server,
      http::Server::Start({.address = options.listen,
                           .tls = http::TlsFiles{tls_directory + "/tls.crt", tls_directory + "/tls.key"},
                           .routes = WebhookRoutes(webhook, options.mutations),
                           .on_refusal = [&metrics](int) { metrics.Add(kGateReviews, {{"result", "invalid"}}); }}));
  serving.Raise();
  LogInfo("assay-extender {} as the webhook, on port {}", Version(), server->port());
  while (!stop.Wait()) {
  }
  LogInfo("stopping");
  return {};
}

}  // namespace assay::admission
