#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace assay::fuzz {

struct Target {
  std::string_view name;
  // Whether the parser accepted the input. A broken promise is thrown.
  bool (*run)(std::string_view input);
  // Inputs that it accepts, for mutations to start from.
  std::vector<std::string> seeds;
};

const std::vector<Target>& Targets();
// Thrown if there is none.
const Target& TargetNamed(std::string_view name);

}  // namespace assay::fuzz
