#include <gmock/gmock.h>

#include <fstream>

#include "lib/base/backoff.h"
#include "lib/base/path_watcher.h"
#include "lib/base/process.h"
#include "tests/support/run.h"
#include "tests/support/tree.h"

namespace assay::test {
namespace {

using testing::HasSubstr;

TEST(PathWatcher, FollowsAFolderThatAppearsLater) {
  const Tree tree;
  PathWatcher watcher(tree.Host());
  Must(watcher.Watch({"/etc/a/features.d"}));
  tree.Write("unrelated", "");
  EXPECT_FALSE(watcher.TakeChange());
  tree.MakeDirectory("etc/a/features.d");
  EXPECT_TRUE(watcher.TakeChange());
  Must(watcher.Watch({"/etc/a/features.d"}));
  tree.Write("etc/a/features.d/file", "x");
  EXPECT_TRUE(watcher.TakeChange());
  EXPECT_FALSE(watcher.TakeChange());
}

TEST(PathWatcher, SeesAConfigMapSwapAndAWriteInPlace) {
  const Tree tree;
  tree.Write("map/..1/config", "old");
  tree.Write("map/..2/config", "new");
  tree.Link("map/..data", "..1");
  tree.Link("map/config", "..data/config");
  PathWatcher watcher(tree.Host());
  Must(watcher.Watch({"/map/config"}));
  tree.Link("map/..data", "/map/..2");
  EXPECT_TRUE(watcher.TakeChange());
  Must(watcher.Watch({"/map/config"}));
  std::ofstream(tree.Path("map/..1/config")) << "no longer used";
  EXPECT_FALSE(watcher.TakeChange());
  std::ofstream(tree.Path("map/..2/config")) << "newer";
  EXPECT_TRUE(watcher.TakeChange());
}

TEST(PathWatcher, SeesALoopOfLinksFixed) {
  const Tree tree;
  tree.Link("a", "b");
  tree.Link("b", "a");
  PathWatcher watcher(tree.Host());
  Must(watcher.Watch({"/a"}));
  tree.Write("b", "fixed");
  EXPECT_TRUE(watcher.TakeChange());
}

TEST(Process, PassesInputAndArgumentsUntouched) {
  const ProcessResult result = Must(RunProcess({.arguments = {"sh", "-c", "cat; echo \"$0 $A\" >&2; exit 3", "$(x)"},
                                                .environment = {{"A", "b"}},
                                                .input = "in"}));
  EXPECT_EQ(result.output, "in");
  EXPECT_EQ(result.errors, "$(x) b\n");
  EXPECT_EQ(result.exit_code, 3);
}

TEST(Process, EndsOneThatHangsOrFloods) {
  EXPECT_EQ(ErrorOf(RunProcess({.arguments = {"sleep", "600"}, .deadline = Milliseconds(20)})),
            "sleep: no answer within 20 ms");
  EXPECT_THAT(ErrorOf(RunProcess({.arguments = {"yes"}, .max_output_bytes = 100})), HasSubstr("limit of 100 bytes"));
}

TEST(Backoff, GrowsToItsLimitWithJitter) {
  Backoff backoff(Milliseconds(100), Milliseconds(8000));
  std::set<Milliseconds> late;
  for (int step = 0; step < 40; ++step) {
    const Milliseconds ceiling(step < 7 ? 100U << static_cast<unsigned>(step) : 8000);
    const Milliseconds delay = backoff.Next();
    EXPECT_TRUE(delay >= ceiling / 2 && delay <= ceiling) << step;
    if (step >= 7) late.insert(delay);
  }
  EXPECT_GT(late.size(), 1U);
}

}  // namespace
}  // namespace assay::test
