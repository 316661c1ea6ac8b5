#pragma once

#include <string>
#include <vector>

#include "cli/command.h"
#include "lib/oci/client.h"

// `assay image --compat`
namespace assay::cli {

// --compat, and the flags that mean something only with it.
std::vector<Flag> CompatibilityFlags();
// Finds bad usage before any registry is asked.
Status CheckCompatibilityFlags(const Invocation& invocation);

// Checks the machines that the flags select. Fails, after its report, unless the image can run.
Result<std::string> CheckImage(const Invocation& invocation, const oci::Settings& settings, oci::Reference reference,
                               const oci::Image& image);

}  // namespace assay::cli
