#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "lib/base/result.h"
#include "lib/base/text.h"
#include "lib/base/timestamp.h"
#include "lib/base/wakeup.h"

namespace assay::http {

// Certificates and keys are PEM text.
struct TlsOptions {
  // The system's roots when empty.
  std::string authority;
  std::string certificate;
  std::string key;
  // Checked against the server's certificate in place of the URL's host.
  std::string server_name;
  bool insecure = false;
};

struct ClientRequest {
  std::string method = "GET";
  std::string url;
  StringMap headers;
  std::string body;
  TlsOptions tls;
  // When empty, HTTPS_PROXY and NO_PROXY decide, and loopback is never proxied.
  std::string proxy;
  // No proxy, whatever the environment says.
  bool direct = false;
  // Asked with each resolved address and port before a connection is opened. An error is the request's.
  std::function<Status(const std::string& address, int port)> may_connect;
  Milliseconds timeout = std::chrono::seconds(30);
  size_t max_reply_bytes = 64 * kMiB;
  // Whether the server may compress its reply. The limit holds for what that unpacks to.
  bool accepts_compression = false;
  // Receives how much of the body has come, even if the request fails.
  size_t* received_bytes = nullptr;
  // Takes the body of a 200 reply as it arrives, in place of Response::body. Returning false ends the request.
  std::function<bool(std::string_view)> on_data;
  // Ends the request when raised.
  const Wakeup* cancel = nullptr;
};

struct Response {
  int status = 0;
  // Names are in lower case.
  StringMap headers;
  std::string body;
};

// An HTTP client over libcurl, which keeps its connection between requests. For one thread at a time. Never follows a
// redirect.
class Client {
 public:
  Client() = default;
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  // Any status is a reply; only getting none is an error.
  Result<Response> Send(const ClientRequest& request);

 private:
  void* multi_ = nullptr;
};

}  // namespace assay::http
