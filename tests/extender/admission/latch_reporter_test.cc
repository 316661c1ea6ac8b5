#include "extender/admission/latch_reporter.h"

#include <gtest/gtest.h>

namespace assay::admission {
namespace {

WallClock::time_point Second(int second) { return WallClock::from_time_t(1'700'000'000 + second); }

// Of a run that ended just now.
bool IsBlamedOnLatch(const kube::ContainerRun& run, const std::vector<kube::ContainerRun>& runs_of_daemon) {
  kube::Pod daemon;
  daemon.status.container_statuses = {{.name = "assayd", .runs = runs_of_daemon}};
  return FailedAtOnce({.runs = {run}}, run.finished.value_or(Second(0))) && StoppedAtLatch(run, {daemon});
}

TEST(LatchReporter, BlamesTheLatchOnlyForAQuickFailureWhileNoDaemonRan) {
  const kube::ContainerRun quick{Second(100), Second(100), 255};
  EXPECT_TRUE(IsBlamedOnLatch(quick, {}));
  EXPECT_TRUE(IsBlamedOnLatch(quick, {{Second(0), Second(99), 137}}));
  EXPECT_TRUE(IsBlamedOnLatch(quick, {{Second(101)}, {Second(0), Second(99), 137}})) << "it is back by now";
  EXPECT_FALSE(IsBlamedOnLatch(quick, {{Second(0)}}));
  EXPECT_FALSE(IsBlamedOnLatch(quick, {{Second(0), Second(100), 137}})) << "it may have outlived the creation";

  EXPECT_FALSE(IsBlamedOnLatch({Second(10), Second(100), 1}, {})) << "it ran for long";
  EXPECT_FALSE(IsBlamedOnLatch({Second(100), Second(100), 0}, {}));
  EXPECT_FALSE(IsBlamedOnLatch({Second(100), Second(100), 137}, {}));
  EXPECT_FALSE(IsBlamedOnLatch({Second(100)}, {}));
  EXPECT_FALSE(FailedAtOnce({.runs = {quick}}, Second(1000))) << "nobody knows what ran back then";
}

TEST(LatchReporter, TakesTheRuntimesWordButNotAShells) {
  const auto blamed = [](WallClock::time_point started, const std::string& message) {
    return IsBlamedOnLatch({started, Second(100), 128, message}, {{Second(0)}});
  };
  EXPECT_TRUE(blamed(Second(100), "exec /bin/app: argument list too long\n"));
  EXPECT_TRUE(blamed(WallClock::from_time_t(0), "exec container process `/bin/app`: Argument list too long"));
  EXPECT_FALSE(blamed(Second(100), "sh: /bin/rm: Argument list too long"));
  EXPECT_FALSE(blamed(Second(100), "exec /bin/app: exec format error"));
}

}  // namespace
}  // namespace assay::admission
