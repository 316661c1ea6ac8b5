#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/oci/challenge.h"
#include "lib/oci/rate_limits.h"
#include "lib/oci/referrers.h"
#include "lib/oci/transport.h"

namespace assay::oci {

struct Content {
  std::string digest;
  std::string bytes;
};

// One repository at one endpoint, as one login sees it. Content is checked against its digest.
// No error repeats a server's words, since they could echo a credential. 404 is kNotFound.
class Repository {
 public:
  Repository(Transport& transport, RateLimits& limits, const Endpoint& endpoint, std::optional<Login> login);

  // What a tag stands for now, by a HEAD, which Docker Hub does not count as a pull. Empty if it does not say.
  Result<std::string> CurrentDigest(const std::string& tag);
  Result<Content> GetManifest(const std::string& tag_or_digest);
  Result<Content> GetBlob(const std::string& digest);
  // The artifacts of this type that are attached to a manifest, by the referrers API or else the fallback tag.
  Result<std::vector<Referrer>> ListReferrers(const std::string& subject, std::string_view artifact_type);

  bool is_mirror() const { return !endpoint_.upstream.empty(); }
  // Whether another login might get further.
  bool denied() const { return denied_; }

 private:
  Result<Fetched> Request(std::string_view method, std::string_view kind, const std::string& target);
  Result<std::vector<Referrer>> ListUnderFallbackTag(const std::string& subject, std::string_view artifact_type);
  // `path` follows the repository's name, and may have a query.
  http::Url UrlOf(std::string_view path) const;
  // Answers challenges. Any status is a reply.
  Result<Fetched> SendAuthorized(std::string_view method, const http::Url& url, std::string_view accept);
  Result<Fetched> SendWithinLimits(const Fetch& fetch);
  // `basic` is the login to show, or empty.
  Result<std::string> Answer(const Challenge& challenge, const std::string& basic);
  Result<std::string> FetchToken(const Challenge& challenge, const std::string& basic);
  Failure Refusal(const Fetched& fetched);

  Transport& transport_;
  RateLimits& limits_;
  const Endpoint& endpoint_;
  // "Basic ...", or empty for no login.
  const std::string basic_;
  std::string authorization_;
  bool denied_ = false;
};

}  // namespace assay::oci
