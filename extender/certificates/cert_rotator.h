#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <variant>

#include "extender/certificates/mutual_tls_plan.h"
#include "lib/base/work_queue.h"
#include "lib/kube/api/small_kinds.h"
#include "lib/kube/informer.h"
#include "metrics/registry.h"

namespace assay::certificates {

// The peer is the API server, which finds the CA in this MutatingWebhookConfiguration.
struct WebhookPeer {
  std::string configuration;
};

// The peer is another program, whose own certificate is in this Secret.
struct MutualTlsPeer {
  enum class Role : uint8_t { kServer, kClient };

  std::string secret;
  Role role = Role::kClient;
  MutualTlsSettings settings;
};

struct CertRotatorOptions {
  // Of the Secrets, which the chart makes empty. So no right to create one is needed.
  std::string in_namespace;
  // Holds this program's certificate.
  std::string secret;
  std::variant<WebhookPeer, MutualTlsPeer> peer;
  // Gets tls.crt, tls.key and ca.crt.
  std::string directory;
  // The gauge for when the certificate expires.
  metrics::Metric expiry;
};

// Keeps a program's certificate current in its Secret and its files, and trusted by its peer.
// Every replica runs one. They need no leader, since only one write of a Secret's version can succeed.
class CertRotator {
 public:
  CertRotator(kube::Client& client, metrics::Registry& metrics, CertRotatorOptions options);
  ~CertRotator() { queue_.ShutDown(); }

  // Returns true once the files are there, or false if `stop` is raised first.
  bool AwaitFiles(const Wakeup& stop) const;

 private:
  // Nothing while an object is not listed yet, or after a write: the watch then brings the next step.
  using Settled = Result<std::optional<TlsIdentity>>;

  void Enqueue(SteadyClock::time_point when = SteadyClock::now());
  WorkQueue::Outcome ReconcileAndLog(const Wakeup& stop);
  Status Reconcile(const Wakeup& stop);
  Settled Settle(const kube::Secret& own, const WebhookPeer& peer, const Wakeup& stop);
  Settled Settle(const kube::Secret& own, const MutualTlsPeer& peer, const Wakeup& stop);
  Status InjectCaBundle(const kube::WebhookConfiguration& configuration, const std::string& bundle, const Wakeup& stop);
  Status Store(const kube::Secret& secret, const StringMap& data, const Wakeup& stop);
  Status Patch(const kube::Collection& collection, const kube::ObjectMeta& object, Value body, const Wakeup& stop);
  Status WriteFiles(const TlsIdentity& identity);

  kube::Client& client_;
  metrics::Registry& metrics_;
  const CertRotatorOptions options_;
  const kube::Collection secrets_;
  Wakeup has_files_;
  // Only the queue's worker uses these two.
  TlsIdentity written_;
  std::optional<Error> last_logged_;
  // The first informer may call back before the second exists.
  std::atomic<bool> constructed_ = false;
  WorkQueue queue_;
  kube::Informer<kube::Secret> secret_;
  // One of these, by the kind of peer.
  std::optional<kube::Informer<kube::Secret>> peer_secret_;
  std::optional<kube::Informer<kube::WebhookConfiguration>> configuration_;
};

}  // namespace assay::certificates
