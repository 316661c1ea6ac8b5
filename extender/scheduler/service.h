#pragma once

#include <optional>

#include "extender/certificates/cert_rotator.h"
#include "extender/scheduler/call_recorder.h"
#include "extender/scheduler/pod_watch.h"
#include "extender/scheduler/requeuer.h"
#include "extender/scheduler/routes.h"
#include "extender/view/cluster_informers.h"

namespace assay::extender {

// The Secrets, beside the Lease, in which the extender keeps its own certificate and the scheduler's.
struct KeptCertificates {
  std::string server_secret;
  std::string client_secret;
  // The name by which the scheduler calls.
  std::string host;
  // For the files that `ServiceOptions::tls` names.
  std::string directory;
};

struct ServiceOptions {
  std::string listen = "127.0.0.1:8888";
  // Empty for no metrics and health checks.
  std::string metrics_listen = ":8081";
  std::optional<http::TlsFiles> tls;
  std::optional<KeptCertificates> kept_certificates;
  // Patterns for the certificates that may bind. Empty for any that the client authority signed.
  std::vector<std::string> client_names;
  // The replicas compete for it, unless there is a `followed_lease`. The record of calls is NAME-calls, beside it.
  LeaseName lease;
  // The Lease of the scheduler on this host.
  std::optional<LeaseName> followed_lease;
  ManagedPods managed_pods;
  Policy policy;
};

// The running extender: its servers, its watches, and the loop that follows leadership and requeues pods.
class Service {
 public:
  Service(kube::Client& client, ServiceOptions options);

  // Until `stop` is raised. An error means that the service could not start.
  Status Run(const Wakeup& stop);

 private:
  Status StartHealthServer();
  void StartCertRotator(const KeptCertificates& kept);
  Status StartServer();
  Status CheckServing() const;
  Status CheckReady() const;
  Status AuthorizeBind(const http::Peer& peer) const;
  std::string Scrape();
  // Whether the pods have been listed in the current term of leadership, and the handover is done.
  bool SyncTerm();

  kube::Client& client_;
  const ServiceOptions options_;
  metrics::Registry metrics_;
  std::optional<certificates::CertRotator> rotator_;
  Requeuer requeuer_;
  ClusterView view_;
  Leadership leadership_;
  // Until it is set, other threads must not read `leadership_`.
  std::atomic<bool> started_ = false;
  Nominator nominator_;
  PodWatch pod_watch_;
  CallRecorder call_recorder_;
  std::atomic<bool> loopback_ = false;
  // The term in which `pod_watch_` was last started, and the last term whose handover is done.
  std::optional<uint64_t> watch_term_;
  std::atomic<uint64_t> synced_term_ = 0;
  SteadyClock::time_point term_began_;
  std::optional<ClusterInformers> informers_;
  SchedulerRoutes routes_;
  // Last, so that every bind has ended before the Lease is released.
  std::unique_ptr<http::Server> health_server_;
  std::unique_ptr<http::Server> server_;
};

}  // namespace assay::extender
