#include "tests/support/grpc_stream.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstdint>

#include "lib/base/wakeup.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

enum class FrameType : uint8_t { kData = 0, kHeaders = 1, kSettings = 4 };
constexpr char kEndStreamFlag = 1;
constexpr char kEndHeadersFlag = 4;
constexpr size_t kFrameHeadBytes = 9;
constexpr size_t kMessageHeadBytes = 5;

// Of less than 256 bytes.
std::string Http2Frame(FrameType type, char flags, char stream, const std::string& payload) {
  return std::string{0, 0, static_cast<char>(payload.size()), static_cast<char>(type), flags, 0, 0, 0, stream} +
         payload;
}

std::string LiteralHeader(std::string_view name, std::string_view value) {
  return fmt::format("{}{}{}{}{}", '\0', static_cast<char>(name.size()), name, static_cast<char>(value.size()), value);
}

size_t NetworkNumber(std::string_view bytes) {
  size_t number = 0;
  for (const char byte : bytes) number = number << 8U | static_cast<uint8_t>(byte);
  return number;
}

}  // namespace

GrpcStream::GrpcStream(const std::string& socket, std::string_view method)
    : socket_(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  socket.copy(address.sun_path, sizeof address.sun_path - 1);
  if (connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    throw std::runtime_error("cannot connect to " + socket);
  }
  const std::string headers = LiteralHeader(":method", "POST") + LiteralHeader(":scheme", "http") +
                              LiteralHeader(":path", method) + LiteralHeader("content-type", "application/grpc");
  Must(WriteAll(socket_.get(),
                "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + Http2Frame(FrameType::kSettings, 0, 0, "") +
                    Http2Frame(FrameType::kHeaders, kEndHeadersFlag, 1, headers) +
                    Http2Frame(FrameType::kData, kEndStreamFlag, 1, std::string(kMessageHeadBytes, '\0')),
                socket));
}

std::optional<std::string> GrpcStream::Next(Milliseconds timeout) {
  const auto deadline = SteadyClock::now() + timeout;
  while (true) {
    if (data_.size() >= kMessageHeadBytes && data_.size() >= kMessageHeadBytes + NetworkNumber(data_.substr(1, 4))) {
      std::string message = data_.substr(kMessageHeadBytes, NetworkNumber(data_.substr(1, 4)));
      data_.erase(0, kMessageHeadBytes + message.size());
      return message;
    }
    if (const size_t size = NetworkNumber(frames_.substr(0, 3)); frames_.size() >= kFrameHeadBytes + size) {
      const auto type = static_cast<FrameType>(frames_[3]);
      const bool is_last = (static_cast<unsigned char>(frames_[4]) & 1U) != 0;
      if (type <= FrameType::kHeaders && is_last) throw std::runtime_error("the server has ended the stream");
      if (type == FrameType::kData) data_ += frames_.substr(kFrameHeadBytes, size);
      frames_.erase(0, kFrameHeadBytes + size);
      continue;
    }
    pollfd readable{socket_.get(), POLLIN, 0};
    if (poll(&readable, 1, PollTimeout(deadline)) <= 0) return std::nullopt;
    std::array<char, 4 * kKiB> buffer;
    const ssize_t count = read(socket_.get(), buffer.data(), buffer.size());
    if (count <= 0) throw std::runtime_error("the server has closed the connection");
    frames_.append(buffer.data(), static_cast<size_t>(count));
  }
}

}  // namespace assay::test
