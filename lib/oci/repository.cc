#include "lib/oci/repository.h"

#include <algorithm>
#include <iterator>

#include "lib/base/json.h"
#include "lib/http/url.h"
#include "lib/oci/digest.h"
#include "lib/oci/manifest.h"

namespace assay::oci {
namespace {

constexpr std::string_view kManifestTypes =
    "application/vnd.oci.image.index.v1+json, application/vnd.docker.distribution.manifest.list.v2+json, "
    "application/vnd.oci.image.manifest.v1+json, application/vnd.docker.distribution.manifest.v2+json";
constexpr DocumentLimits kTokenLimits = {.bytes = 128 * kKiB, .depth = 16, .values = 1000};
constexpr int kMaxReferrerPages = 16;
constexpr int kAttemptsWhenLimited = 3;
// The registry's own, and that of one that it redirects to.
constexpr int kMaxChallenges = 2;
// For a 429 that does not say how long.
constexpr Milliseconds kDefaultPause = std::chrono::seconds(2);

Result<Content> Verified(Fetched fetched, std::string_view digest) {
  if (!digest.empty() && !HasDigest(fetched.reply.body, digest)) {
    return Invalid("{}: what it sent does not have the digest {}", fetched.url.origin(), digest);
  }
  return Content{digest.empty() ? DigestOf(fetched.reply.body) : std::string(digest), std::move(fetched.reply.body)};
}

// A time-out, a limit or a server's fault, but for "not implemented" and "HTTP version not supported".
bool IsTransientStatus(int status) {
  return status == 408 || status == 425 || status == 429 || (status >= 500 && status != 501 && status != 505);
}

// The specification has only 404, but registries and their proxies refuse an unknown route in more ways.
bool LacksRoute(int status) { return status == 400 || (status >= 404 && status <= 406) || status == 501; }

std::string StatedDigest(const Fetched& fetched) {
  const std::string_view digest = fetched.Header("docker-content-digest");
  return std::string(IsDigest(digest) ? digest : "");
}

}  // namespace

Repository::Repository(Transport& transport, RateLimits& limits, const Endpoint& endpoint, std::optional<Login> login)
    : transport_(transport),
      limits_(limits),
      endpoint_(endpoint),
      basic_(login ? "Basic " + EncodeBase64(login->username + ":" + login->password) : "") {}

Result<std::string> Repository::CurrentDigest(const std::string& tag) {
  ASSAY_ASSIGN(const Fetched fetched, Request("HEAD", "manifests", tag));
  return StatedDigest(fetched);
}

Result<Content> Repository::GetManifest(const std::string& tag_or_digest) {
  ASSAY_ASSIGN(Fetched fetched, Request("GET", "manifests", tag_or_digest));
  // A signed schema 1 manifest never has its stated digest, and is better refused for what it is.
  const bool schema_1 = fetched.Header("content-type").find("manifest.v1+prettyjws") != std::string_view::npos;
  std::string digest = schema_1 ? "" : StatedDigest(fetched);
  if (IsDigest(tag_or_digest)) digest = tag_or_digest;
  return Verified(std::move(fetched), digest);
}

Result<Content> Repository::GetBlob(const std::string& digest) {
  ASSAY_ASSIGN(Fetched fetched, Request("GET", "blobs", digest));
  return Verified(std::move(fetched), digest);
}

Result<std::vector<Referrer>> Repository::ListReferrers(const std::string& subject, std::string_view artifact_type) {
  http::Url url = UrlOf(fmt::format("/referrers/{}?artifactType={}", subject, http::UrlEscape(artifact_type)));
  std::vector<Referrer> referrers;
  for (int page = 0; page < kMaxReferrerPages; ++page) {
    ASSAY_ASSIGN(const Fetched fetched, SendAuthorized("GET", url, "application/vnd.oci.image.index.v1+json"));
    if (page == 0 && LacksRoute(fetched.reply.status)) return ListUnderFallbackTag(subject, artifact_type);
    if (fetched.reply.status != 200) return Refusal(fetched);
    ASSAY_ASSIGN(std::vector<Referrer> more, ParseReferrers(fetched.reply.body, artifact_type));
    std::ranges::move(more, std::back_inserter(referrers));
    const std::string_view link = NextPageIn(fetched.Header("link"));
    if (link.empty()) return referrers;
    const auto next = http::ResolveUrl(fetched.url, link);
    if (!next || next->origin() != fetched.url.origin()) {
      return Invalid("{}: the next page of referrers is not at the same address", fetched.url.origin());
    }
    url = *next;
  }
  return Invalid("{}: the referrers fill more than the limit of {} pages", url.origin(), kMaxReferrerPages);
}

Result<std::vector<Referrer>> Repository::ListUnderFallbackTag(const std::string& subject,
                                                               std::string_view artifact_type) {
  const Result<Content> index = GetManifest(FallbackTagOf(subject));
  if (index) return ParseReferrers(index->bytes, artifact_type);
  if (!index.error().not_found()) return Failure(index.error());
  // A missing tag is the usual answer, and no sign of a wrong login.
  denied_ = false;
  return std::vector<Referrer>();
}

http::Url Repository::UrlOf(std::string_view path) const {
  http::Url url = endpoint_.base;
  url.path += path;
  const char separator = path.find('?') == std::string_view::npos ? '?' : '&';
  if (!endpoint_.upstream.empty()) url.path += fmt::format("{}ns={}", separator, http::UrlEscape(endpoint_.upstream));
  return url;
}

Result<Fetched> Repository::Request(std::string_view method, std::string_view kind, const std::string& target) {
  ASSAY_ASSIGN(Fetched fetched, SendAuthorized(method, UrlOf(fmt::format("/{}/{}", kind, target)),
                                               kind == "manifests" ? kManifestTypes : ""));
  if (fetched.reply.status != 200) return Refusal(fetched);
  return fetched;
}

Result<Fetched> Repository::SendAuthorized(std::string_view method, const http::Url& url, std::string_view accept) {
  // A later page can be on the server that the first was redirected to.
  const bool is_own = url.origin() == endpoint_.base.origin();
  Fetch fetch{.method = std::string(method),
              .url = url,
              .accept = std::string(accept),
              .authorization = is_own ? authorization_ : "",
              .max_bytes = kManifestLimits.bytes};
  ASSAY_ASSIGN(Fetched fetched, SendWithinLimits(fetch));
  for (int answered = 0; answered < kMaxChallenges && fetched.reply.status == 401; ++answered) {
    const auto challenge = ParseChallenge(fetched.Header("www-authenticate"));
    const bool redirected = fetched.url.ToString() != fetch.url.ToString();
    if (!challenge || (!redirected && !fetch.authorization.empty())) break;
    // A registry may hand us on to another. That one gets no login, but may give a token to anyone.
    const bool elsewhere = fetched.url.origin() != endpoint_.base.origin();
    ASSAY_ASSIGN(fetch.authorization, Answer(*challenge, elsewhere ? "" : basic_));
    if (fetch.authorization.empty()) break;
    if (!redirected && is_own) authorization_ = fetch.authorization;
    fetch.url = fetched.url;
    ASSAY_ASSIGN(fetched, SendWithinLimits(fetch));
  }
  return fetched;
}

Result<Fetched> Repository::SendWithinLimits(const Fetch& fetch) {
  // A mirror may only be passing on the limit of one registry behind it.
  const std::string caller = fmt::format("{} {} {}", fetch.url.origin(), endpoint_.upstream, DigestOf(basic_));
  for (int attempt = 0; attempt < kAttemptsWhenLimited; ++attempt) {
    if (!transport_.Pause(limits_.Remaining(caller))) break;
    ASSAY_ASSIGN(Fetched fetched, transport_.Send(fetch));
    const auto asked = ParseRetryAfter(fetched.Header("retry-after"), WallClock::now());
    if (fetched.reply.status != 429 && (fetched.reply.status != 503 || !asked)) return fetched;
    // Where one image redirects to says nothing of the registry's others.
    if (fetched.url.origin() != fetch.url.origin()) return fetched;
    limits_.Pause(caller, asked.value_or(kDefaultPause * (1U << (2U * attempt))));
  }
  if (!transport_.Pause({})) return Unavailable("{}: no answer in time", endpoint_.base.origin());
  return Unavailable("{}: it rate-limits our requests; add a mirror or a login", endpoint_.base.origin());
}

Result<std::string> Repository::Answer(const Challenge& challenge, const std::string& basic) {
  if (challenge.scheme == Challenge::Scheme::kBasic) return basic;
  ASSAY_ASSIGN(const std::string token, FetchToken(challenge, basic));
  return "Bearer " + token;
}

Result<std::string> Repository::FetchToken(const Challenge& challenge, const std::string& basic) {
  const http::Url& registry = endpoint_.base;
  std::optional<http::Url> realm = http::ParseUrl(challenge.realm);
  if (!realm) return Invalid("{}: its token realm is not an HTTP address", registry.origin());
  if (!realm->secure && (registry.secure || (!basic.empty() && realm->origin() != registry.origin()))) {
    // Without a login, a plain registry's realm may still be asked.
    denied_ = !registry.secure;
    return Invalid("{}: its token realm is not HTTPS", registry.origin());
  }
  if (realm->path.empty()) realm->path = "/";
  std::vector<std::string> scopes = PullScopes(challenge);
  if (scopes.empty()) scopes.push_back(fmt::format("repository:{}:pull", endpoint_.repository));
  for (const std::string& scope : scopes) {
    realm->path +=
        fmt::format("{}scope={}", realm->path.find('?') == std::string::npos ? '?' : '&', http::UrlEscape(scope));
  }
  if (!challenge.service.empty()) realm->path += "&service=" + http::UrlEscape(challenge.service);

  ASSAY_ASSIGN(const Fetched fetched,
               SendWithinLimits({.url = *realm, .authorization = basic, .max_bytes = kTokenLimits.bytes}));
  if (fetched.reply.status != 200) return Refusal(fetched);
  ASSAY_ASSIGN(const Value reply, ParseJson(fetched.reply.body, realm->origin(), kTokenLimits));
  const std::string& token = reply[reply["token"].text().empty() ? "access_token" : "token"].text();
  if (token.empty()) return Invalid("{}: its reply holds no token", realm->origin());
  return token;
}

Failure Repository::Refusal(const Fetched& fetched) {
  const int status = fetched.reply.status;
  const std::string origin = fetched.url.origin();
  // Some registries tell a stranger that a private repository is not there.
  denied_ = status == 401 || status == 403 || (status == 404 && !authorization_.empty());
  if (status == 404) return Fail(Error::Kind::kNotFound, "{}: not found (HTTP 404); check the name and tag", origin);
  if (IsTransientStatus(status)) return Unavailable("{}: it answered HTTP {}", origin, status);
  if (!denied_) return Invalid("{}: it answered HTTP {}", origin, status);
  if (basic_.empty()) return Invalid("{}: private or not there (HTTP {}), and no login matches it", origin, status);
  return Invalid("{}: the login was refused, or the image is not there (HTTP {})", origin, status);
}

}  // namespace assay::oci
