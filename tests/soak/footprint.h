#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

namespace assay::soak {

// What a process holds, over time.
class FootprintLog {
 public:
  void Sample(pid_t pid);
  // Compares the second quarter of the samples with the last, by their medians, and throws if anything has grown.
  // The first quarter is for warming up.
  std::string Judge(std::string_view program) const;

 private:
  struct Footprint {
    int64_t heap_kib = 0;
    int64_t threads = 0;
    int64_t descriptors = 0;
  };

  std::vector<Footprint> samples_;
};

}  // namespace assay::soak
