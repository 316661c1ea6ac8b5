#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "lib/base/process.h"
#include "tests/lab/control_plane.h"

namespace assay::test {

std::string Chart();
// `helm template` in the namespace "assay". An empty version leaves Helm's own default.
ProcessResult Template(const std::string& values, const std::string& kubernetes = "1.34.0",
                       const std::string& release = "assay");

// Whether `whole` has every field of `part`, with the same value. Lists must be equally long.
testing::AssertionResult Includes(const Value& whole, const Value& part, const std::string& path = "");

class Rendered {
 public:
  explicit Rendered(const std::string& values, const std::string& kubernetes = "1.34.0",
                    const std::string& release = "assay");

  const std::string& text() const { return text_; }
  const std::vector<Value>& objects() const { return objects_; }
  std::vector<Value> All(std::string_view kind) const;
  // Null if there is none.
  Value Object(std::string_view kind, std::string_view name = "assay") const;
  // The daemon's.
  Value Container() const;

 private:
  std::string text_;
  std::vector<Value> objects_;
};

class ChartTest : public testing::Test {
 protected:
  void SetUp() override { REQUIRE_CLUSTER(); }
};

}  // namespace assay::test
