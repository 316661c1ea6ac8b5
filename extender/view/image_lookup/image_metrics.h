#pragma once

#include <vector>

#include "metrics/registry.h"

namespace assay::images {

constexpr metrics::Metric kImageLookups = {
    "assay_image_lookups_total", metrics::Type::kCounter, "source, result",
    "Lookups of an image at a `registry` or through a `node`: `ok`, `not_found`, `refused` or `unavailable`"};
constexpr metrics::Metric kImageLookupSeconds = {"assay_image_lookup_duration_seconds", metrics::Type::kHistogram,
                                                 "source", "How long they took"};
constexpr metrics::Metric kImageCacheEntries = {"assay_image_cache_entries", metrics::Type::kGauge, "",
                                                "Answers in the cache, and lookups under way"};
constexpr metrics::Metric kImagePodsWaiting = {"assay_image_pods_waiting", metrics::Type::kGauge, "",
                                               "Pods whose images are being looked up"};
constexpr metrics::Metric kImageWarnings = {"assay_image_warnings_total", metrics::Type::kCounter, "reason",
                                            "Warnings about pods' images, by the reason of their event"};
constexpr metrics::Metric kNodeCertificateExpiry = {
    "assay_image_certificate_expiry_timestamp_seconds", metrics::Type::kGauge, "",
    "When the certificate for lookups by the daemons expires, if the webhook makes it itself"};

inline std::vector<metrics::Metric> ImageMetrics() {
  return {kImageLookups,     kImageLookupSeconds, kImageCacheEntries,
          kImagePodsWaiting, kImageWarnings,      kNodeCertificateExpiry};
}

}  // namespace assay::images
