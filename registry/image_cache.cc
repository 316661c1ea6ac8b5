#include "registry/image_cache.h"

#include "registry/digest.h"

namespace assay::registry {
namespace {

// What a digest names never changes; this only bounds how long a revoked login is still believed.
constexpr Milliseconds kDigestLifetime = std::chrono::hours(24);

std::string CacheKey(const Settings& settings, const Reference& reference, const Keyring& keyring) {
  std::string logins;
  for (const Endpoint& endpoint : settings.EndpointsFor(reference)) {
    for (const Login& login : keyring.LoginsFor(endpoint.name)) {
      logins += fmt::format("{} {} {}\n", endpoint.name, EncodeBase64(login.username), EncodeBase64(login.password));
    }
  }
  return fmt::format("{} {} {}", reference.name(), reference.target(), logins.empty() ? "" : DigestOf(logins));
}

}  // namespace

ImageCache::ImageCache(std::shared_ptr<const Settings> settings, Source source, std::function<void()> on_answer)
    : settings_(std::move(settings)),
      source_(std::move(source)),
      answers_(settings_->cache_entries, std::move(on_answer)) {}

ImageCache::Answer ImageCache::Find(const Reference& reference, const Keyring& keyring, const std::string& tenant) {
  const std::scoped_lock lock(mutex_);
  const auto fetch = [this, settings = settings_, reference, keyring](const Answer& previous, const Wakeup& cancel) {
    const Image* known = previous && *previous ? &previous->value() : nullptr;
    Result<Image> image = source_(*settings, {reference, keyring, known, &cancel});
    Milliseconds lifetime = settings->failure_lifetime;
    if (image) lifetime = reference.digest.empty() || image->digest.empty() ? settings->tag_lifetime : kDigestLifetime;
    return AnswerCache<Image>::Fresh{std::move(image), lifetime};
  };
  return answers_.Find(CacheKey(*settings_, reference, keyring), {reference.host, tenant}, fetch);
}

void ImageCache::Configure(std::shared_ptr<const Settings> settings) {
  const std::scoped_lock lock(mutex_);
  settings_ = std::move(settings);
  answers_.Reset(settings_->cache_entries);
}

}  // namespace assay::registry
