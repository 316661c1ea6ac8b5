#pragma once

#include <string>
#include <vector>

#include "cli/migrate/steps.h"

namespace assay::cli::migrate {

// The values that the comparison is made with.
struct ValuesInUse {
  enum class State : uint8_t {
    kNotWritten,
    kWritten,
    // The file was there already, with what NFD's settings give, or with something else.
    kSameAsFile,
    kFromFile,
  };

  State state = State::kNotWritten;
  // Where they are, or where the steps expect them.
  std::string path;
  Value values;
  // They are then not shown, and only their owner may read the file.
  bool may_be_secret = false;
};

struct Report {
  const Installation& nfd;
  ValuesInUse values;
  Comparison comparison;
  std::vector<Dependent> dependents;
  std::vector<Step> steps;
  Notes notes;
};

std::string ToText(const Report& report);
Value ToValue(const Report& report);
// "2 keys would be lost, and 1 is unknown"
std::string SummaryOfHarm(const Comparison& comparison);

}  // namespace assay::cli::migrate
