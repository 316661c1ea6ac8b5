#include "lib/rpc/grpc_wire.h"

#include <nghttp2/nghttp2.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <map>
#include <new>
#include <optional>

#include "lib/base/text.h"

namespace assay::rpc {
namespace {

constexpr size_t kPrefixBytes = 5;
constexpr uint32_t kMaxStreams = 100;
// So that one busy peer leaves time for the others, and for deadlines.
constexpr int kReadsPerPump = 16;

constexpr std::array<std::pair<Error::Kind, GrpcCode>, 5> kCodes = {{
    {Error::Kind::kNotFound, GrpcCode::kNotFound},
    {Error::Kind::kInvalid, GrpcCode::kInvalidArgument},
    {Error::Kind::kInvalid, GrpcCode::kResourceExhausted},
    {Error::Kind::kConflict, GrpcCode::kAborted},
    // Neither side can use the other, however often it tries.
    {Error::Kind::kUsage, GrpcCode::kUnimplemented},
}};

std::string_view TextOf(const uint8_t* bytes, size_t size) { return {reinterpret_cast<const char*>(bytes), size}; }

// nghttp2 copies what these point to, and does not write to it.
std::vector<nghttp2_nv> FieldsOf(const Http2Headers& headers) {
  const auto bytes = [](std::string_view text) { return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data())); };
  std::vector<nghttp2_nv> fields;
  fields.reserve(headers.size());
  for (const auto& [name, value] : headers) {
    fields.push_back({bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE});
  }
  return fields;
}

}  // namespace

GrpcCode CodeOf(Error::Kind kind) {
  for (const auto& [its_kind, code] : kCodes) {
    if (its_kind == kind) return code;
  }
  return GrpcCode::kUnavailable;
}

Error::Kind KindOf(GrpcCode code) {
  for (const auto& [kind, its_code] : kCodes) {
    if (its_code == code) return kind;
  }
  return Error::Kind::kUnavailable;
}

std::string FrameGrpcMessage(std::string_view message) {
  std::string body(1, '\0');
  for (const unsigned shift : {24U, 16U, 8U, 0U}) body.push_back(static_cast<char>(message.size() >> shift));
  return body.append(message);
}

Result<std::string> UnframeGrpcMessage(std::string body) {
  if (body.size() < kPrefixBytes) return Invalid("the message is missing");
  if (body[0] != 0) return Invalid("the message is compressed, which was not agreed");
  size_t size = 0;
  for (const char byte : body.substr(1, kPrefixBytes - 1)) size = size << 8U | static_cast<uint8_t>(byte);
  if (size != body.size() - kPrefixBytes) return Invalid("the body is not exactly one message");
  body.erase(0, kPrefixBytes);
  return body;
}

std::string EncodeGrpcText(std::string_view text) {
  std::string encoded;
  // HTTP/2 allows no space at either end of a header.
  for (const char c : Trim(Truncate(text, kKiB))) {
    const auto byte = static_cast<uint8_t>(c);
    encoded += byte >= ' ' && byte <= '~' && byte != '%' ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

std::string DecodeGrpcText(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    const auto byte = text[0] == '%' && text.size() >= 3 ? ParseInteger<uint8_t>(text.substr(1, 2), 16) : std::nullopt;
    decoded.push_back(byte ? static_cast<char>(*byte) : text[0]);
    text.remove_prefix(byte ? 3 : 1);
  }
  return decoded;
}

// What nghttp2's callbacks work on.
struct Http2Connection::State {
  struct Stream {
    Arrival arrival;
    bool delivered = false;
    std::string body;
    size_t sent = 0;
    Http2Headers trailers;
    // For a response that never ends, what follows `body`.
    std::optional<std::string> next;
  };

  int fd = -1;
  std::map<int32_t, Stream> streams;
  std::vector<Arrival> arrivals;
  // Of bodies that are not yet complete. The limit is for all together, so that more streams buy no more memory.
  size_t held_bytes = 0;

  static State& Of(void* state) { return *static_cast<State*>(state); }

  Stream* Receiving(int32_t id) {
    const auto found = streams.find(id);
    return found == streams.end() || found->second.delivered ? nullptr : &found->second;
  }

  void Deliver(int32_t id, Stream& stream) {
    held_bytes -= stream.arrival.body.size();
    stream.arrival.stream = id;
    stream.delivered = true;
    arrivals.push_back(std::move(stream.arrival));
  }

  static ssize_t Send(nghttp2_session* /*session*/, const uint8_t* data, size_t size, int /*flags*/, void* state) {
    const ssize_t sent = send(Of(state).fd, data, size, MSG_NOSIGNAL);
    if (sent >= 0) return sent;
    return errno == EAGAIN || errno == EINTR ? NGHTTP2_ERR_WOULDBLOCK : NGHTTP2_ERR_CALLBACK_FAILURE;
  }

  static int OnHeadersBegin(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* state) {
    Of(state).streams.try_emplace(frame->hd.stream_id);
    return 0;
  }

  static int OnHeader(nghttp2_session* /*session*/, const nghttp2_frame* frame, const uint8_t* name_bytes,
                      size_t name_size, const uint8_t* value, size_t value_size, uint8_t /*flags*/, void* state) {
    Stream* stream = Of(state).Receiving(frame->hd.stream_id);
    if (stream == nullptr) return 0;
    const std::string_view name = TextOf(name_bytes, name_size);
    if (name == ":path") stream->arrival.path = TextOf(value, value_size);
    if (name == "grpc-status") stream->arrival.status = TextOf(value, value_size);
    if (name == "grpc-message") stream->arrival.status_text = TextOf(value, value_size);
    return 0;
  }

  static int OnData(nghttp2_session* /*session*/, uint8_t /*flags*/, int32_t id, const uint8_t* data, size_t size,
                    void* context) {
    State& state = Of(context);
    Stream* stream = state.Receiving(id);
    if (stream == nullptr) return 0;
    if (state.held_bytes + size > kMaxGrpcMessageBytes + kPrefixBytes) {
      stream->arrival.too_large = true;
      state.Deliver(id, *stream);
      return 0;
    }
    state.held_bytes += size;
    stream->arrival.body.append(TextOf(data, size));
    return 0;
  }

  static int OnFrame(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* state) {
    const nghttp2_frame_hd& head = frame->hd;
    if ((head.type != NGHTTP2_DATA && head.type != NGHTTP2_HEADERS) || (head.flags & NGHTTP2_FLAG_END_STREAM) == 0)
      return 0;
    if (Stream* stream = Of(state).Receiving(head.stream_id)) Of(state).Deliver(head.stream_id, *stream);
    return 0;
  }

  static int OnClose(nghttp2_session* /*session*/, int32_t id, uint32_t /*error*/, void* state) {
    if (Stream* stream = Of(state).Receiving(id)) {
      stream->arrival.reset = true;
      Of(state).Deliver(id, *stream);
    }
    Of(state).streams.erase(id);
    return 0;
  }

  static ssize_t ReadBody(nghttp2_session* session, int32_t id, uint8_t* buffer, size_t room, uint32_t* flags,
                          nghttp2_data_source* /*source*/, void* state) {
    Stream& stream = Of(state).streams[id];
    if (stream.next && stream.sent == stream.body.size()) {
      if (stream.next->empty()) return NGHTTP2_ERR_DEFERRED;
      stream.body = std::exchange(*stream.next, {});
      stream.sent = 0;
    }
    const size_t size = stream.body.copy(reinterpret_cast<char*>(buffer), room, stream.sent);
    stream.sent += size;
    if (stream.next || stream.sent < stream.body.size()) return static_cast<ssize_t>(size);
    *flags |= NGHTTP2_DATA_FLAG_EOF;
    if (!stream.trailers.empty()) {
      *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
      const auto fields = FieldsOf(stream.trailers);
      if (nghttp2_submit_trailer(session, id, fields.data(), fields.size()) != 0) return NGHTTP2_ERR_CALLBACK_FAILURE;
    }
    return static_cast<ssize_t>(size);
  }
};

Http2Connection::Http2Connection(Descriptor socket, Role role)
    : socket_(std::move(socket)), state_(std::make_unique<State>()) {
  state_->fd = socket_.get();
  nghttp2_session_callbacks* callbacks = nullptr;
  nghttp2_option* options = nullptr;
  if (nghttp2_session_callbacks_new(&callbacks) == 0 && nghttp2_option_new(&options) == 0) {
    nghttp2_session_callbacks_set_send_callback(callbacks, State::Send);
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, State::OnHeadersBegin);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, State::OnHeader);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, State::OnData);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, State::OnFrame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, State::OnClose);
    // Go clients can send a socket's path as the authority, which HTTP's rules refuse.
    nghttp2_option_set_no_http_messaging(options, 1);
    nghttp2_option_set_no_closed_streams(options, 1);
    const auto create = role == Role::kClient ? nghttp2_session_client_new2 : nghttp2_session_server_new2;
    create(&session_, callbacks, state_.get(), options);
  }
  nghttp2_option_del(options);
  nghttp2_session_callbacks_del(callbacks);
  if (session_ == nullptr) throw std::bad_alloc();

  const std::array<nghttp2_settings_entry, 3> settings = {{{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, kMaxStreams},
                                                           {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, kMiB},
                                                           {NGHTTP2_SETTINGS_ENABLE_PUSH, 0}}};
  nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, settings.data(), settings.size());
  nghttp2_session_set_local_window_size(session_, NGHTTP2_FLAG_NONE, 0, kMiB);
}

Http2Connection::~Http2Connection() { nghttp2_session_del(session_); }

short Http2Connection::events() const { return nghttp2_session_want_write(session_) != 0 ? POLLIN | POLLOUT : POLLIN; }

bool Http2Connection::Pump() {
  std::array<uint8_t, 16 * kKiB> buffer;
  for (int reads = 0; reads < kReadsPerPump; ++reads) {
    const ssize_t size = recv(fd(), buffer.data(), buffer.size(), 0);
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) break;
    if (size <= 0 || nghttp2_session_mem_recv(session_, buffer.data(), static_cast<size_t>(size)) < 0) return false;
  }
  if (nghttp2_session_send(session_) != 0) return false;
  return nghttp2_session_want_read(session_) != 0 || nghttp2_session_want_write(session_) != 0;
}

std::vector<Http2Connection::Arrival> Http2Connection::TakeArrivals() { return std::exchange(state_->arrivals, {}); }

bool Http2Connection::Request(const Http2Headers& headers, std::string body) {
  const auto fields = FieldsOf(headers);
  const nghttp2_data_provider provider{.read_callback = State::ReadBody};
  const int32_t id = nghttp2_submit_request(session_, nullptr, fields.data(), fields.size(), &provider, nullptr);
  if (id > 0) state_->streams[id].body = std::move(body);
  return id > 0;
}

void Http2Connection::Respond(int32_t stream, const Http2Headers& headers, std::string body, Http2Headers trailers) {
  const auto found = state_->streams.find(stream);
  if (found == state_->streams.end()) return;
  const auto fields = FieldsOf(headers);
  const nghttp2_data_provider provider{.read_callback = State::ReadBody};
  nghttp2_submit_response(session_, stream, fields.data(), fields.size(), trailers.empty() ? nullptr : &provider);
  found->second.body = std::move(body);
  found->second.trailers = std::move(trailers);
}

void Http2Connection::OpenStream(int32_t stream, const Http2Headers& headers) {
  const auto found = state_->streams.find(stream);
  if (found == state_->streams.end()) return;
  found->second.next.emplace();
  const auto fields = FieldsOf(headers);
  const nghttp2_data_provider provider{.read_callback = State::ReadBody};
  nghttp2_submit_response(session_, stream, fields.data(), fields.size(), &provider);
}

void Http2Connection::SendOnStream(int32_t stream, const std::string& bytes) {
  const auto found = state_->streams.find(stream);
  if (found == state_->streams.end() || !found->second.next) return;
  found->second.next = bytes;
  nghttp2_session_resume_data(session_, stream);
}

void Http2Connection::SendOnStreams(const std::string& bytes) {
  for (const auto& [id, stream] : state_->streams) SendOnStream(id, bytes);
}

}  // namespace assay::rpc
