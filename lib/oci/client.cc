#include "lib/oci/client.h"

#include <algorithm>
#include <deque>
#include <map>

#include "lib/base/backoff.h"
#include "lib/oci/manifest.h"
#include "lib/oci/repository.h"

namespace assay::oci {
namespace {

constexpr size_t kMaxManifests = 32;
constexpr size_t kMaxPlatforms = 64;
constexpr int kMaxAttempts = 3;

// The digest of each platform's manifest.
using Builds = std::map<Platform, std::string>;

// Follows an index into the entries that do not state their platform.
Result<Builds> BuildsBelow(Repository& repository, const Content& top) {
  Builds builds;
  std::deque<std::string> unread = {top.digest};
  StringSet seen = {top.digest};
  for (; !unread.empty(); unread.pop_front()) {
    const auto content = unread.front() == top.digest ? top : repository.GetManifest(unread.front());
    // Mirrors often copy only some entries. No node can pull the others either.
    if (!content && content.error().not_found()) continue;
    if (!content) return Failure(content.error());
    ASSAY_ASSIGN(const Manifest manifest, ParseManifest(content->bytes));
    for (size_t i = 0; i < manifest.platforms.size(); ++i) {
      builds.emplace(manifest.platforms[i], manifest.platform_digests[i]);
    }
    std::ranges::copy_if(manifest.unlabelled, std::back_inserter(unread),
                         [&seen](const std::string& digest) { return seen.insert(digest).second; });
    if (seen.size() > kMaxManifests) return Invalid("more than {} manifests would have to be read", kMaxManifests);
    if (manifest.config.empty()) continue;
    ASSAY_ASSIGN(const Content config, repository.GetBlob(manifest.config));
    ASSAY_ASSIGN(const auto platform, ParseImageConfig(config.bytes));
    if (platform) builds.emplace(*platform, content->digest);
  }
  return builds;
}

Result<Image> ReadImage(Repository& repository, const Lookup& lookup) {
  const Reference& reference = lookup.reference;
  if (lookup.previous != nullptr && !lookup.previous->digest.empty()) {
    const auto digest = repository.CurrentDigest(reference.target());
    if (digest && *digest == lookup.previous->digest) return *lookup.previous;
    if (repository.denied() && !digest) return Failure(digest.error());
  }
  ASSAY_ASSIGN(const Content top, repository.GetManifest(reference.target()));
  ASSAY_ASSIGN(const Builds builds, BuildsBelow(repository, top));
  if (builds.empty()) return Invalid("it names no platform, so it may be an artifact and no image");
  if (builds.size() > kMaxPlatforms) return Invalid("it names more than {} platforms", kMaxPlatforms);
  Image image{top.digest};
  for (const auto& [platform, digest] : builds) image.platforms.push_back(platform);
  return image;
}

Result<std::string> FindSubject(Repository& repository, const Reference& reference,
                                const std::optional<Platform>& build) {
  // This also shows that the login may read the repository, which an empty list of referrers would not.
  ASSAY_ASSIGN(const Content top, repository.GetManifest(reference.target()));
  if (!build) return top.digest;
  ASSAY_ASSIGN(const Builds builds, BuildsBelow(repository, top));
  for (const auto& [platform, digest] : builds) {
    if (platform.ToString() == build->ToString() && !digest.empty()) return digest;
  }
  return Invalid("it has no manifest for {}", build->ToString());
}

Result<std::string> ReadFirstLayer(Repository& repository, const std::string& artifact, const std::string& subject) {
  ASSAY_ASSIGN(const Content manifest, repository.GetManifest(artifact));
  ASSAY_ASSIGN(const std::string layer, ParseFirstLayer(manifest.bytes, subject));
  ASSAY_ASSIGN(Content content, repository.GetBlob(layer));
  return std::move(content.bytes);
}

// An older artifact never stands in for a newest that is broken: it would state requirements that no longer hold.
Result<std::optional<Artifact>> ReadNewestArtifact(Repository& repository, const std::string& subject,
                                                   std::string_view type) {
  ASSAY_ASSIGN(const std::vector<Referrer> referrers, repository.ListReferrers(subject, type));
  if (referrers.empty()) return std::nullopt;
  // Of those that are equally new, the last listed.
  const std::string& newest =
      std::ranges::max_element(referrers.rbegin(), referrers.rend(), {}, &Referrer::created)->digest;
  Result<std::string> layer = ReadFirstLayer(repository, newest, subject);
  if (!layer && layer.error().not_found()) {
    return Invalid("artifact {}: is listed, but a part of it is missing; attach it again", newest);
  }
  if (!layer) return Within("artifact " + newest, layer.error());
  return Artifact{newest, subject, *std::move(layer)};
}

}  // namespace

Status Client::ReadAt(const Endpoint& endpoint, const Settings& settings, const Lookup& lookup, const Reader& reader,
                      SteadyClock::time_point deadline) {
  std::vector<std::optional<Login>> logins;
  for (const Keyring* keyring : {&lookup.keyring, &settings.keyring}) {
    std::ranges::copy(keyring->LoginsFor(endpoint.name), std::back_inserter(logins));
  }
  logins.emplace_back();

  std::string trusted = settings.ForHost(lookup.reference.host).tls.authority;
  if (!endpoint.upstream.empty()) trusted += settings.ForHost(endpoint.base.authority()).tls.authority;
  Transport transport(settings, std::move(trusted), deadline, lookup.cancel);
  std::optional<Error> first_error;
  for (const std::optional<Login>& login : logins) {
    Repository repository(transport, limits_, endpoint, login);
    Status read = reader(repository);
    if (read || !repository.denied()) return read;
    if (!first_error) first_error = read.error();
  }
  return Failure(*first_error);
}

Status Client::ReadOnce(const Settings& settings, const Lookup& lookup, const Reader& reader,
                        SteadyClock::time_point deadline) {
  const std::vector<Endpoint> endpoints = settings.EndpointsFor(lookup.reference);
  std::vector<std::string> faults;
  Error::Kind kind = Error::Kind::kInvalid;
  for (const Endpoint& endpoint : endpoints) {
    // A mirror that hangs takes only its share of the time.
    const auto now = SteadyClock::now();
    const auto share = (deadline - now) / (std::ssize(endpoints) - std::ssize(faults));
    const Status read = ReadAt(endpoint, settings, lookup, reader, now + share);
    if (read) return {};
    // A mirror that is away may be the only place that has the image.
    if (kind != Error::Kind::kUnavailable) kind = read.error().kind;
    faults.insert(faults.begin(), read.error().message);
  }
  return Fail(kind, "{}", Join(faults, "; mirror "));
}

Status Client::Read(const Settings& settings, const Lookup& lookup, const Reader& reader) {
  const auto deadline = SteadyClock::now() + settings.timeout;
  Backoff backoff(Milliseconds(100), std::chrono::seconds(1));
  for (int attempt = 1;; ++attempt) {
    Status read = ReadOnce(settings, lookup, reader, deadline);
    if (read || read.error().kind != Error::Kind::kUnavailable || attempt == kMaxAttempts) return read;
    if (!PauseWithin(backoff.Next(), deadline, lookup.cancel)) return read;
  }
}

Result<Image> Client::Inspect(const Settings& settings, const Lookup& lookup) {
  Image image;
  ASSAY_TRY(Read(settings, lookup, [&](Repository& repository) -> Status {
    ASSAY_ASSIGN(image, ReadImage(repository, lookup));
    return {};
  }));
  return image;
}

Result<std::optional<Artifact>> Client::FindArtifact(const Settings& settings, const Lookup& lookup,
                                                     const std::optional<Platform>& build,
                                                     std::string_view artifact_type) {
  std::optional<Artifact> artifact;
  ASSAY_TRY(Read(settings, lookup, [&](Repository& repository) -> Status {
    ASSAY_ASSIGN(const std::string subject, FindSubject(repository, lookup.reference, build));
    ASSAY_ASSIGN(artifact, ReadNewestArtifact(repository, subject, artifact_type));
    // Mirrors often copy an image without what is attached to it.
    if (!artifact && repository.is_mirror()) return Fail(Error::Kind::kNotFound, "has no artifact of that type");
    return {};
  }));
  return artifact;
}

}  // namespace assay::oci
