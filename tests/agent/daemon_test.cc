#include <gmock/gmock.h>

#include <csignal>

#include "agent/config_reloader.h"
#include "agent/daemon_metrics.h"
#include "agent/write_rate_limiter.h"
#include "tests/agent/nri/fake_runtime.h"
#include "tests/agent/stand_in_cri.h"
#include "tests/support/fake_machine.h"
#include "tests/support/run.h"
#include "tests/support/running_daemon.h"

namespace assay::test {
namespace {

using testing::HasSubstr;

// A daemon whose API server is away: the port is held, and nothing listens on it.
class DaemonWithoutCluster : public testing::Test {
 protected:
  FakeMachine machine_;
  Tree files_;
  LoopbackPort silent_;
  std::string kubeconfig_ =
      files_.Write("kubeconfig", fmt::format("current-context: c\ncontexts: [{{name: c, context: {{cluster: k}}}}]\n"
                                             "clusters: [{{name: k, cluster: {{server: 'http://{}'}}}}]\n",
                                             silent_.address()));
};

TEST_F(DaemonWithoutCluster, BadInputIsOneLineThatNamesIt) {
  const std::vector<std::tuple<std::string, std::string, int, std::string>> cases = {
      {"--root", "/no/such/root", 1, "/no/such/root"},
      {"--root", files_.root(), 1, "holds no machine"},
      {"--config", files_.Write("bad.yaml", "colour: red"), 1, "bad.yaml:1: colour: unknown key"},
      {"--nfd-config", files_.Write("nfd.conf", "core: ["), 1, "nfd.conf:"},
      {"--rules", "/no/such/rules", 1, "/no/such/rules"},
      {"--kubeconfig", "/no/such/kubeconfig", 1, "/no/such/kubeconfig"},
      {"--node-name", "a/b", 2, "is not a Node's name"},
      {"--listen", "nowhere", 2, "HOST:PORT"},
      {"--colour", "red", 2, "unknown flag"},
      {"--oneshot", "--dry-run", 1, silent_.address()}};
  for (const auto& [flag, value, code, message] : cases) {
    const ProcessResult result =
        RunAssayd({"--root", machine_.root(), "--kubeconfig", kubeconfig_, "--node-name=n", "--listen=", flag, value});
    EXPECT_EQ(result.exit_code, code) << flag;
    EXPECT_THAT(Lines(result.errors), testing::ElementsAre(HasSubstr(message)));
  }
}

TEST_F(DaemonWithoutCluster, StaysHealthyAndServesWhatItKnows) {
  RunningDaemon daemon("n", machine_.root(), kubeconfig_);
  ASSERT_TRUE(Eventually([&] { return daemon.Metric(R"(assay_api_requests_total{code="0",resource="nodes")") >= 3; }));
  EXPECT_TRUE(Eventually([&] { return daemon.Metric("assay_cpu_cores") == 8; }));
  EXPECT_EQ(daemon.Get("/healthz").status, 200);
  EXPECT_EQ(daemon.Get("/readyz").status, 503);
  EXPECT_EQ(daemon.Stop(SIGTERM), 0);
}

TEST_F(DaemonWithoutCluster, ServesCoresOverNriBeforeAHungProbeHasAnswered) {
  const StandInCri cri(machine_);
  FakeRuntime runtime(machine_);
  const RunningDaemon daemon("n", machine_.root(), kubeconfig_,
                             {"--config", files_.Write("assay.yaml", StandInCri::Config())});
  runtime.Accept();
  Must(runtime.Create(FakeRuntime::Pod("db", {{"reserved-cores.assay.node/app", "2"}})));
  EXPECT_EQ(runtime.Cpus("db"), "1-2,9-10");
  EXPECT_THAT(machine_.Read("var/lib/assay/ledger.json"), HasSubstr("1-2,9-10"));
  const std::string metrics = daemon.Get("/metrics").body;
  EXPECT_THAT(metrics, HasSubstr(R"(assay_probe_up{probe="topology"} 1)"));
  EXPECT_THAT(metrics, testing::Not(HasSubstr(R"(probe="runtimes")")));
}

TEST_F(DaemonWithoutCluster, GrantsNoCoresBySettingsThatItsPoolMayChange) {
  FakeRuntime runtime(machine_);
  const auto cpus_with = [&](const std::string& uid, std::string_view pool_config) {
    runtime.HangUp();
    const std::string config = fmt::format("pools: [{{name: p, nodeSelector: {{a: b}}, config: {{{}}}}}]", pool_config);
    const RunningDaemon daemon("n", machine_.root(), kubeconfig_, {"--config", files_.Write("assay.yaml", config)});
    runtime.Accept();
    Must(runtime.Create(FakeRuntime::Pod(uid, {{"reserved-cores.assay.node/app", "1"}})));
    return runtime.Cpus(uid);
  };
  EXPECT_EQ(cpus_with("first", "rescanInterval: 10m"), "1,9");
  EXPECT_EQ(cpus_with("second", "cores: {keepShared: 4}"), "0,2-8,10-15");
  EXPECT_EQ(runtime.Cpus("first"), "1,9");
}

TEST(ConfigReloader, AFileThatIsBeingRewrittenIsNeverTakenForTheDefaults) {
  const Tree files;
  const ConfigPaths paths{.config = files.Write("assay.yaml", "startupTaint: a")};
  agent::ConfigReloader source(paths, Must(LoadConfig(paths)));
  source.Refresh();
  for (const char* content : {"", "startupTaint: a", "", ""}) {
    files.Write("assay.yaml", content);
    source.CheckNow();
    source.Refresh();
    EXPECT_EQ(source.file()->common.startup_taint, "a");
  }
  EXPECT_TRUE(Eventually([&source] {
    source.Refresh();
    return source.file()->common.startup_taint.empty();
  }));
}

TEST(ConfigReloader, AFileThatIsEmptiedDuringStartUpIsNotTakenForTheDefaults) {
  const Tree files;
  const ConfigPaths paths{.config = files.Write("assay.yaml", "startupTaint: a")};
  agent::ConfigReloader source(paths, Must(LoadConfig(paths)));
  files.Write("assay.yaml", "");
  source.Refresh();
  EXPECT_EQ(source.file()->common.startup_taint, "a");
}

TEST(WriteRateLimiter, AllowsABurstAndThenSlowsDown) {
  agent::WriteRateLimiter pacer;
  int writes = 0;
  for (; writes < 1000 && pacer.TryWrite(); ++writes) pacer.Succeeded();
  EXPECT_THAT(writes, testing::AllOf(testing::Ge(40), testing::Lt(1000)));
  EXPECT_TRUE(pacer.deadline().has_value());
}

TEST(Metrics, TheReferenceIsCurrent) { ExpectGenerated("docs/reference/metrics.md", agent::MetricReference()); }

}  // namespace
}  // namespace assay::test
