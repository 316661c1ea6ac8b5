#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "base/value.h"

namespace assay::kube {

enum class WatchEvent { kChanged, kDeleted, kBookmark };

// Turns the bytes of a watch, cut anywhere, into events.
class WatchStream {
 public:
  using Handler = std::function<void(WatchEvent, const Value& object)>;

  explicit WatchStream(Handler handler) : handler_(std::move(handler)) {}

  // An ERROR event is an error, as is anything unreadable; the stream is then of no more use.
  Status Feed(std::string_view bytes);
  // The HTTP status in its ERROR event, or 0.
  int error_status() const { return error_status_; }

 private:
  Status Dispatch(std::string_view line);

  Handler handler_;
  std::string partial_;
  int error_status_ = 0;
};

}  // namespace assay::kube
