#include "lib/http/client.h"

#include <curl/curl.h>
#include <netdb.h>

#include <array>
#include <memory>

#include "lib/base/flags.h"
#include "lib/http/url.h"

namespace assay::http {
namespace {

constexpr size_t kMaxHeaderBytes = 256 * kKiB;

bool IsLoopback(std::string_view host) {
  return host == "localhost" || host == "[::1]" ||
         (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string_view::npos);
}

// One request: an easy handle and everything that it points to.
class Transfer {
 public:
  explicit Transfer(const ClientRequest& request) : request_(request) {}

  Result<Response> Run(CURLM* multi) {
    if (!easy_) return Unavailable("libcurl is out of memory");
    ASSAY_TRY(SetMessage());
    ASSAY_TRY(SetRoute());
    SetTls();
    curl_multi_add_handle(multi, easy_.get());
    const CURLcode code = Drive(multi);
    curl_multi_remove_handle(multi, easy_.get());
    if (request_.received_bytes != nullptr) *request_.received_bytes = reply_.body.size();
    if (too_large_) return Invalid("the reply is larger than the limit of {} bytes", request_.max_reply_bytes);
    if (code != CURLE_OK && refusal_ && !socket_opened_) return Failure(*refusal_);
    if (code != CURLE_OK && !ended_by_caller_) {
      return Unavailable("{}", error_[0] != '\0' ? error_.data() : curl_easy_strerror(code));
    }
    reply_.status = ReplyStatus();
    return std::move(reply_);
  }

 private:
  using StringList = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;

  template <class T>
  void Set(CURLoption option, T value) {
    curl_easy_setopt(easy_.get(), option, value);
  }

  void SetPem(CURLoption option, const std::string& pem) {
    curl_blob blob{const_cast<char*>(pem.data()), pem.size(), CURL_BLOB_COPY};
    if (!pem.empty()) Set(option, &blob);
  }

  static void Append(StringList& list, const std::string& line) {
    list.reset(curl_slist_append(list.release(), line.c_str()));
  }

  Status SetMessage() {
    for (const auto& [name, value] : request_.headers) {
      if (Printable(value) != value) return Invalid("the {} header would hold a control character", name);
      Append(headers_, fmt::format("{}: {}", name, value));
    }
    Append(headers_, "Expect:");
    Set(CURLOPT_HTTPHEADER, headers_.get());
    Set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    if (request_.method == "HEAD") Set(CURLOPT_NOBODY, 1L);
    if (!request_.body.empty()) {
      Set(CURLOPT_POSTFIELDS, request_.body.data());
      Set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
    }
    // An empty list stands for every encoding that this libcurl can unpack.
    if (request_.accepts_compression) Set(CURLOPT_ACCEPT_ENCODING, "");
    Set(CURLOPT_WRITEFUNCTION, &OnBody);
    Set(CURLOPT_WRITEDATA, this);
    Set(CURLOPT_HEADERFUNCTION, &OnHeader);
    Set(CURLOPT_HEADERDATA, this);
    Set(CURLOPT_ERRORBUFFER, error_.data());
    return {};
  }

  Status SetRoute() {
    std::optional<Url> url = ParseUrl(request_.url);
    const bool loopback = url && IsLoopback(url->host);
    if (request_.tls.server_name.empty()) {
      Set(CURLOPT_URL, request_.url.c_str());
    } else {
      if (!url) return Invalid("with a TLS server name, the address must be a plain URL, with no user name");
      Append(connect_to_, fmt::format("::{}:", url->host));
      Set(CURLOPT_CONNECT_TO, connect_to_.get());
      url->host = request_.tls.server_name;
      Set(CURLOPT_URL, url->ToString().c_str());
    }
    if (!request_.proxy.empty()) Set(CURLOPT_NOPROXY, "");
    if (!request_.proxy.empty() || request_.direct || loopback) Set(CURLOPT_PROXY, request_.proxy.c_str());
    if (request_.may_connect) {
      Set(CURLOPT_OPENSOCKETFUNCTION, &OnOpenSocket);
      Set(CURLOPT_OPENSOCKETDATA, this);
#if LIBCURL_VERSION_NUM >= 0x075700
      // Otherwise a request that has run out of time still waits for a silent name server.
      Set(CURLOPT_QUICK_EXIT, 1L);
#endif
    }
    Set(CURLOPT_PROTOCOLS_STR, "http,https");
    // With a connection each, one stalled watch cannot hold up the writes.
    Set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    Set(CURLOPT_NOSIGNAL, 1L);
    Set(CURLOPT_TIMEOUT_MS, static_cast<long>(request_.timeout.count()));
    Set(CURLOPT_CONNECTTIMEOUT, 10L);
    // A watch is silent for minutes; only these find a peer that has gone without a word.
    Set(CURLOPT_TCP_KEEPALIVE, 1L);
    Set(CURLOPT_TCP_KEEPIDLE, 30L);
    Set(CURLOPT_TCP_KEEPINTVL, 5L);
    return {};
  }

  void SetTls() {
    const TlsOptions& tls = request_.tls;
    Set(CURLOPT_SSLVERSION, long{CURL_SSLVERSION_TLSv1_2});
    SetPem(CURLOPT_SSLCERT_BLOB, tls.certificate);
    SetPem(CURLOPT_SSLKEY_BLOB, tls.key);
    SetPem(CURLOPT_CAINFO_BLOB, tls.authority);
    if (tls.insecure || !tls.authority.empty()) {
      Set(CURLOPT_CAINFO, nullptr);
      Set(CURLOPT_CAPATH, nullptr);
    } else if (const std::string file = Environment("SSL_CERT_FILE").value_or(""); !file.empty()) {
      // As kubectl and OpenSSL do. libcurl leaves it to its caller.
      Set(CURLOPT_CAINFO, file.c_str());
    }
    Set(CURLOPT_SSL_VERIFYPEER, tls.insecure ? 0L : 1L);
    Set(CURLOPT_SSL_VERIFYHOST, tls.insecure ? 0L : 2L);
  }

  CURLcode Drive(CURLM* multi) {
    while (request_.cancel == nullptr || !request_.cancel->raised()) {
      int count = 0;
      if (curl_multi_perform(multi, &count) != CURLM_OK) return CURLE_FAILED_INIT;
      if (const CURLMsg* done = curl_multi_info_read(multi, &count)) return done->data.result;
      curl_waitfd cancel{request_.cancel != nullptr ? request_.cancel->fd() : -1, CURL_WAIT_POLLIN, 0};
      curl_multi_poll(multi, &cancel, cancel.fd >= 0 ? 1 : 0, static_cast<int>(request_.timeout.count()), nullptr);
    }
    return CURLE_ABORTED_BY_CALLBACK;
  }

  int ReplyStatus() const {
    long status = 0;
    curl_easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &status);
    return static_cast<int>(status);
  }

  static curl_socket_t OnOpenSocket(Transfer* self, curlsocktype /*purpose*/, curl_sockaddr* peer) {
    std::array<char, NI_MAXHOST> address{};
    std::array<char, NI_MAXSERV> port{};
    if (getnameinfo(&peer->addr, peer->addrlen, address.data(), address.size(), port.data(), port.size(),
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
      return CURL_SOCKET_BAD;
    }
    const Status allowed = self->request_.may_connect(address.data(), ParseInteger<int>(port.data()).value_or(0));
    if (!allowed) {
      self->refusal_ = allowed.error();
      return CURL_SOCKET_BAD;
    }
    self->socket_opened_ = true;
    return socket(peer->family, peer->socktype | SOCK_CLOEXEC, peer->protocol);
  }

  static size_t OnHeader(char* data, size_t /*one*/, size_t size, Transfer* self) {
    self->header_bytes_ += size;
    if (const auto header = Cut({data, size}, ':')) {
      const std::string name = Lower(header->first);
      std::string& value = self->reply_.headers[name];
      // A server may give each of its challenges a line of its own.
      value = (name == "www-authenticate" && !value.empty() ? value + ", " : "") + std::string(Trim(header->second));
    }
    return self->header_bytes_ > kMaxHeaderBytes ? 0 : size;
  }

  static size_t OnBody(char* data, size_t /*one*/, size_t size, Transfer* self) {
    if (self->request_.on_data && self->ReplyStatus() == 200) {
      self->ended_by_caller_ = !self->request_.on_data({data, size});
      return self->ended_by_caller_ ? 0 : size;
    }
    self->reply_.body.append(data, size);
    self->too_large_ = self->reply_.body.size() > self->request_.max_reply_bytes;
    return self->too_large_ ? 0 : size;
  }

  const ClientRequest& request_;
  StringList headers_{nullptr, curl_slist_free_all};
  StringList connect_to_{nullptr, curl_slist_free_all};
  std::array<char, CURL_ERROR_SIZE> error_{};
  std::unique_ptr<CURL, void (*)(CURL*)> easy_{curl_easy_init(), curl_easy_cleanup};
  Response reply_;
  size_t header_bytes_ = 0;
  std::optional<Error> refusal_;
  bool socket_opened_ = false;
  bool too_large_ = false;
  bool ended_by_caller_ = false;
};

}  // namespace

Client::~Client() { curl_multi_cleanup(multi_); }

Result<Response> Client::Send(const ClientRequest& request) {
  static const CURLcode kInitialized = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (kInitialized != CURLE_OK) return Unavailable("libcurl failed to start: {}", curl_easy_strerror(kInitialized));
  if (multi_ == nullptr) multi_ = curl_multi_init();
  return Transfer(request).Run(multi_);
}

}  // namespace assay::http
