#include "extender/admission/service.h"

#include <poll.h>
#include <unistd.h>

#include <array>

#include "extender/admission/cert_rotator.h"
#include "extender/admission/controllers.h"
#include "extender/admission/gate_metrics.h"
#include "extender/admission/server_options.h"
#include "extender/admission/webhook.h"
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
  Controllers controllers(client, metrics, std::move(controller_options));
  const Wakeup serving;
  const auto ready = [&]() -> Status {
    if (!serving.raised()) return Unavailable("the webhook has no certificate yet");
    return controllers.CheckReady();
  };
  ASSAY_ASSIGN(
      const auto monitor,
      assay::metrics::Serve(options.metrics_listen, [&] { return metrics.Scrape(); }, [] { return Status(); }, ready));

  const std::string& tls_directory = options.tls_directory;
  std::optional<CertRotator> rotator;
  if (!options.external_certificate) {
    rotator.emplace(client, metrics, CertRotatorOptions{own_namespace, options.name, tls_directory});
    std::array<pollfd, 2> sources = {{{stop.fd(), POLLIN, 0}, {rotator->ready().fd(), POLLIN, 0}}};
    while (!stop.raised() && !rotator->ready().raised()) poll(sources.data(), sources.size(), -1);
    if (stop.raised()) return {};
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
