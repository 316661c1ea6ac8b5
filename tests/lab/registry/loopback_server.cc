#include "tests/lab/registry/loopback_server.h"

#include <httplib.h>

#include "tests/support/run.h"

namespace assay::test {

LoopbackCertificate::LoopbackCertificate() {
  const auto issue = [this](const std::string& stem, std::vector<std::string> more) {
    more.insert(more.begin(), {"openssl", "req", "-x509", "-noenc", "-days", "30", "-subj", "/CN=registry-" + stem,
                               "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-keyout",
                               files_.Path(stem + ".key"), "-out", files_.Path(stem + ".crt")});
    MustRun(std::move(more));
  };
  issue("ca", {"-addext", "keyUsage=keyCertSign"});
  issue("tls", {"-CA", ca_path(), "-CAkey", files_.Path("ca.key"), "-addext", "basicConstraints=CA:FALSE", "-addext",
                "subjectAltName=IP:127.0.0.1,DNS:localhost"});
}

struct LoopbackServer::State {
  std::unique_ptr<httplib::Server> server;
  std::thread thread;
  std::mutex mutex;
  std::vector<SeenRequest> requests;
};

LoopbackServer::LoopbackServer(Handler handler, const LoopbackCertificate* certificate)
    : state_(std::make_unique<State>()) {
  state_->server = certificate == nullptr
                       ? std::make_unique<httplib::Server>()
                       : std::make_unique<httplib::SSLServer>(certificate->certificate_path().c_str(),
                                                              certificate->key_path().c_str());
  httplib::Server& server = *state_->server;
  server.set_tcp_nodelay(true);
  server.new_task_queue = [] { return new httplib::ThreadPool(32); };
  socket_t listener = -1;
  server.set_socket_options([&listener](socket_t socket) { listener = socket; });
  server.Get(".*", [this, handler = std::move(handler)](const httplib::Request& request, httplib::Response& response) {
    const SeenRequest seen{request.method,
                           request.target,
                           request.path,
                           request.get_header_value("Authorization"),
                           request.get_header_value("Accept"),
                           {request.params.begin(), request.params.end()}};
    {
      const std::scoped_lock lock(state_->mutex);
      state_->requests.push_back(seen);
    }
    ServedReply reply = handler(seen);
    response.status = reply.status;
    response.body = std::move(reply.body);
    response.headers.insert(reply.headers.begin(), reply.headers.end());
  });
  address_ = fmt::format("127.0.0.1:{}", server.bind_to_any_port("127.0.0.1"));
  url_ = (certificate == nullptr ? "http://" : "https://") + address_;
  listen(listener, 128);
  state_->thread = std::thread([&server] { server.listen_after_bind(); });
  Eventually([&server] { return server.is_running(); });
}

LoopbackServer::~LoopbackServer() {
  state_->server->stop();
  state_->thread.join();
}

std::vector<SeenRequest> LoopbackServer::Requests() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->requests;
}

}  // namespace assay::test
