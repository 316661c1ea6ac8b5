#include "lib/kube/page_sizer.h"

#include <algorithm>
#include <cstdint>

namespace assay::kube {
namespace {

constexpr int kFirstMeasuredPageSize = 50;
// One huge object must not make every later page tiny.
constexpr int kLeastPageSizeToReturnTo = 16;

}  // namespace

PageSizer PageSizer::Measuring(int most, size_t max_bytes, Milliseconds timeout) {
  PageSizer sizer(most);
  sizer.limit_ = std::min(most, kFirstMeasuredPageSize);
  // Later objects may be larger, and other lists may come to share the link.
  sizer.target_bytes_ = max_bytes / 2;
  sizer.target_time_ = timeout / 3;
  return sizer;
}

void PageSizer::PageArrived(size_t bytes, Milliseconds took) {
  if (target_bytes_ == 0) {
    limit_ = std::min(2 * limit_, most_);
    return;
  }
  const int64_t last = limit_;
  const int64_t by_size = last * static_cast<int64_t>(target_bytes_) / static_cast<int64_t>(std::max<size_t>(bytes, 1));
  // Never fewer than before: a busy server is as slow with a small page.
  const int64_t by_time = std::max(last, last * target_time_ / std::max(took, Milliseconds(1)));
  limit_ = static_cast<int>(std::clamp<int64_t>(std::min({10 * last, by_size, by_time}), 1, most_));
}

bool PageSizer::Shrink() {
  if (limit_ == 1) return false;
  most_ = std::max(limit_ / 2, kLeastPageSizeToReturnTo);
  limit_ = std::max(limit_ / 10, 1);
  return true;
}

}  // namespace assay::kube
