#include "metrics/server.h"

#include <httplib.h>

#include <thread>

#include "base/text.h"

namespace assay::metrics {
namespace {

constexpr size_t kThreads = 4;
constexpr int kBacklog = 128;
// An idle or slow client holds a thread for this long, so it must be well below a probe's patience.
constexpr std::chrono::milliseconds kReadTimeout(1000);

httplib::Server::Handler Answer(Server::Check check) {
  return [check = std::move(check)](const httplib::Request& /*request*/, httplib::Response& response) {
    const Status status = check();
    response.status = status ? 200 : 503;
    response.set_content((status ? "ok" : status.error().message) + "\n", "text/plain; charset=utf-8");
  };
}

// Refused before routing, so that no body is ever read.
httplib::Server::HandlerResponse RefuseWrites(const httplib::Request& request, httplib::Response& response) {
  if (request.method == "GET" || request.method == "HEAD") {
    // The library would answer a browser or curl --compressed with Brotli at its slowest setting.
    const_cast<httplib::Request&>(request).headers.erase("Accept-Encoding");
    return httplib::Server::HandlerResponse::Unhandled;
  }
  response.status = 405;
  response.set_header("Allow", "GET, HEAD");
  return httplib::Server::HandlerResponse::Handled;
}

}  // namespace

struct Server::State {
  int Bind(const std::string& host, int wanted_port) {
    if (wanted_port == 0) return http.bind_to_any_port(host);
    return http.bind_to_port(host, wanted_port) ? wanted_port : -1;
  }

  httplib::Server http;
  int socket = -1;
  int port = -1;
  std::thread thread;
};

Result<std::unique_ptr<Server>> Server::Start(const std::string& address, const Registry& registry, Check healthy,
                                              Check ready) {
  const size_t colon = address.rfind(':');
  const auto port = ParseInteger<uint16_t>(std::string_view(address).substr(colon + 1));
  if (colon == std::string::npos || !port) {
    return Fail(Error::Kind::kUsage, "cannot listen on {}: write HOST:PORT or :PORT", Quoted(address));
  }
  auto state = std::make_unique<State>();
  httplib::Server& http = state->http;
  http.new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
  // The library polls a kept connection, which would wake an idle daemon a hundred times a second.
  http.set_keep_alive_max_count(1);
  http.set_keep_alive_timeout(1);
  http.set_read_timeout(kReadTimeout);
  http.set_tcp_nodelay(true);
  // In place of the library's SO_REUSEPORT, under which a second daemon would silently share the port.
  http.set_socket_options([&socket = state->socket](int fd) {
    const int on = 1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    socket = fd;
  });
  http.set_pre_routing_handler(RefuseWrites);
  http.Get("/healthz", Answer(std::move(healthy)));
  http.Get("/readyz", Answer(std::move(ready)));
  http.Get("/metrics", [&registry](const httplib::Request& /*request*/, httplib::Response& response) {
    response.set_content(registry.Scrape(), "text/plain; version=0.0.4; charset=utf-8");
  });

  const std::string host(Trim(std::string_view(address).substr(0, colon), "[]"));
  state->port = state->Bind(host.empty() ? "::" : host, *port);
  if (state->port < 0 && host.empty()) state->port = state->Bind("0.0.0.0", *port);
  if (state->port < 0)
    return Unavailable("cannot listen on {}: in use or not local; choose another with --listen", address);
  listen(state->socket, kBacklog);
  state->thread = std::thread([&http] { http.listen_after_bind(); });
  // Until then, stop() would do nothing.
  while (!http.is_running()) std::this_thread::yield();
  return std::unique_ptr<Server>(new Server(std::move(state)));
}

Server::Server(std::unique_ptr<State> state) : state_(std::move(state)) {}

Server::~Server() {
  state_->http.stop();
  state_->thread.join();
}

int Server::port() const { return state_->port; }

}  // namespace assay::metrics
