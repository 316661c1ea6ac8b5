// The sections of the guides that need a real kubelet and kernel. tests/guides has the rest.
#include <gmock/gmock.h>

#include "allocator/state/ledger.h"
#include "tests/lab/guide.h"
#include "tests/lab/node_machine.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

class GuidesOnARealNode : public testing::Test {
 protected:
  void SetUp() override {
    node_.InstallChart();
    node_.Run(fmt::format("ctr --namespace k8s.io images tag --force {} docker.io/library/busybox:1.37",
                          NodeMachine::kBusyboxImage));
  }

  void TearDown() override {
    if (HasFailure()) std::cerr << node_.Diagnosis();
    if (has_static_policy_) node_.ConfigureKubelet("");
    node_.cluster().Kubectl({"delete", "--ignore-not-found", "deployment/database", "pod/trader", "namespace/trading"});
    node_.cluster().Kubectl({"uncordon", NodeMachine::kName});
    node_.UninstallChart();
  }

  // The text of a file in the cgroup of the pod's container.
  std::string CgroupFile(const std::string& pod, const std::string& name) {
    return std::string(Trim(desk_.TryRun(fmt::format("kubectl exec {} -- cat /sys/fs/cgroup/{}", pod, name)).output));
  }
  Ledger ReadNodeLedger() {
    return ParseLedger(node_.TryRun("cat /var/lib/assay/ledger.json").output, "ledger").value_or(Ledger());
  }

  NodeMachine& node_ = NodeMachine::Shared({.systemd = true});
  Desk desk_{{.kubeconfig = node_.cluster().kubeconfig(),
              .before_helm = [this] { node_.StopWebhook(); },
              .after_helm = [this] { node_.StartWebhook(); },
              .run_on_node = [this](std::string_view script) { return node_.TryRun(script); },
              .timeout = 2 * kNodeTimeout}};
  bool has_static_policy_ = false;
};

TEST_F(GuidesOnARealNode, ALowLatencyPodGetsExclusiveAndThenIsolatedCores) {
  Guide guide("docs/guides/low-latency.md", desk_);
  guide.FollowThrough("Check what still disturbs the pod");
  EXPECT_EQ(CgroupFile("trader", "cpuset.cpus.partition"), "root");
  guide.FollowThrough("Move interrupts off the cores");
  EXPECT_EQ(CgroupFile("--namespace trading trader", "cpuset.cpus.partition"), "isolated");
}

TEST_F(GuidesOnARealNode, AGuaranteedPodKeepsItsCpusWhenTheNodeLeavesTheStaticPolicy) {
  node_.ConfigureKubelet("reservedSystemCPUs: 0-1\ncpuManagerPolicy: static\n");
  has_static_policy_ = true;
  desk_.Export("NODE", NodeMachine::kName);
  desk_.directory().Write("database.yaml", R"(
apiVersion: apps/v1
kind: Deployment
metadata: {name: database}
spec:
  selector: {matchLabels: {app: database}}
  template:
    metadata: {labels: {app: database}}
    spec:
      terminationGracePeriodSeconds: 0
      containers: [{name: app, image: "busybox:1.37", resources: {limits: {cpu: 2, memory: 32Mi}}}])");
  desk_.Run("kubectl apply -f database.yaml && kubectl rollout status deployment/database");
  const auto cpus = [this] { return CgroupFile("deployment/database", "cpuset.cpus.effective"); };
  const std::string from_kubelet = cpus();
  ASSERT_EQ(Must(CpuSet::Parse(from_kubelet)).size(), 2);

  Guide guide("docs/guides/leave-static-policy.md", desk_);
  guide.FollowThrough("Check the result");
  EXPECT_TRUE(desk_.Await([&] { return cpus() == from_kubelet; })) << cpus();
  const Ledger ledger = ReadNodeLedger();
  ASSERT_EQ(ledger.cores.size(), 1);
  EXPECT_EQ(ledger.cores.begin()->second.cpus.ToString(), from_kubelet);

  guide.FollowToEnd();
  EXPECT_TRUE(desk_.Await([&] { return CpuSet::Parse(cpus()).value_or(CpuSet()).size() == 2; }));
  EXPECT_TRUE(desk_.Await([this] { return !node_.Labels().contains("assay.node/cores.reservable"); }));
  EXPECT_THAT(ReadNodeLedger().cores, testing::IsEmpty());
}

}  // namespace
}  // namespace assay::test
