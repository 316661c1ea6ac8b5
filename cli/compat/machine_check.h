#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "cli/compat/requirements.h"

namespace assay::cli {

// Whether an image runs on one machine.
struct MachineCheck {
  Compatibility result = Compatibility::kUnknown;
  // The build that the machine would run. Where there is none, `platform_problem` says why.
  std::optional<oci::Platform> build;
  std::string platform_problem;
  // Null only where the platform alone rules the machine out.
  const Requirements* requirements = nullptr;
  std::vector<SetCheck> sets;
};

// Checks the machine of `invocation` against the image that has these builds. The result points into `finder`.
Result<MachineCheck> CheckMachine(const Invocation& invocation, const std::vector<oci::Platform>& builds,
                                  RequirementsFinder& finder);

}  // namespace assay::cli
