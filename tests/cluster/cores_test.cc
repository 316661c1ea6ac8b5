#include <csignal>

#include "allocator/cores/core_report.h"
#include "allocator/cores/near_targets.h"
#include "tests/agent/nri/fake_runtime.h"
#include "tests/cluster/daemon_fixture.h"
#include "tests/support/paths.h"

namespace assay::test {
namespace {

using testing::HasSubstr;

constexpr const char* kResource = "assay.node/reserved-cores";

Value PodWith(std::string_view annotations, std::string_view limits) {
  return Yaml(fmt::format(R"(
metadata: {{generateName: cores-, annotations: {{{}}}}}
spec:
  initContainers: [{{name: init, image: app}}]
  containers: [{{name: app, image: app, resources: {{limits: {{{}}}}}}}])",
                          annotations, limits));
}

class CoresTest : public DaemonTest {
 protected:
  void SetUp() override {
    DaemonTest::SetUp();
    if (cluster_ != nullptr) cluster_->CreateNamespace(node_);
  }
  void TearDown() override {
    if (cluster_ != nullptr) cluster_->Delete(Pods());
    DaemonTest::TearDown();
  }

  std::string Pods() const { return fmt::format("/api/v1/namespaces/{}/pods", node_); }
  nri::PodSandbox Bind(std::string_view limits) const {
    Value pod = PodWith("", limits);
    pod.At("spec").At("nodeName") = node_;
    const Value made = cluster_->Create(Pods(), pod);
    nri::PodSandbox sandbox = FakeRuntime::Pod(made["metadata"]["uid"].text());
    sandbox.set_in_namespace(node_);
    sandbox.set_name(made["metadata"]["name"].text());
    return sandbox;
  }
  void StartOffering(FakeRuntime& runtime) {
    Start();
    runtime.Accept();
    ASSERT_TRUE(Eventually([&] { return daemon_->Metric("assay_cores_offered") == 1; }));
    ASSERT_TRUE(AmountBecomes("7"));
  }
  bool AmountBecomes(std::string_view amount) const {
    return Eventually([&] {
      const Value status = Node()["status"];
      return status["capacity"][kResource].text() == amount && status["allocatable"][kResource].text() == amount;
    });
  }
  CoreReport Report() const {
    return ParseCoreReport(Node()["metadata"]["annotations"][kCoresAnnotation].text()).value_or(CoreReport());
  }
};

TEST_F(CoresTest, ANodeWithoutNriOffersNoneAndSaysWhy) {
  StartReady();
  EXPECT_THAT(Report().unavailable.value_or(""), HasSubstr("turn NRI on"));
  EXPECT_FALSE(Node()["status"]["capacity"].Has(kResource));
  EXPECT_THAT(RunAssay({"doctor", "--kubeconfig", cluster_->kubeconfig()}).output, HasSubstr("turn NRI on"));
  FakeRuntime runtime(machine_);
  runtime.Accept();
  EXPECT_TRUE(AmountBecomes("7"));
}

TEST_F(CoresTest, AGrantShowsOnTheNodeAndThePodAndARestartWritesNothing) {
  FakeRuntime runtime(machine_);
  StartOffering(runtime);
  EXPECT_TRUE(LabelBecomes("assay.node/cores.reservable", "7"));
  const nri::PodSandbox pod = Bind("cpu: 4, assay.node/reserved-cores: 2");
  ASSERT_TRUE(Eventually([&] { return runtime.Create(pod) && runtime.Cpus(pod.uid()) == "1-2,9-10"; }));
  ASSERT_TRUE(Eventually([&] { return Report().free == CoreCounts{1, 4}; }));
  EXPECT_EQ(Report().pods.at(pod.uid()).required, (CoreCounts{2, 0}));
  EXPECT_TRUE(Eventually([&] {
    return cluster_->Kubectl({"describe", "pod", "--namespace", node_, pod.name()}).find("has CPUs 1-2,9-10") !=
           std::string::npos;
  }));
  const Value groups = AssayJson({"nodes", "--kubeconfig", cluster_->kubeconfig()})["groups"];
  EXPECT_TRUE(
      std::ranges::any_of(groups.items(), [&](const Value& it) { return it["freeCores"][node_].integer() == 5; }));

  cluster_->MergePatch(NodePath() + "/status",
                       Yaml(fmt::format("status: {{capacity: {{{0}: '0'}}, allocatable: {{{0}: '0'}}}}", kResource)));
  ASSERT_TRUE(AmountBecomes("7"));
  daemon_->Stop(SIGKILL);
  const size_t writes = Writes();
  StartOffering(runtime);
  AwaitAnotherPass();
  EXPECT_EQ(Writes(), writes);
  EXPECT_EQ(runtime.Cpus(pod.uid()), "1-2,9-10");
}

TEST_F(CoresTest, TurnedOffItKeepsWhatPodsRequestAndThenDeletesTheKey) {
  FakeRuntime runtime(machine_);
  StartOffering(runtime);
  const nri::PodSandbox pod = Bind("cpu: 4, assay.node/reserved-cores: 2");
  ASSERT_TRUE(Eventually([&] { return runtime.Create(pod) && !runtime.Cpus(pod.uid()).empty(); }));
  Configure("cores: {enabled: false}");
  EXPECT_TRUE(AmountBecomes("2"));
  EXPECT_EQ(runtime.Cpus(pod.uid()), "1-2,9-10");
  cluster_->Delete(Pods() + "/" + pod.name());
  EXPECT_TRUE(AmountBecomes(""));
  EXPECT_FALSE(Node()["metadata"]["annotations"].Has(kCoresAnnotation));
}

TEST_F(CoresTest, AHundredPodsCostNoRequest) {
  FakeRuntime runtime(machine_);
  StartOffering(runtime);
  AwaitAnotherPass();
  AwaitInventory();
  const auto requests = [&] {
    return std::ranges::count_if(cluster_->RequestsOf(node_), [](const auto& it) { return it.resource != "events"; });
  };
  const auto before = requests();
  for (int i = 0; i < 100; ++i) Must(runtime.Create(Bind("cpu: 1")));
  AwaitAnotherPass();
  EXPECT_EQ(requests(), before);
}

TEST_F(CoresTest, AMalformedRequestIsRefusedWhenThePodIsCreated) {
  cluster_->InstallManifests();
  const auto answer = [&](std::string_view annotations, std::string_view limits = "") {
    const ApiReply reply = cluster_->Call({"POST", Pods() + "?dryRun=All", PodWith(annotations, limits)});
    return reply.ok() ? "admitted" : reply.body["message"].text();
  };
  ASSERT_TRUE(Eventually([&] { return answer("assay.node/cores-kind: fast") != "admitted"; }));
  for (const char* count : {"two", "1.5", "-1", "", "9000", "99999999999999999999"}) {
    EXPECT_THAT(answer(fmt::format("reserved-cores.assay.node/app: '{}'", count)), HasSubstr("whole number of cores"));
  }
  EXPECT_THAT(answer("reserved-cores.assay.node/ap: '1'"),
              HasSubstr("reserved-cores.assay.node/ap names no container"));
  EXPECT_THAT(answer("assay.node/cores-alignment: socket"), HasSubstr("numa or cache"));
  EXPECT_THAT(answer("assay.node/cores-kind: fast"), HasSubstr("performance or efficiency"));
  for (const char* near : {"bond0.100, 3B:00.1,10000:01:00.0 ,1,enP2s0", "0,1,2,3,4,5,6,7", "0,1,2,3,4,5,6,7,8", "",
                           "eth0,", "../eth0", "eth0 eth1", "12345", "3b:00.8", "numa:1", "a-name-of-16-byt"}) {
    EXPECT_THAT(answer(fmt::format("assay.node/cores-near: '{}'", near)),
                HasSubstr(ParseNearTargets(near) ? "admitted" : "must list up to 8 interfaces"))
        << near;
  }
  EXPECT_THAT(answer("assay.node/cores-bind-memory: 'yes'"), HasSubstr("true or false"));
  EXPECT_THAT(answer("", "cpu: 1500m, assay.node/reserved-cores: 2"), HasSubstr("container app must request"));
  EXPECT_THAT(answer("", "assay.node/reserved-cores: 1"), HasSubstr("container app must request"));
  EXPECT_EQ(answer(""), "admitted");
  EXPECT_EQ(answer("", "assay.node/reserved-cores: 0"), "admitted");
  EXPECT_EQ(answer("reserved-cores.assay.node/init: '2', assay.node/cores-alignment: cache, "
                   "assay.node/cores-kind: efficiency, assay.node/cores-bind-memory: 'true'",
                   "cpu: 2, assay.node/reserved-cores: 2"),
            "admitted");
}

TEST_F(CoresTest, ALevelOfIsolationThatIsUnknownOrNotAllowedIsRefusedWhenThePodIsCreated) {
  cluster_->InstallManifests();
  const auto answer = [&](std::string_view level, std::string_view limits = "cpu: 2, assay.node/reserved-cores: 1") {
    const Value pod = PodWith(fmt::format("assay.node/cores-isolation: {}", level), limits);
    const ApiReply reply = cluster_->Call({"POST", Pods() + "?dryRun=All", pod});
    return reply.ok() ? "admitted" : reply.body["message"].text();
  };
  const auto answers_under = [&](const std::string& config, std::string_view expected) {
    cluster_->Kubectl({"apply", "--filename=-"},
                      MustRun({"helm", "template", "assay", SourcePath("daemonset/chart"), "--namespace=assay",
                               "--show-only=templates/core-policy.yaml", "--values=-"},
                              "config: " + config));
    return Eventually([&] { return answer("isolated").find(expected) != std::string::npos; });
  };
  const std::string space(Split(Pods(), '/').at(4));
  EXPECT_TRUE(answers_under(
      fmt::format(
          "{{pools: [{{name: a, nodeSelector: {{a: b}}, config: {{cores: {{isolatedNamespaces: ['{}*']}}}}}}]}}",
          space.substr(0, 2)),
      "admitted"));
  EXPECT_THAT(answer("isolated", "cpu: 2"), HasSubstr("only cores that a container requires"));
  EXPECT_TRUE(
      answers_under(fmt::format("{{cores: {{isolatedNamespaces: ['{}', '.*']}}}}", space.substr(1)), "may not"));
  EXPECT_TRUE(answers_under("{cores: {isolation: isolated}}", "admitted"));
  EXPECT_TRUE(answers_under("{}", "an admin can add it to cores.isolatedNamespaces"));
  EXPECT_THAT(answer("quiet"), HasSubstr("must be containers, exclusive or isolated"));
  EXPECT_EQ(answer("exclusive"), "admitted");
}

}  // namespace
}  // namespace assay::test
