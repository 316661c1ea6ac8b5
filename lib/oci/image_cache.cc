#include "lib/oci/image_cache.h"

#include <algorithm>

#include "lib/oci/digest.h"

namespace assay::oci {
namespace {

// What a digest names never changes; this only bounds how long a revoked login is still believed.
constexpr Milliseconds kDigestLifetime = std::chrono::hours(24);

std::vector<std::string> EndpointNames(const Settings& settings, const Reference& reference) {
  std::vector<std::string> names;
  std::ranges::transform(settings.EndpointsFor(reference), std::back_inserter(names), &Endpoint::name);
  return names;
}

std::string CacheKey(const Reference& reference, const std::vector<std::string>& names, const Keyring& keyring,
                     bool local) {
  std::string logins;
  for (const std::string& name : names) {
    for (const Login& login : keyring.LoginsFor(name)) {
      logins += fmt::format("{} {} {}\n", name, EncodeBase64(login.username), EncodeBase64(login.password));
    }
  }
  return fmt::format("{} {} {} {}", reference.name(), reference.target(), local,
                     logins.empty() ? "" : DigestOf(logins));
}

}  // namespace

ImageCache::ImageCache(std::shared_ptr<const Settings> settings, Source source, std::function<void()> on_answer)
    : settings_(std::move(settings)),
      source_(std::move(source)),
      answers_(settings_->cache_entries, std::move(on_answer)) {}

ImageCache::Answer ImageCache::Find(const Reference& reference, const Keyring& keyring, const std::string& tenant,
                                    bool local) {
  const MutexLock lock(mutex_);
  const std::vector<std::string> names = EndpointNames(*settings_, reference);
  // A lookup can wait for long, and must not hold all of a pod's secrets meanwhile.
  const Keyring logins = keyring.ReducedTo(names);
  const auto fetch = [this, settings = settings_, reference, logins, local](const Answer& previous,
                                                                            const Wakeup& cancel) {
    const Image* known = previous && *previous ? &previous->value() : nullptr;
    Result<Image> image = source_(*settings, {reference, logins, known, &cancel, local});
    Milliseconds lifetime = settings->failure_lifetime;
    if (image) lifetime = reference.digest.empty() || image->digest.empty() ? settings->tag_lifetime : kDigestLifetime;
    return AnswerCache<Image>::Fresh{std::move(image), lifetime};
  };
  return answers_.Find(CacheKey(reference, names, logins, local), {reference.host, tenant}, fetch);
}

std::string ImageCache::KeyOf(const Reference& reference, const Keyring& keyring, bool local) {
  const MutexLock lock(mutex_);
  const std::vector<std::string> names = EndpointNames(*settings_, reference);
  return CacheKey(reference, names, keyring.ReducedTo(names), local);
}

ImageCache::Answer ImageCache::Peek(const Reference& reference, const Keyring& keyring, bool local) {
  return answers_.Peek(KeyOf(reference, keyring, local));
}

ImageCache::Answer ImageCache::FindStale(const Reference& reference, const Keyring& keyring, bool local) {
  return answers_.FindStale(KeyOf(reference, keyring, local));
}

void ImageCache::Configure(std::shared_ptr<const Settings> settings) {
  const MutexLock lock(mutex_);
  settings_ = std::move(settings);
  answers_.Reset(settings_->cache_entries);
}

}  // namespace assay::oci
