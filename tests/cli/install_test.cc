#include <gmock/gmock.h>

#include "tests/support/paths.h"
#include "tests/support/run.h"
#include "tests/support/tree.h"

namespace assay::test {
namespace {

std::string Completed(std::vector<std::string> words) {
  words.insert(words.begin(), "__complete");
  return Join(Lines(RunAssay(std::move(words)).output), " ");
}

TEST(Completion, OffersCommandsFlagsAndValuesAndLeavesFilesToTheShell) {
  EXPECT_EQ(Completed({"ru"}), "rules runtimeclasses runtimes");
  EXPECT_EQ(Completed({"--root", "/x", "rules", ""}), "test");
  EXPECT_EQ(Completed({"place", "--co"}), "--cores --config --context");
  EXPECT_EQ(Completed({"ungate", "--r"}), "") << "it reads no --root or --rules";
  EXPECT_EQ(Completed({"--con"}), "--context");
  EXPECT_EQ(Completed({"--context", "a", "-n", "b", "ver"}), "version");
  EXPECT_EQ(Completed({"help", "doc"}), "doctor");
  EXPECT_EQ(Completed({"place", "--align", ""}), "numa cache");
  EXPECT_EQ(Completed({"topology", "-o", "s"}), "svg");
  EXPECT_EQ(Completed({"labels", "-o", "s"}), "");
  EXPECT_EQ(Completed({"labels", "--config", ""}), "");
  EXPECT_EQ(Completed({"nonsense", ""}), "");
}

TEST(Installation, WorksOutsideTheCheckoutWithItsCompletionAndChart) {
  const Tree prefix;
  MustRun({"cmake", "--install", BuildPath(""), "--prefix", prefix.root()});
  const std::string script = R"(cd "$1" && PATH=$1/bin:$PATH
. share/bash-completion/completions/assay
COMP_WORDS=(assay topo) COMP_CWORD=1
_assay assay
echo "${COMPREPLY[@]}" $(kubectl_complete-assay doc)
kubectl-assay --version
ls share/assay/chart/Chart.yaml)";
  EXPECT_THAT(MustRun({"bash", "-ec", script, "bash", prefix.root()}),
              testing::StartsWith("topology doctor :0\nassay "));
}

}  // namespace
}  // namespace assay::test
