#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lib/base/file.h"
#include "lib/base/result.h"

struct nghttp2_session;

// What the gRPC client and server share. Only they include this.
namespace assay::rpc {

// As containerd's own limit.
constexpr size_t kMaxGrpcMessageBytes = 16 * kMiB;

enum class GrpcCode {
  kOk = 0,
  kInvalidArgument = 3,
  kNotFound = 5,
  kResourceExhausted = 8,
  kAborted = 10,
  kUnimplemented = 12,
  kUnavailable = 14,
};

GrpcCode CodeOf(Error::Kind kind);
Error::Kind KindOf(GrpcCode code);

// The body of a unary request or response: one message behind a flag and its length.
std::string FrameGrpcMessage(std::string_view message);
Result<std::string> UnframeGrpcMessage(std::string body);

// The spelling of the grpc-message header.
std::string EncodeGrpcText(std::string_view text);
std::string DecodeGrpcText(std::string_view text);

using Http2Headers = std::vector<std::pair<std::string_view, std::string>>;

// One end of an HTTP/2 connection on a socket that does not block.
class Http2Connection {
 public:
  enum class Role { kClient, kServer };

  // What has arrived on a stream.
  struct Arrival {
    int32_t stream = 0;
    // Of all headers and trailers, only those that gRPC reads.
    std::string path;
    std::string status;
    std::string status_text;
    std::string body;
    bool too_large = false;
    // The peer gave the stream up before its end.
    bool reset = false;
  };

  Http2Connection(Descriptor socket, Role role);
  Http2Connection(const Http2Connection&) = delete;
  Http2Connection& operator=(const Http2Connection&) = delete;
  ~Http2Connection();

  int fd() const { return socket_.get(); }
  // For poll().
  short events() const;
  // Reads and writes what can be without waiting. False once the connection is of no more use.
  bool Pump();
  // The streams that the peer has ended since the last call.
  std::vector<Arrival> TakeArrivals();

  // False if the peer takes no more requests.
  bool Request(const Http2Headers& headers, std::string body);
  // Without trailers there is no body, and the headers end the stream.
  void Respond(int32_t stream, const Http2Headers& headers, std::string body = {}, Http2Headers trailers = {});
  // Begins a response that never ends.
  void OpenStream(int32_t stream, const Http2Headers& headers);
  // Adds to each such response. For a peer that lags, it replaces the bytes that have not begun to go out.
  void SendOnStreams(const std::string& bytes);
  // The same for one of them.
  void SendOnStream(int32_t stream, const std::string& bytes);

 private:
  struct State;

  Descriptor socket_;
  std::unique_ptr<State> state_;
  nghttp2_session* session_ = nullptr;
};

}  // namespace assay::rpc
