#include "lib/rpc/grpc_client.h"

#include <poll.h>

#include <algorithm>

#include "lib/base/text.h"
#include "lib/base/wakeup.h"
#include "lib/rpc/grpc_wire.h"
#include "lib/rpc/unix_socket.h"

namespace assay::rpc {
namespace {

using Arrival = Http2Connection::Arrival;

Result<Arrival> Exchange(Http2Connection& connection, std::string_view method, std::string_view request,
                         Milliseconds timeout) {
  const auto deadline = SteadyClock::now() + timeout;
  // The header holds eight digits.
  const auto allowed = std::clamp<int64_t>(timeout.count(), 1, 99'999'999);
  const Http2Headers headers = {{":method", "POST"},
                                {":scheme", "http"},
                                {":path", std::string(method)},
                                {":authority", "localhost"},
                                {"te", "trailers"},
                                {"content-type", "application/grpc"},
                                {"grpc-timeout", fmt::format("{}m", allowed)}};
  if (!connection.Request(headers, FrameGrpcMessage(request))) return Unavailable("the server is shutting down");
  while (true) {
    const bool open = connection.Pump();
    if (auto arrivals = connection.TakeArrivals(); !arrivals.empty()) {
      if (arrivals.front().reset) return Unavailable("the server aborted the call");
      if (arrivals.front().too_large) return Invalid("the answer is over {} MiB", kMaxGrpcMessageBytes / kMiB);
      return std::move(arrivals.front());
    }
    if (!open) return Unavailable("the server closed the connection, or does not speak gRPC");
    if (SteadyClock::now() >= deadline) return Unavailable("no answer within {} ms", timeout.count());
    pollfd wanted{.fd = connection.fd(), .events = connection.events()};
    poll(&wanted, 1, PollTimeout(deadline));
  }
}

Result<std::string> MessageOf(Arrival answer) {
  const auto code = ParseInteger<int>(answer.status);
  if (!code) return Invalid("the answer has no gRPC status");
  if (*code == 0) return UnframeGrpcMessage(std::move(answer.body));
  return Fail(KindOf(static_cast<GrpcCode>(*code)), "{} (gRPC status {})",
              Printable(Truncate(DecodeGrpcText(answer.status_text), kKiB)), *code);
}

}  // namespace

GrpcClient::GrpcClient(std::string socket) : socket_(std::move(socket)) {}
GrpcClient::~GrpcClient() = default;

Status GrpcClient::Connect() {
  if (connection_ && connection_->Pump()) return {};
  connection_.reset();
  ASSAY_ASSIGN(Descriptor socket, ConnectUnix(socket_));
  connection_ = std::make_unique<Http2Connection>(std::move(socket), Http2Connection::Role::kClient);
  return {};
}

Result<std::string> GrpcClient::CallBytes(std::string_view method, std::string_view request, Milliseconds timeout) {
  // From a call, kNotFound is the server's word on what was asked for.
  if (const Status connected = Connect(); !connected) return Unavailable("{}", connected.error().message);
  auto answer = Exchange(*connection_, method, request, timeout);
  // A late answer must not be taken for that of the next call.
  if (!answer) connection_.reset();
  auto message = std::move(answer).and_then(MessageOf);
  if (!message) return Within(fmt::format("{}: {}", socket_, BaseName(method)), message.error());
  return message;
}

}  // namespace assay::rpc
