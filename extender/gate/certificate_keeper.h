#pragma once

#include <string>
#include <thread>
#include <vector>

#include "extender/gate/certificate_plan.h"
#include "kube/mirror.h"
#include "metrics/registry.h"

namespace assay::gate {

struct KeeperOptions {
  std::string in_namespace;
  // Of both the Secret and the MutatingWebhookConfiguration.
  std::string name;
  // Gets tls.crt and tls.key.
  std::string directory;
};

// Keeps the webhook's certificates current in their Secret, in the webhook's caBundle and in the server's files.
// Every replica runs one. They need no leader, since only one write of a Secret's version can succeed.
class CertificateKeeper {
 public:
  CertificateKeeper(kube::Client& client, metrics::Registry& metrics, KeeperOptions options);
  CertificateKeeper(const CertificateKeeper&) = delete;
  CertificateKeeper& operator=(const CertificateKeeper&) = delete;
  ~CertificateKeeper();

  // Raised once the files are there.
  const Wakeup& ready() const { return ready_; }

 private:
  struct Secret {
    std::string resource_version;
    StringMap data;
  };
  struct Webhook {
    std::string name;
    // By which the API server calls it.
    std::string host;
    std::string bundle;
  };
  struct Configuration {
    std::string resource_version;
    std::vector<Webhook> webhooks;
  };

  static Secret ParseSecret(const Value& object);
  static Configuration ParseConfiguration(const Value& object);
  void Run();
  Status Pass();
  Status Trust(const Configuration& configuration, const std::string& authorities);
  Status Patch(const kube::Collection& collection, const std::string& resource_version, Value body);

  kube::Client& client_;
  metrics::Registry& metrics_;
  const KeeperOptions options_;
  const kube::Collection secrets_;
  const kube::Collection configurations_;
  Wakeup changed_;
  Wakeup stop_;
  Wakeup ready_;
  KeyPair served_;
  kube::Mirror<Secret> secret_;
  kube::Mirror<Configuration> configuration_;
  std::thread thread_;
};

}  // namespace assay::gate
