#include "metrics/server.h"

namespace assay::metrics {
namespace {

using Handler = std::function<http::Reply(const http::Request&)>;

Handler Answer(Check check) {
  return [check = std::move(check)](const http::Request& /*request*/) {
    const Status status = check();
    return status ? http::TextReply(200, "ok") : http::TextReply(503, status.error().message);
  };
}

}  // namespace

Result<std::unique_ptr<http::Server>> Serve(const std::string& address, std::function<std::string()> scrape,
                                            Check healthy, Check ready) {
  const Handler metrics = [scrape = std::move(scrape)](const http::Request& /*request*/) {
    return http::Reply{200, scrape(), "text/plain; version=0.0.4; charset=utf-8"};
  };
  std::vector<http::Route> routes;
  for (const auto& [path, handler] : {std::pair("/metrics", metrics), std::pair("/healthz", Answer(std::move(healthy))),
                                      std::pair("/readyz", Answer(std::move(ready)))}) {
    for (const char* method : {"GET", "HEAD"}) routes.push_back({method, path, handler});
  }
  return http::Server::Start(
      {.address = address, .limits = {.body_bytes = 0, .connections = 32}, .routes = std::move(routes)});
}

}  // namespace assay::metrics
