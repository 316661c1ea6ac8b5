#include <gmock/gmock.h>

#include <csignal>

#include "allocator/cores/core_report.h"
#include "lib/base/json.h"
#include "tests/lab/guest_daemon.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::HasSubstr;

constexpr std::string_view kPods = "/api/v1/namespaces/default/pods";

// The machine's cores are the CPUs 0-1, which stay shared, and 2-3 on NUMA node 0, and 4-5 and 6-7 on node 1. A pod
// takes long to start here, so one story is told from beginning to end.
class ReservedCores : public testing::Test {
 protected:
  void TearDown() override {
    if (HasFailure()) std::cerr << node_.Diagnosis();
    for (const std::string& pod : made_) node_.cluster().Delete(fmt::format("{}/{}", kPods, pod));
  }

  // The daemon requests no CPU, so that the pods' requests can add up to all eight.
  void Install() { node_.InstallChart("resources: {requests: {cpu: 0}}"); }

  void Run(const std::string& name, std::string_view annotations, std::string_view limits) {
    Create(name, annotations, limits);
    node_.AwaitPodReady(name);
  }
  void Create(const std::string& name, std::string_view annotations, std::string_view limits) {
    node_.cluster().Create(std::string(kPods),
                           Yaml(fmt::format(R"(
metadata: {{name: {}, annotations: {{{}}}}}
spec: {{containers: [{{name: app, image: "{}", resources: {{limits: {{{}}}}}}}]}})",
                                            name, annotations, NodeMachine::kBusyboxImage, limits)));
    made_.insert(name);
  }
  void Delete(const std::string& name) { node_.cluster().Delete(fmt::format("{}/{}", kPods, name)); }

  // After a restart the kubelet takes a while to serve again.
  std::string Inside(const std::string& pod, const std::string& script) const {
    std::string output;
    Eventually(
        [&] {
          try {
            output = Trim(node_.Exec(pod, {"sh", "-c", script}));
            return true;
          } catch (const std::runtime_error& error) {
            output = error.what();
            return false;
          }
        },
        kNodeTimeout / 4);
    return output;
  }
  // An expression of the node's shell.
  std::string CgroupOf(const std::string& pod) const {
    const Value status = node_.Pod(pod)["status"]["containerStatuses"].items().at(0);
    return fmt::format("$(ls -d /sys/fs/cgroup/kubepods/*/*/{})", BaseName(status["containerID"].text()));
  }
  // Asking the node takes a twentieth of the time of an exec.
  std::string Cpus(const std::string& pod) const {
    return std::string(
        Trim(node_
                 .TryRun(fmt::format("sed -n s/^Cpus_allowed_list://p /proc/$(head -n 1 {}/cgroup.procs)/status",
                                     CgroupOf(pod)))
                 .output));
  }
  bool Reaches(const std::string& pod, std::string_view cpus) const {
    return Soon([&] { return Cpus(pod) == cpus; });
  }
  bool HasEvent(const std::string& pod, std::string_view reason) const {
    const std::string path =
        fmt::format("/api/v1/namespaces/default/events?fieldSelector=involvedObject.name={},reason={}", pod, reason);
    return Soon([&] { return !node_.cluster().Get(path)["items"].items().empty(); });
  }
  bool FreeBecomes(const CoreCounts& free) const {
    return Soon([&] {
      const auto report = ParseCoreReport(node_.Node()["metadata"]["annotations"][kCoresAnnotation].text());
      return report && report->free == free;
    });
  }
  std::string DaemonName() const { return node_.DaemonPod()["metadata"]["name"].text(); }
  std::string Ledger() { return node_.Run("cat /var/lib/assay/ledger.json"); }

  void GrantFallBackAndRevoke();
  void RefuseAResize();
  void SurviveRestartsAndDrift();
  void CatchUpAndStopConfining();

  NodeMachine& node_ = NodeMachine::Shared();
  StringSet made_;
};

void ReservedCores::GrantFallBackAndRevoke() {
  Run("web", "assay.node/node-labels: ZONE=topology.kubernetes.io/zone", "");
  EXPECT_EQ(Inside("web", "echo $ZONE"), "east-1");
  EXPECT_EQ(Cpus("web"), "0-7");

  Run("db", "assay.node/cores-alignment: numa, assay.node/cores-bind-memory: 'true'",
      "cpu: 4, assay.node/reserved-cores: 2");
  ASSERT_EQ(Cpus("db"), "4-7");
  EXPECT_EQ(Inside("db", "echo $ASSAY_RESERVED_CPUS $(sed -n s/^Mems_allowed_list://p /proc/1/status)"), "4-7 1");
  ASSERT_EQ(Cpus("web"), "0-3");
  EXPECT_TRUE(HasEvent("db", "CoresReserved"));

  Run("first", "reserved-cores.assay.node/app: '1'", "cpu: 2");
  Run("second", "reserved-cores.assay.node/app: '1'", "cpu: 2");
  EXPECT_EQ(Cpus("first"), "2-3");
  EXPECT_EQ(Cpus("second"), "0-1");
  EXPECT_TRUE(HasEvent("second", "CoresShared"));
  EXPECT_TRUE(FreeBecomes({0, 0}));

  Delete("second");
  Run("cache", "", "cpu: 2, assay.node/reserved-cores: 1");
  EXPECT_EQ(Cpus("cache"), "2-3");
  EXPECT_EQ(Cpus("first"), "0-1");
  EXPECT_TRUE(HasEvent("first", "CoresRevoked"));
  EXPECT_THAT(node_.Exec(DaemonName(), {"assay", "topology", "--root=/host"}, "assay"),
              HasSubstr("Reserved CPUs 4-7: pod default/db, container app, required"));

  Delete("cache");
  Delete("first");
  ASSERT_TRUE(Reaches("web", "0-3"));
}

void ReservedCores::RefuseAResize() {
  const auto resize = [this](std::string_view cpu) {
    Value pod = node_.Pod("db");
    Value container = pod["spec"]["containers"].items().at(0);
    for (const char* part : {"requests", "limits"}) container.At("resources").At(part).At("cpu") = std::string(cpu);
    pod.At("spec").At("containers") = Value::List({container});
    return node_.cluster().Call({"PUT", fmt::format("{}/db/resize", kPods), pod});
  };
  // The scheduler counts the larger of this and the spec's.
  const auto request_in_force = [this] {
    return std::string(
        node_.Pod("db")["status"]["containerStatuses"].items().at(0)["resources"]["requests"]["cpu"].text());
  };
  const auto weight = [this] { return node_.Run(fmt::format("cat {}/cpu.weight", CgroupOf("db"))); };
  const std::string weight_before = weight();
  EXPECT_THAT(resize("100m").body["message"].text(), HasSubstr("container app asks for reserved cores"));

  // The next upgrade of the chart brings the binding back.
  node_.cluster().Kubectl({"delete", "validatingadmissionpolicybinding", "assay-core-resizes"});
  ASSERT_TRUE(Soon([&] { return resize("100m").ok(); }));
  EXPECT_TRUE(HasEvent("db", "CoresResizeRefused"));
  EXPECT_TRUE(Soon([&] {
    return ToJson(node_.Pod("db")["status"]["conditions"]).find("cannot go below 4") != std::string::npos;
  })) << ToJson(node_.Pod("db")["status"]);
  EXPECT_EQ(request_in_force(), "4");
  EXPECT_EQ(weight(), weight_before);

  ASSERT_TRUE(Soon([&] { return resize("5").ok(); }));
  EXPECT_TRUE(Soon([&] { return request_in_force() == "5"; }));
  EXPECT_NE(weight(), weight_before);
  EXPECT_EQ(Cpus("db"), "4-7");
}

void ReservedCores::SurviveRestartsAndDrift() {
  const std::string ledger = Ledger();
  const Value daemon = node_.DaemonPod()["status"]["containerStatuses"].items().at(0);
  node_.Run(fmt::format("ctr --namespace k8s.io task kill --signal KILL {}", BaseName(daemon["containerID"].text())));
  ASSERT_TRUE(Soon([&] {
    const Value status = node_.DaemonPod()["status"]["containerStatuses"].items().at(0);
    return status["restartCount"].integer() > 0 && status["ready"].is_true();
  }));
  const StringMap labels = node_.Labels();
  node_.UpgradeChart();
  EXPECT_EQ(node_.Labels(), labels);
  EXPECT_EQ(Ledger(), ledger);
  node_.Restart("containerd");
  node_.Restart("kubelet");
  EXPECT_EQ(Cpus("db"), "4-7");
  EXPECT_EQ(Cpus("web"), "0-3");

  // That this is repaired also shows that the daemon has connected again.
  node_.Run(fmt::format("echo 0 >{}/cpuset.cpus", CgroupOf("web")));
  EXPECT_TRUE(HasEvent("web", "CpusetDrifted"));
  ASSERT_TRUE(Reaches("web", "0-3"));
  EXPECT_EQ(Ledger(), ledger);
  EXPECT_EQ(node_.Pod("db")["status"]["containerStatuses"].items().at(0)["restartCount"].integer(), 0);
}

void ReservedCores::CatchUpAndStopConfining() {
  node_.InstallChartWithoutDaemon();
  Create("late", "", "cpu: 2, assay.node/reserved-cores: 1");
  ASSERT_TRUE(HasEvent("late", "CoresLatched"));
  node_.Run("echo torn >/var/lib/assay/ledger.json");
  // The rest needs nothing of the chart's pod, and a process starts much sooner.
  GuestDaemon daemon(node_);
  daemon.Start();
  ASSERT_TRUE(HasEvent("late", "CoresReserved"));
  EXPECT_TRUE(Reaches("late", "2-3"));
  EXPECT_TRUE(Reaches("web", "0-1"));
  EXPECT_EQ(Cpus("db"), "4-7");
  Delete("late");
  Delete("db");
  ASSERT_TRUE(Reaches("web", "0-7"));

  daemon.Stop(SIGTERM);
  daemon.Start("cores: {confineOthers: false}");
  ASSERT_TRUE(FreeBecomes({1, 2}));
  Run("alone", "", "cpu: 2, assay.node/reserved-cores: 1");
  EXPECT_EQ(Cpus("alone"), "2-3");
  EXPECT_EQ(Cpus("web"), "0-7");
}

TEST_F(ReservedCores, AreExclusiveAndOutlastEveryRestart) {
  node_.cluster().Kubectl({"label", "--overwrite", "node", NodeMachine::kName, "topology.kubernetes.io/zone=east-1"});
  Install();
  ASSERT_TRUE(FreeBecomes({1, 2}));
  ASSERT_NO_FATAL_FAILURE(GrantFallBackAndRevoke());
  ASSERT_NO_FATAL_FAILURE(RefuseAResize());
  ASSERT_NO_FATAL_FAILURE(SurviveRestartsAndDrift());
  CatchUpAndStopConfining();
}

// Removing the directory on the host takes its writable mount from the daemon's container.
TEST_F(ReservedCores, OutlastTheRemovalOfTheStateDirectoryWithOneRestart) {
  Install();
  ASSERT_TRUE(FreeBecomes({1, 2}));
  Run("before", "", "cpu: 4, assay.node/reserved-cores: 2");
  const auto restarts = [this] {
    return node_.DaemonPod()["status"]["containerStatuses"].items().at(0)["restartCount"].integer().value_or(0);
  };
  const auto restarts_before = restarts();
  node_.Run("rm -r /var/lib/assay");
  ASSERT_TRUE(
      Eventually([&] { return node_.TryRun("grep before /var/lib/assay/ledger.json").exit_code == 0; }, kNodeTimeout));
  EXPECT_TRUE(FreeBecomes({1, 0}));
  Run("after", "", "cpu: 2, assay.node/reserved-cores: 1");
  EXPECT_TRUE(Reaches("after", "2-3"));
  EXPECT_EQ(Cpus("before"), "4-7");
  EXPECT_EQ(restarts(), restarts_before + 1);
}

}  // namespace
}  // namespace assay::test
