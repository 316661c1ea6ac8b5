// A container that requires cores never runs unpinned, whatever becomes of the daemon.
#include "allocator/cores/latch.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <csignal>
#include <iostream>
#include <random>
#include <thread>
#include <utility>

#include "allocator/state/ledger.h"
#include "lib/base/json.h"
#include "tests/lab/guest_daemon.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::HasSubstr;
using testing::Not;

// The machine can reserve the CPUs 2-3, 4-5 and 6-7. Each pod here has one container, which asks for one core.
class Latched : public testing::Test {
 protected:
  static constexpr const char* kPodsPath = "/api/v1/namespaces/default/pods";
  static constexpr const char* kClaimsPath = "/apis/resource.k8s.io/v1/namespaces/default/resourceclaims";
  static constexpr const char* kClassesPath = "/apis/node.k8s.io/v1/runtimeclasses";
  static constexpr const char* kOneCore = "limits: {cpu: 2, assay.node/reserved-cores: 1}";
  static constexpr const char* kAsClaims = "cores: {offerAs: claims}";

  // A container's first act is to record its CPUs, and those that it was told. Then it waits to be ended.
  static constexpr const char* kRecorder = R"(
while read -r key cpus; do
  [ "$key" != Cpus_allowed_list: ] || echo "$cpus $ASSAY_RESERVED_CPUS" >>"/records/$0"
done </proc/self/status
read -r line <"/records/$0.end"
true)";

  explicit Latched(int containerd = 1)
      : node_(NodeMachine::Shared({.containerd = containerd, .feature_gates = "DRAConsumableCapacity=true"})) {
    node_.Run("rm -rf /var/records; mkdir /var/records");
    for (const char* handler : {"runc", "crun"}) {
      cluster().Create(kClassesPath, Yaml(fmt::format("{{metadata: {{name: {0}}}, handler: {0}}}", handler)));
    }
  }
  void TearDown() override {
    cluster().StartApiServer();
    if (HasFailure())
      std::cerr << node_.Diagnosis() << node_.TryRun("find /var/records -type f | xargs grep -H .").output;
    for (const char* path : {kPodsPath, kClaimsPath, kClassesPath}) cluster().Delete(path);
  }

  ControlPlane& cluster() { return node_.cluster(); }

  Value PodObject(const std::string& name, const std::string& handler, std::string_view resources) {
    node_.Run(fmt::format("cd /var/records; touch {0}; mkfifo {0}.end", name));
    return Yaml(fmt::format(R"(
metadata: {{name: {0}}}
spec:
  runtimeClassName: {1}
  hostNetwork: true
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: 1
  volumes: [{{name: records, hostPath: {{path: /var/records}}}}]
  containers:
  - name: app
    image: "{2}"
    command: [sh, -c, {3}, {0}]
    volumeMounts: [{{name: records, mountPath: /records}}]
    resources: {{{4}}})",
                            name, handler, NodeMachine::kBusyboxImage, ToJson(kRecorder), resources));
  }
  void Require(const std::string& name, const std::string& handler, std::string_view restart_policy = "Always") {
    Value pod = PodObject(name, handler, kOneCore);
    pod.At("spec").At("restartPolicy") = std::string(restart_policy);
    cluster().Create(kPodsPath, pod);
  }
  // The claim has the pod's name.
  void Claim(const std::string& name, const std::string& handler) {
    cluster().Create(kClaimsPath, Yaml(fmt::format(R"(
metadata: {{name: {}}}
spec: {{devices: {{requests: [{{name: c, exactly: {{deviceClassName: cores.assay.node, capacity: {{requests: {{cores: 1}}}}}}}}]}}}})",
                                                   name)));
    Value pod = PodObject(name, handler, "limits: {cpu: 2}, claims: [{name: it}]");
    pod.At("spec").At("resourceClaims") = Yaml(fmt::format("[{{name: it, resourceClaimName: {}}}]", name));
    cluster().Create(kPodsPath, pod);
  }
  void Delete(const std::string& pod) { cluster().Delete(fmt::format("{}/{}", kPodsPath, pod)); }
  // A line of script. The kubelet then starts the container again.
  static std::string EndCommand(const std::string& pod) { return fmt::format("true <>/var/records/{}.end\n", pod); }

  int Starts(const std::string& pod) { return static_cast<int>(Lines(node_.Run("cat /var/records/" + pod)).size()); }
  // At least so many attempts have ended, as the kubelet counts them, without running.
  int Blocked(const std::string& pod) {
    const Value statuses = node_.Pod(pod)["status"]["containerStatuses"];
    if (statuses.items().empty()) return 0;
    const Value& status = statuses.items()[0];
    const bool latest_ended = status[status["state"].Has("waiting") ? "lastState" : "state"].Has("terminated");
    return static_cast<int>(status["restartCount"].integer().value_or(0)) + (latest_ended ? 1 : 0) - Starts(pod);
  }
  // Each poll costs the emulated node a few processes.
  static void Await(std::string_view what, const std::function<bool()>& condition) {
    const auto poll = [&] {
      if (condition()) return true;
      std::this_thread::sleep_for(Milliseconds(500));
      return false;
    };
    if (!Eventually(poll, kNodeTimeout)) throw std::runtime_error(fmt::format("gave up waiting for {}", what));
  }
  void AwaitStarts(const std::string& pod, int count) {
    Await(fmt::format("start {} of {}", count, pod), [&] { return Starts(pod) >= count; });
  }
  void Restart(const std::string& pod) {
    const int before = Starts(pod);
    node_.Run(EndCommand(pod));
    AwaitStarts(pod, before + 1);
  }
  // Ends the container while no daemon runs.
  void RunIntoTheLatch(const std::string& pod) {
    const int before = Blocked(pod) + 1;
    node_.Run(EndCommand(pod));
    Await(pod + " to fail at the latch", [&] { return Blocked(pod) > std::max(before, 0); });
  }
  std::string EventsOf(const std::string& pod, std::string_view reason) {
    return ToJson(
        cluster().Get(fmt::format("/api/v1/namespaces/default/events?fieldSelector=involvedObject.uid={},reason={}",
                                  node_.Pod(pod)["metadata"]["uid"].text(), reason)));
  }
  void AwaitEvent(const std::string& pod, std::string_view reason, std::string_view text) {
    Await(fmt::format("{} to hear {}: {}", pod, reason, text),
          [&] { return EventsOf(pod, reason).find(text) != std::string::npos; });
  }

  // Empty if the ledger has none for the pod or its claim.
  std::string GrantOf(const std::string& pod) {
    for (const auto& [owner, grant] : Must(ParseLedger(node_.Run("cat /var/lib/assay/ledger.json"), "ledger")).cores) {
      if (grant.name == pod) return grant.cpus.ToString();
    }
    return "";
  }
  void ExpectOnlyItsOwnCpus(const std::string& pod) {
    const std::string records = node_.Run("cat /var/records/" + pod);
    const std::string own = GrantOf(pod);
    EXPECT_THAT(own, testing::AnyOf("2-3", "4-5", "6-7")) << pod;
    EXPECT_THAT(Lines(records), testing::AllOf(Not(testing::IsEmpty()), testing::Each(own + " " + own))) << pod;
    for (const char* reason : {"CoresReservedLate", "CoresMissing"}) {
      EXPECT_THAT(EventsOf(pod, reason), Not(HasSubstr(reason))) << pod;
    }
  }

  NodeMachine& node_;
};

TEST_F(Latched, WaitsAndIsToldWhyWhileTheDaemonTheApiServerOrNriIsAway) {
  node_.InstallChartWithoutDaemon();
  GuestDaemon daemon(node_);
  daemon.Start();
  Require("holder", "runc");
  AwaitStarts("holder", 1);

  daemon.Stop(SIGKILL);
  Require("waiter", "crun");
  Require("once", "runc", "Never");
  AwaitEvent("waiter", kLatchEventReason, "container app");
  Await("once to fail", [&] { return node_.Pod("once")["status"]["phase"].text() == "Failed"; });
  EXPECT_THAT(node_.Logs("once"), HasSubstr("argument list too long"));

  // The ledger has the holder's cores, and only the API server could tell of the other pod.
  cluster().StopApiServer();
  daemon.Start();
  Restart("holder");
  Await("the refusal", [&] { return node_.TryRun("grep -q 'yet to tell assay' /share/kubelet.log").exit_code == 0; });
  EXPECT_EQ(Starts("waiter"), 0);
  cluster().StartApiServer();
  AwaitStarts("waiter", 1);
  AwaitEvent("once", kLatchEventReason, "was not there to pin it; the pod is not restarted");
  EXPECT_EQ(Starts("once"), 0);
  EXPECT_EQ(GrantOf("once"), "");
  ExpectOnlyItsOwnCpus("waiter");
  Delete("waiter");

  daemon.Stop(SIGTERM);
  daemon.Start("nri: {socket: /var/run/nri/none.sock}");
  RunIntoTheLatch("holder");
  AwaitEvent("holder", kLatchEventReason, "turn NRI on");

  daemon.Stop(SIGTERM);
  daemon.Start("runtimes: {handlers: {crun: {binary: /usr/bin/runsc}}}");
  Await("the sandbox to be known", [&] {
    return node_.Node()["metadata"]["annotations"]["assay.node/cores"].text().find("crun") != std::string::npos;
  });
  Require("sandboxed", "crun");
  AwaitEvent("sandboxed", "CoresRefused", "a sandbox that ignores cpusets");
  EXPECT_EQ(Starts("sandboxed"), 0);
  Delete("sandboxed");

  daemon.Stop(SIGTERM);
  Require("refused", "runc");
  Await("refused to fail at the latch", [&] { return Blocked("refused") > 0; });
  daemon.Start("cores: {enabled: false}");
  AwaitEvent("refused", "CoresRefused", "cores.enabled is false");
  EXPECT_EQ(Starts("refused"), 0);
  ExpectOnlyItsOwnCpus("holder");
}

TEST_F(Latched, NoPodIsStrandedByAnUpgradeOrARollback) {
  // One pod is admitted before there is a webhook, and bound once a daemon runs.
  node_.UninstallChart();
  Value unlatched = PodObject("unlatched", "runc", kOneCore);
  unlatched.At("spec").At("schedulingGates") = Yaml("[{name: example.com/daemon}]");
  Await("the API server to forget the release's policy",
        [&] { return cluster().Call({"POST", kPodsPath, unlatched}).ok(); });
  node_.InstallChartWithoutDaemon();
  GuestDaemon released(node_, "4da9c69");
  GuestDaemon current(node_);
  const auto start_and_connect = [](GuestDaemon& daemon) {
    const auto connections = [&] { return std::ranges::count(Words(daemon.Log()), "connected"); };
    const auto before = connections();
    daemon.Start();
    Await("NRI", [&] { return connections() > before; });
  };
  start_and_connect(released);
  cluster().MergePatch(fmt::format("{}/unlatched", kPodsPath), Yaml("spec: {schedulingGates: []}"));
  Require("latched", "crun");
  ASSERT_THAT(ToJson(node_.Pod("unlatched")["spec"]), Not(HasSubstr(kLatchBlockVariable)));
  ASSERT_THAT(ToJson(node_.Pod("latched")["spec"]), HasSubstr(kLatchBlockVariable));
  for (const char* pod : {"unlatched", "latched"}) AwaitStarts(pod, 1);
  for (const auto& [from, to] : {std::pair(&released, &current), std::pair(&current, &released)}) {
    from->Stop(SIGTERM);
    start_and_connect(*to);
    for (const char* pod : {"unlatched", "latched"}) Restart(pod);
  }
  released.Stop(SIGTERM);
  for (const char* pod : {"unlatched", "latched"}) {
    ExpectOnlyItsOwnCpus(pod);
    Delete(pod);
  }

  // The claim is prepared before the upgrade, and gets its latch with it.
  const auto has_latch = [&] { return node_.TryRun("grep -qs ASSAY_CLAIM_LATCH /var/run/cdi/*").exit_code == 0; };
  released.Start(kAsClaims);
  Claim("claimer", "runc");
  AwaitStarts("claimer", 1);
  released.Stop(SIGTERM);
  EXPECT_FALSE(has_latch());
  current.Start(kAsClaims);
  Await("the claim's latch", has_latch);
  current.Stop(SIGKILL);
  RunIntoTheLatch("claimer");
  EXPECT_EQ(Starts("claimer"), 1);
  // The release's daemon has only the CDI file to go by.
  node_.Run("rm /var/lib/assay/ledger.json");
  released.Start(kAsClaims);
  AwaitStarts("claimer", 2);
  ExpectOnlyItsOwnCpus("claimer");
  Delete("claimer");
  Await("the claim's release", [&] { return GrantOf("claimer").empty(); });
}

// The parameter is containerd's major version.
// NOLINTNEXTLINE(misc-multiple-inheritance): GoogleTest's way to give a fixture parameters.
class LatchedAmidKills : public Latched, public testing::WithParamInterface<int> {
 protected:
  LatchedAmidKills() : Latched(GetParam()) {}

  // Kills the daemon around the restarts of these pods' containers, until each has both run and met the latch `count`
  // times more. `each_round` comes while the daemon is away. Returns with the daemon running.
  void KillAtRandom(GuestDaemon& daemon, const std::vector<std::string>& pods, int count,
                    const std::function<void()>& each_round) {
    for (const std::string& pod : pods) AwaitStarts(pod, 1);
    // The moments follow this machine's pace.
    const auto began = SteadyClock::now();
    Restart(pods.front());
    const double restart_seconds = std::chrono::duration<double>(SteadyClock::now() - began).count();
    const auto pause = [&](double restarts) {
      return fmt::format("sleep {:.2f}\n", std::uniform_real_distribution(0.0, restarts * restart_seconds)(random_));
    };
    const auto enough = [&](const std::string& pod) { return Starts(pod) > count + 1 && Blocked(pod) >= count; };
    int kills = 0;
    for (; !std::ranges::all_of(pods, enough); ++kills) {
      ASSERT_LT(kills, 20 * count) << "too few starts fall on each side of a kill";
      std::string script = pause(2);
      for (const std::string& pod : pods) script += EndCommand(pod);
      script += pause(1);
      node_.Run(script + daemon.StopCommand(SIGKILL));
      each_round();
      node_.Run(pause(1.5) + daemon.StartCommand());
    }
    for (const std::string& pod : pods) {
      node_.AwaitPodReady(pod);
      ExpectOnlyItsOwnCpus(pod);
      std::cerr << fmt::format("{}: {} starts, and {} attempts stopped by the latch, amid {} kills\n", pod, Starts(pod),
                               Blocked(pod), kills);
    }
  }

  std::mt19937 random_{static_cast<unsigned>(GetParam())};
};

TEST_P(LatchedAmidKills, RecordsOnlyItsOwnCpusUnderRuncAndCrun) {
  node_.InstallChartWithoutDaemon();
  GuestDaemon daemon(node_);
  daemon.Start();
  for (const char* handler : {"runc", "crun"}) Require(handler, handler);
  // The third core goes to one new pod after another.
  int created = 0;
  std::string newest;
  const auto replace_newest = [&] {
    if (!newest.empty()) {
      if (Starts(newest) == 0) return;
      ExpectOnlyItsOwnCpus(newest);
      Delete(newest);
    }
    newest = fmt::format("new-{}", created);
    Require(newest, created++ % 2 == 0 ? "runc" : "crun");
  };
  ASSERT_NO_FATAL_FAILURE(KillAtRandom(daemon, {"runc", "crun"}, 3, replace_newest));
  AwaitStarts(newest, 1);
  ExpectOnlyItsOwnCpus(newest);
  EXPECT_GE(created, 2);
  EXPECT_NE(GrantOf("runc"), GrantOf("crun"));
  cluster().Delete(kPodsPath);

  daemon.Stop(SIGTERM);
  daemon.Start(kAsClaims);
  for (const std::string handler : {"runc", "crun"}) Claim("claim-" + handler, handler);
  ASSERT_NO_FATAL_FAILURE(KillAtRandom(daemon, {"claim-runc", "claim-crun"}, 2, [] {}));
  cluster().Delete(kPodsPath);
  Await("the claims' release", [&] { return GrantOf("claim-runc").empty() && GrantOf("claim-crun").empty(); });
}

INSTANTIATE_TEST_SUITE_P(Containerd, LatchedAmidKills, testing::Values(1, 2), testing::PrintToStringParamName());

}  // namespace
}  // namespace assay::test
