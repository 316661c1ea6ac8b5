#pragma once

#include <string>
#include <vector>

#include "cli/migrate/comparison.h"

// What else in the cluster uses NFD, or would go with it.
namespace assay::cli::migrate {

struct Dependent {
  // "DaemonSet NAMESPACE/NAME", or several objects of one kind.
  std::string what;
  // How it uses NFD, and what becomes of it.
  std::string note;
};

struct Dependents {
  std::vector<Dependent> all;
  // The names of the objects that the tool that installed NFD would delete with it.
  std::vector<std::string> crds_at_risk;
  std::vector<std::string> rules_at_risk;
};

// What cannot be read costs only a note.
Dependents FindDependents(kube::Client& client, const Installation& nfd, const NfdSettings& settings,
                          const Survey& survey, const Comparison& comparison, Notes& notes);

}  // namespace assay::cli::migrate
