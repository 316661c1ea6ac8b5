#pragma once

#include <cstddef>

#include "lib/base/timestamp.h"

namespace assay::kube {

// Chooses how many objects each page of one list asks for. The server limits a page by count alone, so large objects
// can take one over the client's limits, and a slow link over its time. Pure.
class PageSizer {
 public:
  // Asks for `most` until a page fails.
  explicit PageSizer(int most) : most_(most), limit_(most) {}
  // Starts small, and grows as far as the last page shows that the next will fit.
  static PageSizer Measuring(int most, size_t max_bytes, Milliseconds timeout);

  int limit() const { return limit_; }
  void PageArrived(size_t bytes, Milliseconds took);
  // After a page that failed. False if no smaller one can be asked for.
  bool Shrink();

 private:
  int most_;
  int limit_;
  // Both are zero unless it measures.
  size_t target_bytes_ = 0;
  Milliseconds target_time_{0};
};

}  // namespace assay::kube
