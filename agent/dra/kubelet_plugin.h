#pragma once

#include <functional>
#include <memory>
#include <string>

#include "agent/dra/claim_preparer.h"
#include "lib/rpc/grpc_server.h"

namespace assay::agent {

// The two sockets through which a kubelet finds and calls the DRA driver.
class KubeletPlugin {
 public:
  // Called on the plugin's threads.
  struct Hooks {
    std::function<Result<std::vector<PreparedDevice>>(const ClaimName&)> prepare;
    std::function<Status(const ClaimName&)> unprepare;
    // After each batch, and when the kubelet has answered the registration.
    std::function<void()> on_change;
  };

  // `directory` is the host's path of the kubelet's.
  static Result<std::unique_ptr<KubeletPlugin>> Start(const HostFs& host, const std::string& directory,
                                                      std::string pool, Hooks hooks);

  // False if the plugin is for another directory, or has lost a socket.
  bool Serves(const HostFs& host, const std::string& directory) const;

  // By name, each device of a prepared claim and what is wrong with it, which is empty for a healthy one.
  void ReportHealth(const StringMap& devices);

  // The kubelet's answer so far.
  struct Registration {
    bool accepted = false;
    std::optional<Error> refusal;
  };
  Registration registration() const;

 private:
  KubeletPlugin(std::string directory, std::string pool, Hooks hooks)
      : directory_(std::move(directory)), pool_(std::move(pool)), hooks_(std::move(hooks)) {}

  rpc::GrpcMethods DriverMethods() const;
  rpc::GrpcMethods RegistrationMethods();

  const std::string directory_;
  const std::string pool_;
  const Hooks hooks_;
  StringMap reported_health_;
  mutable Mutex mutex_;
  Registration registration_ ASSAY_GUARDED_BY(mutex_);
  // Apart, since a registration has one second and a prepare can wait for the API server.
  std::unique_ptr<rpc::GrpcServer> driver_;
  std::unique_ptr<rpc::GrpcServer> registrar_;
};

}  // namespace assay::agent
