#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lib/base/file.h"
#include "lib/base/timestamp.h"

namespace assay::test {

// The client's end of a gRPC call whose answer is a stream, with an empty request. It frames HTTP/2 by itself, so
// that it shares no mistake with the server. It takes 64 KiB in all. Failures are thrown.
class GrpcStream {
 public:
  GrpcStream(const std::string& socket, std::string_view method);

  // Nothing if no message comes in time.
  std::optional<std::string> Next(Milliseconds timeout = std::chrono::minutes(1));

 private:
  Descriptor socket_;
  std::string frames_;
  std::string data_;
};

}  // namespace assay::test
