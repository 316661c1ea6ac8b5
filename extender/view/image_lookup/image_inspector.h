#pragma once

#include <memory>

#include "extender/core/images/lookup_plan.h"
#include "extender/view/image_lookup/daemon_client.h"
#include "extender/view/image_lookup/pull_secrets.h"
#include "lib/base/mutex.h"
#include "lib/oci/image_cache.h"
#include "metrics/registry.h"

namespace assay::images {

// Finds the results that a LookupPlan needs: in the cache, or else at registries and daemons. Usable from any thread.
class ImageInspector {
 public:
  // `on_result` is called when a result has come that FillResults was missing.
  ImageInspector(kube::Client& client, metrics::Registry& metrics, Settings settings,
                 const std::function<void()>& on_result);

  // Adds the results that are at hand, starts all other lookups at once, and says whether none is missing. A transient
  // failure counts as missing, and a later call tries again. With `accept_stale`, an expired result will do.
  bool FillResults(const PodImages& pod, LookupPlan& plan, bool accept_stale);
  // Adds only what is cached, and starts nothing. Says whether every image has been read.
  bool PeekResults(const PodImages& pod, LookupPlan& plan);
  // Starts the lookups, or renews their results. False while the pod's pull secrets are still being read.
  bool Prefetch(const PodImages& pod, const LookupPlan& plan);

  void Configure(Settings settings);
  std::shared_ptr<const Settings> settings() const;
  size_t cache_size() const { return cache_.size(); }

 private:
  Result<oci::Image> Inspect(const oci::Lookup& lookup);
  Result<oci::Image> WithMetrics(std::string_view source, const std::function<Result<oci::Image>()>& inspect);

  metrics::Registry& metrics_;
  mutable Mutex mutex_;
  std::shared_ptr<const Settings> settings_ ASSAY_GUARDED_BY(mutex_);
  oci::Client registries_;
  DaemonClient daemons_;
  PullSecrets secrets_;
  oci::ImageCache cache_;
};

}  // namespace assay::images
