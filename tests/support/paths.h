#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>

namespace assay::test {

// Inside the checkout, and inside the build directory ("bin/assay", "tests/libstand_in.so").
std::string SourcePath(std::string_view relative);
std::string BuildPath(std::string_view relative);

// The corpus of real machines and files lies beside the checkout, or where ASSAY_CORPUS says.
std::string CorpusPath(std::string_view relative);
bool HaveCorpus();
// The root of a corpus machine, unpacked once for each build directory. Tests must not change it.
std::string CorpusMachine(std::string_view name);

}  // namespace assay::test

#define REQUIRE_CORPUS() \
  if (!::assay::test::HaveCorpus()) GTEST_SKIP() << "needs the corpus in " << ::assay::test::CorpusPath("")
