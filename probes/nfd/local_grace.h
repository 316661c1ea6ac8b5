#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/timestamp.h"
#include "probes/nfd/local_files.h"

namespace assay {

// Keeps what a file of features.d gave while its writer replaces it. Changed values and expiry are never delayed.
class LocalGrace {
 public:
  explicit LocalGrace(Milliseconds period) : period_(period) {}

  void set_period(Milliseconds period) { period_ = period; }

  // `scan`, with the keys that went missing less than a period ago, and those of files that cannot be read now.
  // For the first period the result is not conclusive: a writer may have been at work as the daemon started.
  LocalFiles Apply(LocalFiles scan, WallClock::time_point now);
  // When to scan and apply again even if no file changes: the next expiry or end of a grace period.
  std::optional<WallClock::time_point> NextDeadline() const { return next_deadline_; }

 private:
  struct Remembered {
    LocalValue value;
    std::optional<WallClock::time_point> missing_since;
  };
  // By file, then key.
  using Memory = std::map<std::string, std::map<std::string, Remembered, std::less<>>, std::less<>>;

  void Carry(Memory& memory, LocalValues LocalFile::* values, LocalFiles& scan, WallClock::time_point now);
  // Whether a period that began at `start` still runs; if so, its end becomes a deadline.
  bool StillRuns(WallClock::time_point& start, WallClock::time_point now);

  Milliseconds period_;
  Memory labels_;
  Memory features_;
  std::optional<WallClock::time_point> started_;
  std::optional<WallClock::time_point> next_deadline_;
};

}  // namespace assay
