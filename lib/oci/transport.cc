#include "lib/oci/transport.h"

#include <netdb.h>

#include <array>
#include <future>
#include <memory>
#include <thread>

#include "lib/base/version.h"

namespace assay::oci {
namespace {

constexpr int kMaxRedirects = 5;

bool IsRedirect(int status) { return (status >= 301 && status <= 303) || status == 307 || status == 308; }

// libcurl takes given authorities in place of the system's, so those are handed to it as well.
const std::string& SystemRoots() {
  static const std::string kRoots = [] {
    for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"}) {
      if (auto roots = ReadFile(path, 4 * kMiB)) return *std::move(roots);
    }
    return std::string();
  }();
  return kRoots;
}

std::vector<std::string> AddressesOf(const std::string& host) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, &hints, &found) != 0) return {};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  std::vector<std::string> addresses;
  for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
    std::array<char, NI_MAXHOST> address{};
    getnameinfo(entry->ai_addr, entry->ai_addrlen, address.data(), address.size(), nullptr, 0, NI_NUMERICHOST);
    addresses.emplace_back(address.data());
  }
  return addresses;
}

// A proxy resolves the name itself. What we can resolve in good time is checked here; the rest is the proxy's to
// refuse.
Status CheckBehindProxy(const http::Url& url, const std::vector<AddressRange>& allowed) {
  const std::string host(Trim(url.host, "[]"));
  if (ParseAddress(host)) return CheckAddress(host, url.port, allowed);
  // getaddrinfo cannot be given a time-out.
  std::packaged_task<std::vector<std::string>(std::string)> resolve(AddressesOf);
  auto addresses = resolve.get_future();
  std::thread(std::move(resolve), host).detach();
  if (addresses.wait_for(std::chrono::seconds(2)) != std::future_status::ready) return {};
  for (const std::string& address : addresses.get()) ASSAY_TRY(CheckAddress(address, url.port, allowed));
  return {};
}

}  // namespace

std::string_view Fetched::Header(std::string_view lower_case_name) const {
  const auto found = reply.headers.find(lower_case_name);
  return found == reply.headers.end() ? std::string_view() : found->second;
}

Result<http::Response> Transport::SendTo(const http::Url& url, const Fetch& fetch) {
  http::ClientRequest request{.method = fetch.method,
                              .url = url.ToString(),
                              .headers = {{"User-Agent", fmt::format("assay/{}", Version())}},
                              .tls = settings_.ForHost(url.authority()).tls,
                              .proxy = settings_.proxies.For(url),
                              .max_reply_bytes = fetch.max_bytes,
                              .cancel = cancel_};
  if (!fetch.accept.empty()) request.headers["Accept"] = fetch.accept;
  if (!fetch.authorization.empty() && url.origin() == fetch.url.origin()) {
    request.headers["Authorization"] = fetch.authorization;
  }
  if (request.tls.authority != trusted_) request.tls.authority += trusted_;
  request.tls.authority += settings_.authorities;
  if (url.secure && !request.tls.authority.empty()) request.tls.authority += SystemRoots();

  request.direct = request.proxy.empty();
  if (request.direct) {
    request.may_connect = [this](const std::string& address, int port) {
      return CheckAddress(address, port, settings_.allowed_addresses);
    };
  } else {
    if (!IsProxyAddress(request.proxy)) return Invalid("HTTPS_PROXY or HTTP_PROXY is not a proxy's URL");
    ASSAY_TRY(CheckBehindProxy(url, settings_.allowed_addresses));
  }
  request.timeout = std::chrono::ceil<Milliseconds>(deadline_ - SteadyClock::now());
  Result<http::Response> reply = request.timeout.count() > 0 ? session_.Send(request) : Unavailable("out of time");
  // libcurl's own words hold figures that differ every time, and each would be a new event.
  if (!reply && SteadyClock::now() + Milliseconds(5) >= deadline_) return Unavailable("no answer in time");
  // No further try mends a certificate that is not trusted.
  if (!reply && reply.error().message.find("certificate") != std::string::npos)
    reply.error().kind = Error::Kind::kInvalid;
  return reply;
}

Result<Fetched> Transport::Send(const Fetch& fetch) {
  Fetched fetched{.url = fetch.url};
  for (int redirects = 0;; ++redirects) {
    const std::string origin = fetched.url.origin();
    auto reply = SendTo(fetched.url, fetch);
    if (!reply) return Within(origin, {reply.error().kind, Printable(reply.error().message)});
    fetched.reply = *std::move(reply);
    if (!IsRedirect(fetched.reply.status)) return fetched;
    if (redirects == kMaxRedirects) return Invalid("{}: more than {} redirects", fetch.url.origin(), kMaxRedirects);
    const auto next = http::ResolveUrl(fetched.url, fetched.Header("location"));
    if (!next) return Invalid("{}: redirects to something that is not an HTTP address", origin);
    if (fetched.url.secure && !next->secure) return Invalid("{}: redirects from HTTPS to HTTP", origin);
    fetched.url = *next;
  }
}

bool PauseWithin(Milliseconds pause, SteadyClock::time_point deadline, const Wakeup* cancel) {
  if (SteadyClock::now() + 2 * pause > deadline) return false;
  if (cancel != nullptr) return !cancel->Wait(pause);
  std::this_thread::sleep_for(pause);
  return true;
}

}  // namespace assay::oci
