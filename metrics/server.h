#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/result.h"
#include "metrics/registry.h"

namespace assay::metrics {

// Serves /metrics, /healthz and /readyz until it is destroyed. No route changes anything.
class Server {
 public:
  // Called on the server's threads. An error's message is the body of a 503.
  using Check = std::function<Status()>;

  // `address` is "HOST:PORT", "[IPV6]:PORT", or ":PORT" for every interface. Port 0 takes a free one.
  static Result<std::unique_ptr<Server>> Start(const std::string& address, const Registry& registry, Check healthy,
                                               Check ready);
  ~Server();

  int port() const;

 private:
  struct State;
  explicit Server(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace assay::metrics
