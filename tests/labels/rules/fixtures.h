#pragma once

#include <gmock/gmock.h>

#include "labels/rules/evaluate.h"
#include "labels/rules/rule_file.h"
#include "tests/support/run.h"

namespace assay::test {

// Labels and the like as "KEY=VALUE", without the default namespace.
inline std::vector<std::string> Listed(const Entries& entries) {
  std::vector<std::string> lines;
  for (const auto& [key, entry] : entries) {
    lines.push_back(key.substr(key.starts_with("feature.node.kubernetes.io/") ? kDefaultNamespace.size() + 1 : 0) +
                    "=" + entry.value);
  }
  return lines;
}

// One line "ORIGIN: MESSAGE" each.
inline std::string ProblemsOf(const Desired& desired) {
  std::string text;
  for (const Problem& problem : desired.problems) text += problem.origin + ": " + problem.message + "\n";
  return text;
}

}  // namespace assay::test
