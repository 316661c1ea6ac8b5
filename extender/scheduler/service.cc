#include "extender/scheduler/service.h"

#include <poll.h>

#include "extender/scheduler/extender_metrics.h"
#include "lib/base/log.h"
#include "lib/base/wildcard_list.h"
#include "metrics/server.h"

namespace assay::extender {

Service::Service(kube::Client& client, ServiceOptions options)
    : client_(client),
      options_(std::move(options)),
      requeuer_(client, metrics_),
      view_(options_.policy),
      nominator_(client, view_, metrics_, [this] { return started_ && leadership_.leading(); }),
      pod_watch_(client, view_, nominator_, options_.managed_pods),
      call_recorder_(client, {options_.lease.in_namespace, options_.lease.name + "-calls"}),
      routes_(client, view_, nominator_, metrics_,
              {.check_serving = [this] { return CheckServing(); },
               .authorize_bind = [this](const http::Peer& peer) { return AuthorizeBind(peer); },
               .on_filter = [this](const kube::Pod& pod) { pod_watch_.RecordFilterCall(pod); }}) {}

Status Service::CheckServing() const {
  if (!started_ || !view_.synced()) return Unavailable("assay-extender is still reading the cluster");
  if (!leadership_.leading()) return Unavailable("this replica of assay-extender does not hold the lease");
  if (synced_term_ != leadership_.term()) {
    return Unavailable("assay-extender has taken over, and is reading the pods again");
  }
  return {};
}

Status Service::AuthorizeBind(const http::Peer& peer) const {
  const auto allowed = [this](const std::string& name) { return MatchesAnyWildcard(options_.client_names, name); };
  // The peer's own address would prove nothing: a proxy in the pod makes every caller local.
  if (options_.client_names.empty() && (loopback_ || peer.authenticated)) return {};
  if (std::ranges::any_of(peer.names, allowed)) return {};
  return Invalid("bind needs a client certificate that --client-ca and --client-name allow, or --listen on loopback");
}

// Behind a Service, only the replica that serves may get calls. Beside a scheduler, a standby is ready too.
Status Service::CheckReady() const {
  if (options_.followed_lease && started_ && view_.synced() && !leadership_.leading()) return {};
  return CheckServing();
}

std::string Service::Scrape() {
  const ClusterView::Size size = view_.size();
  metrics_.SetAll(kKnownObjects, {{{{"kind", "nodes"}}, static_cast<double>(size.nodes)},
                                  {{{"kind", "pods_with_cores"}}, static_cast<double>(size.pods)},
                                  {{{"kind", "waiting_pods"}}, static_cast<double>(size.unschedulable_pods)}});
  const bool serving = CheckServing().has_value();
  metrics_.Set(kServing, {}, serving ? 1 : 0);
  metrics_.Set(kMissedPods, {}, serving ? pod_watch_.missed_calls() : 0);
  return metrics_.Scrape();
}

void Service::StartCertRotator(const KeptCertificates& kept) {
  const certificates::MutualTlsPeer scheduler{
      kept.client_secret, certificates::MutualTlsPeer::Role::kClient, {kept.host, "kube-scheduler"}};
  rotator_.emplace(client_, metrics_,
                   certificates::CertRotatorOptions{options_.lease.in_namespace, kept.server_secret, scheduler,
                                                    kept.directory, kExtenderCertificateExpiry});
}

Status Service::StartServer() {
  const auto count_refusal = [this](int status) { metrics_.Add(kRefusedRequests, {{"code", std::to_string(status)}}); };
  // A scheduler opens a connection for each bind under way.
  const http::Limits limits{.body_bytes = kCallLimits.bytes,
                            .total_body_bytes = 3 * kCallLimits.bytes,
                            .connections = 512,
                            .concurrent_calls = 32};
  ASSAY_ASSIGN(server_, http::Server::Start({options_.listen, options_.tls, limits, routes_.Routes(), count_refusal}));
  loopback_ = server_->loopback();
  if (!loopback_ && (!options_.tls || options_.tls->client_authority.empty())) {
    LogWarning("{} is not loopback and there is no --client-ca, so bind is refused", options_.listen);
  }
  return {};
}

Status Service::StartHealthServer() {
  if (options_.metrics_listen.empty()) return {};
  // It takes the view's lock, and so hangs if the view does.
  const auto healthy = [this] {
    view_.synced();
    return Status();
  };
  ASSAY_ASSIGN(
      health_server_,
      metrics::Serve(options_.metrics_listen, [this] { return Scrape(); }, healthy, [this] { return CheckReady(); }));
  return {};
}

bool Service::SyncTerm() {
  const uint64_t term = leadership_.term();
  if (watch_term_ != term) {
    pod_watch_.Restart();
    watch_term_ = term;
    term_began_ = SteadyClock::now();
  }
  if (synced_term_ == term) return true;
  const std::optional<PodWatch::Handover> handover = pod_watch_.handover();
  if (!handover) return false;
  // A binding of the last leader's could still land. The watch shows it if it does.
  if (handover->binding_in_doubt && SteadyClock::now() < term_began_ + kBindingWriteTimeout) return false;
  if (leadership_.leading()) {
    for (const PodName& pod : handover->unschedulable) requeuer_.Requeue(pod);
  }
  pod_watch_.ResetMissedCalls();
  call_recorder_.Forget();
  synced_term_ = term;
  LogInfo("the pods are listed; serving on port {}", server_->port());
  return true;
}

Status Service::Run(const Wakeup& stop) {
  ASSAY_TRY(StartHealthServer());
  if (options_.kept_certificates) {
    StartCertRotator(*options_.kept_certificates);
    if (!rotator_->AwaitFiles(stop)) return {};
  }
  ASSAY_TRY(StartServer());
  informers_.emplace(client_, view_);
  if (options_.followed_lease) {
    leadership_.Follow(client_, *options_.followed_lease, kube::HostName());
  } else {
    // No two processes can have one host's address at once.
    const std::string host = options_.listen.substr(0, options_.listen.rfind(':'));
    leadership_.Compete(client_, options_.lease, fmt::format("{}_{}:{}", kube::HostName(), host, server_->port()));
  }
  started_ = true;
  std::array<pollfd, 2> sources = {{{stop.fd(), POLLIN, 0}, {leadership_.changed().fd(), POLLIN, 0}}};
  while (!stop.raised()) {
    leadership_.changed().Take();
    const int poll_milliseconds = SyncTerm() ? 250 : 20;
    for (const PodName& pod : view_.TakePodsToRequeue(SteadyClock::now())) requeuer_.Requeue(pod);
    nominator_.SyncChanged();
    if (CheckServing()) call_recorder_.Record(pod_watch_.call_state());
    poll(sources.data(), sources.size(), poll_milliseconds);
  }
  return {};
}

}  // namespace assay::extender
