#include "extender/view/image_lookup/image_inspector.h"

#include <algorithm>

#include "extender/view/image_lookup/image_metrics.h"

namespace assay::images {
namespace {

std::string LookupResultLabel(const Result<oci::Image>& image) {
  if (image) return "ok";
  if (image.error().not_found()) return "not_found";
  return image.error().kind == Error::Kind::kUnavailable ? "unavailable" : "refused";
}

}  // namespace

ImageInspector::ImageInspector(kube::Client& client, metrics::Registry& metrics, Settings settings,
                               const std::function<void()>& on_result)
    : metrics_(metrics),
      settings_(std::make_shared<const Settings>(std::move(settings))),
      daemons_(client),
      secrets_(client, on_result),
      cache_(
          {settings_, &settings_->lookup},
          [this](const oci::Settings&, const oci::Lookup& lookup) { return Inspect(lookup); }, on_result) {}

std::shared_ptr<const Settings> ImageInspector::settings() const {
  const MutexLock lock(mutex_);
  return settings_;
}

void ImageInspector::Configure(Settings settings) {
  const auto shared = std::make_shared<const Settings>(std::move(settings));
  {
    const MutexLock lock(mutex_);
    settings_ = shared;
  }
  cache_.Configure({shared, &shared->lookup});
}

bool ImageInspector::FillResults(const PodImages& pod, LookupPlan& plan, bool accept_stale) {
  if (plan.lookups.empty()) return true;
  oci::Keyring keyring;
  bool logins_missing = false;
  if (settings()->read_pull_secrets) {
    std::optional<PullSecrets::Logins> logins = secrets_.Find(pod);
    if (!logins) return false;
    keyring = std::move(logins->keyring);
    logins_missing = logins->transient_failure;
    plan.pull_secret_problems = std::move(logins->problems);
  } else if (!pod.pull_secrets.empty()) {
    plan.pull_secret_problems = {"the pod's pull secrets are not read until an admin sets images.pullSecrets.enabled"};
  }
  bool complete = true;
  for (ImageLookup& image : plan.lookups) {
    if (image.succeeded()) continue;
    auto result = cache_.Find(image.reference, keyring, pod.in_namespace, image.local);
    if (accept_stale && !result) result = cache_.FindStale(image.reference, keyring, image.local);
    if (result) image.result = std::move(result);
    if (image.succeeded()) continue;
    if (!image.result || oci::IsTransientFailure(*image.result) || logins_missing) complete = false;
  }
  return complete;
}

bool ImageInspector::PeekResults(const PodImages& pod, LookupPlan& plan) {
  if (plan.lookups.empty()) return true;
  const auto logins = settings()->read_pull_secrets ? secrets_.Peek(pod) : PullSecrets::Logins();
  if (!logins) return false;
  for (ImageLookup& image : plan.lookups) image.result = cache_.Peek(image.reference, logins->keyring, image.local);
  return std::ranges::all_of(plan.lookups, &ImageLookup::succeeded);
}

bool ImageInspector::Prefetch(const PodImages& pod, const LookupPlan& plan) {
  if (plan.lookups.empty()) return true;
  const auto logins = settings()->read_pull_secrets ? secrets_.Find(pod) : PullSecrets::Logins();
  if (!logins) return false;
  for (const ImageLookup& image : plan.lookups)
    cache_.Find(image.reference, logins->keyring, pod.in_namespace, image.local);
  return true;
}

Result<oci::Image> ImageInspector::WithMetrics(std::string_view source,
                                               const std::function<Result<oci::Image>()>& inspect) {
  const auto start = SteadyClock::now();
  Result<oci::Image> image = inspect();
  metrics_.Observe(kImageLookupSeconds, {{"source", std::string(source)}},
                   std::chrono::duration<double>(SteadyClock::now() - start).count());
  metrics_.Add(kImageLookups, {{"source", std::string(source)}, {"result", LookupResultLabel(image)}});
  return image;
}

Result<oci::Image> ImageInspector::Inspect(const oci::Lookup& lookup) {
  const std::shared_ptr<const Settings> current = settings();
  const auto inspect_at_registry = [&] {
    return WithMetrics("registry", [&] { return registries_.Inspect(current->lookup, lookup); });
  };
  if (!current->nodes.Covers(lookup.reference)) return inspect_at_registry();

  // The kubelet, too, tries a pod's own logins before the node's.
  std::optional<Error> error;
  if (!lookup.local && !lookup.keyring.LoginsFor(lookup.reference.name()).empty()) {
    Result<oci::Image> image = inspect_at_registry();
    if (image) return image;
    error = image.error();
  }
  Result<oci::Image> image = WithMetrics("node", [&] { return daemons_.Inspect(*current, lookup); });
  if (image || !error) return image;
  const Error::Kind kind = error->kind == Error::Kind::kUnavailable ? error->kind : image.error().kind;
  return Fail(kind, "{}; {}", error->message, image.error().message);
}

}  // namespace assay::images
