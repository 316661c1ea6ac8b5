// What `./dev demo` runs, from its start to its clean-up.
#include <gmock/gmock.h>

#include <filesystem>

#include "tests/lab/control_plane.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

TEST(Demo, ShowsAFleetAtWorkWritesItsMapAndLeavesNothingElse) {
  REQUIRE_CLUSTER();
  const Tree results;
  const Tree temporary;
  StringMap environment = IsolatedEnvironment();
  environment["TMPDIR"] = temporary.root();
  const ProcessResult demo =
      Must(RunProcess({.arguments = {BuildPath("tests/assay-demo"), "--tour", "--dir", results.root()},
                       .environment = environment,
                       .deadline = std::chrono::minutes(10)}));
  ASSERT_EQ(demo.exit_code, 0) << demo.errors;
  for (const char* pattern :
       {"gpu-3\n +driver/gpu.nvidia is nvidia 535", "True [^\n]* arm64 [^\n]* arm-1, arm-2\n",
        "True [^\n]* this-machine\n", "held by claim demo/inference-[^\n]* for pod inference\n",
        "6 reserved cores: pod demo/router", "8 virtual functions", "UNHEALTHY[^\n]*\ngpu-0000-93-00-0 ",
        "gpu-4 +driver +driver/gpu.nvidia +nvidia 535", "matches 3 nodes .gpu-1, gpu-2, gpu-4.",
        "cores.reservable[^\n]*28", "trainer-1 +1/1 +Running", "too-wide +0/1 +Pending"}) {
    EXPECT_THAT(demo.output, ContainsRegex(pattern));
  }
  EXPECT_THAT(demo.output, testing::Not(HasSubstr("\n? "))) << "the diff has nothing unknown";
  EXPECT_THAT(results.Read("map.html"), HasSubstr("trainer-0"));
  EXPECT_FALSE(std::filesystem::exists(results.Path("kubeconfig")));
  EXPECT_TRUE(std::filesystem::is_empty(temporary.root()));
}

TEST(Demo, OverwritesNoKubeconfigOfTheUser) {
  const Tree directory;
  directory.Write("kubeconfig", "mine");
  const ProcessResult demo = Must(RunProcess({{BuildPath("tests/assay-demo"), "--tour", "--dir", directory.root()}}));
  EXPECT_THAT(demo.errors, HasSubstr("give another --dir"));
  EXPECT_EQ(directory.Read("kubeconfig"), "mine");
}

}  // namespace
}  // namespace assay::test
