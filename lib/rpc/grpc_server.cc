#include "lib/rpc/grpc_server.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <list>
#include <optional>
#include <ranges>

#include "lib/base/text.h"
#include "lib/rpc/grpc_wire.h"
#include "lib/rpc/unix_socket.h"

namespace assay::rpc {
namespace {

// Further callers wait in the socket's queue.
constexpr size_t kMaxConnections = 64;

ino_t InodeOf(const std::string& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 ? status.st_ino : 0;
}

void Answer(const GrpcMethods& methods, const std::string& broadcast, Http2Connection& connection,
            Http2Connection::Arrival call) {
  Http2Headers headers = {{":status", "200"}, {"content-type", "application/grpc"}};
  const auto refuse = [&](GrpcCode code, std::string_view why) {
    headers.emplace_back("grpc-status", std::to_string(static_cast<int>(code)));
    headers.emplace_back("grpc-message", EncodeGrpcText(why));
    connection.Respond(call.stream, headers);
  };
  if (call.too_large) {
    refuse(GrpcCode::kResourceExhausted, fmt::format("the request is over {} MiB", kMaxGrpcMessageBytes / kMiB));
  } else if (const auto method = methods.find(call.path); method == methods.end()) {
    refuse(GrpcCode::kUnimplemented, "there is no method " + Quoted(call.path));
  } else if (!method->second) {
    connection.OpenStream(call.stream, headers);
    connection.SendOnStream(call.stream, broadcast);
  } else if (const auto response = UnframeGrpcMessage(std::move(call.body)).and_then(method->second)) {
    connection.Respond(call.stream, headers, FrameGrpcMessage(*response), {{"grpc-status", "0"}});
  } else {
    refuse(CodeOf(response.error().kind), response.error().message);
  }
}

// Whether the connection stays.
bool ServeConnection(const GrpcMethods& methods, const std::string& broadcast, Http2Connection& connection) {
  while (connection.Pump()) {
    auto calls = connection.TakeArrivals();
    if (calls.empty()) return true;
    for (auto& call : calls) {
      if (!call.reset) Answer(methods, broadcast, connection, std::move(call));
    }
  }
  return false;
}

void AcceptCaller(const Descriptor& listener, Wakeup& stop, std::list<Http2Connection>& connections) {
  if (Descriptor socket{accept4(listener.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)}) {
    connections.emplace_back(std::move(socket), Http2Connection::Role::kServer);
  } else if (errno != EAGAIN) {
    // Out of descriptors, the socket stays ready; without a pause this would spin.
    stop.Wait(Milliseconds(100));
  }
}

}  // namespace

Result<std::unique_ptr<GrpcServer>> GrpcServer::Start(const std::vector<std::string>& sockets, GrpcMethods methods) {
  std::unique_ptr<GrpcServer> server(new GrpcServer(std::move(methods)));
  for (const std::string& path : sockets) {
    ASSAY_ASSIGN(Descriptor socket, ListenUnix(path));
    server->listeners_.push_back({path, std::move(socket), InodeOf(path)});
  }
  server->thread_ = std::thread(&GrpcServer::Serve, server.get());
  return server;
}

GrpcServer::~GrpcServer() {
  stop_.Raise();
  if (thread_.joinable()) thread_.join();
  // The open socket holds its inode, so no later file can have the same number.
  for (const Listener& listener : std::views::reverse(listeners_)) {
    if (InodeOf(listener.path) == listener.inode) unlink(listener.path.c_str());
  }
}

void GrpcServer::Broadcast(const std::string& message, Milliseconds period) {
  const MutexLock lock(mutex_);
  broadcast_ = message.empty() ? "" : FrameGrpcMessage(message);
  period_ = period;
  broadcast_changed_.Raise();
}

void GrpcServer::Serve() {
  std::list<Http2Connection> connections;
  std::vector<pollfd> wanted;
  std::string broadcast;
  std::optional<SteadyClock::time_point> repeat_at;
  while (!stop_.raised()) {
    if (broadcast_changed_.Take() || (repeat_at && SteadyClock::now() >= *repeat_at)) {
      const MutexLock lock(mutex_);
      broadcast = broadcast_;
      repeat_at = broadcast.empty() ? std::nullopt : std::optional(SteadyClock::now() + period_);
      for (Http2Connection& connection : connections) connection.SendOnStreams(broadcast);
    }
    wanted.clear();
    for (const Http2Connection& connection : connections) wanted.push_back({connection.fd(), connection.events()});
    const short accepting = connections.size() < kMaxConnections ? POLLIN : 0;
    for (const Listener& listener : listeners_) wanted.push_back({listener.socket.get(), accepting});
    wanted.push_back({stop_.fd(), POLLIN});
    wanted.push_back({broadcast_changed_.fd(), POLLIN});
    if (poll(wanted.data(), wanted.size(), PollTimeout(repeat_at)) < 0) continue;

    auto ready = wanted.begin();
    for (auto connection = connections.begin(); connection != connections.end(); ++ready) {
      const bool stays = ready->revents == 0 || ServeConnection(methods_, broadcast, *connection);
      connection = stays ? std::next(connection) : connections.erase(connection);
    }
    for (const Listener& listener : listeners_) {
      const bool has_caller = ready->revents != 0;
      ++ready;
      if (has_caller) AcceptCaller(listener.socket, stop_, connections);
    }
  }
}

}  // namespace assay::rpc
