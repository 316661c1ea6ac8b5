// NodeFeatureGroup, NodeResourceTopology and collection, against a real API server with the shipped roles.
#include <utime.h>

#include <algorithm>
#include <csignal>

#include "lib/base/json.h"
#include "lib/base/mutex.h"
#include "lib/rpc/grpc_server.h"
#include "lib/rpc/pod_resources.pb.h"
#include "tests/cluster/daemon_fixture.h"
#include "tests/support/paths.h"
#include "tests/support/recorded_machine.h"
#include "tests/support/running_nfd_controller.h"

namespace assay::test {
namespace {

constexpr const char* kTenantGroupsPath = "/apis/nfd.k8s-sigs.io/v1alpha1/namespaces/tenant/nodefeaturegroups";
constexpr const char* kTopologiesPath = "/apis/topology.node.k8s.io/v1alpha2/noderesourcetopologies";

class NfdController : public DaemonTest {
 protected:
  void SetUp() override {
    DaemonTest::SetUp();
    if (cluster_ != nullptr) cluster_->CreateNamespace("tenant");
  }
  void TearDown() override {
    for (const std::string& node : recorded_) {
      for (const char* path : {"/api/v1/nodes", kInventoriesPath}) cluster_->Delete(fmt::format("{}/{}", path, node));
    }
    DaemonTest::TearDown();
  }

  // A Node with the inventory of `machine_`, and no daemon.
  std::string AddRecordedNode(const std::string& suffix) {
    const std::string& name = recorded_.emplace_back(node_ + "-" + suffix);
    const std::string uid = kube::UidOf(cluster_->CreateNode(name));
    const HostFs host = machine_.Host();
    const NodeInventory inventory = RecordMachine(host, RecordInputsOf(host, name), {}, WallClock::now()).inventory;
    cluster_->Create(kInventoriesPath, ToValue({.name = name, .owner_references = {{"Node", uid}}}, inventory));
    return name;
  }

  // Of this test's nodes, those that match the terms.
  void ApplyGroup(const std::string& name, const std::string& terms = "") {
    Put(kTenantGroupsPath,
        Yaml(fmt::format(
            "{{apiVersion: nfd.k8s-sigs.io/v1alpha1, kind: NodeFeatureGroup, metadata: {{name: {}, labels: {{team: "
            "a}}}}, "
            "spec: {{featureGroupRules: [{{name: r, matchFeatures: [{{feature: system.name, matchExpressions: "
            "{{nodename: {{op: InRegexp, value: ['^{}($|-)']}}}}}}, {}]}}]}}}}",
            name, node_, terms)));
  }
  static std::string GroupPath(const std::string& name) { return fmt::format("{}/{}", kTenantGroupsPath, name); }
  std::vector<std::string> Members(const std::string& group) const {
    const Value object = cluster_->Get(GroupPath(group));
    std::vector<std::string> names;
    for (const Value& node : object["status"]["nodes"].items()) names.push_back(node["name"].text());
    return names;
  }
  testing::AssertionResult MembersBecome(const std::string& group, const std::vector<std::string>& names) const {
    if (Eventually([&] { return Members(group) == names; })) return testing::AssertionSuccess();
    return testing::AssertionFailure() << group << " has " << Join(Members(group), ", ");
  }
  void SetMembers(const std::string& group, const std::vector<std::string>& names) const {
    Value patch = Yaml("status: {nodes: []}");
    for (const std::string& name : names) patch.At("status").At("nodes").Append(Value::Map({{"name", name}}));
    cluster_->MergePatch(GroupPath(group) + "/status", patch);
  }
  bool GroupEventSays(const std::string& group, std::string_view text) const {
    const std::string path = "/api/v1/namespaces/tenant/events?fieldSelector=involvedObject.name=" + group;
    return Eventually([&] { return ToJson(cluster_->Get(path)).find(text) != std::string::npos; });
  }
  auto ControllerRequests(std::string_view resource, std::string_view verb) const {
    return std::ranges::count_if(cluster_->Requests(), [&](const AuditRecord& it) {
      return it.user.ends_with(":assay-nfd-controller") && it.resource == resource && it.verb == verb;
    });
  }

  std::vector<std::string> recorded_;
};

TEST_F(NfdController, GroupsFollowNodesTheirFeaturesAndTheirSpecAndARestartWritesNothing) {
  machine_.Write("/boot/config-6.1.0-1-amd64", "CONFIG_SWAP=y\n");
  machine_.Write("/proc/modules", "vfio 16384 0 - Live 0x0\n");
  const std::string plain = AddRecordedNode("plain");
  machine_.AddNvidiaGpu("0000:3b:00.0", 0);
  const auto lists_before = ControllerRequests("nodeinventories", "list");
  std::optional<RunningNfdController> controller(std::in_place, *cluster_);
  std::vector<std::string> arguments = ArgumentsOfWorkload(*cluster_, "daemonsets/assay");
  std::erase_if(arguments, [](const std::string& it) { return !it.starts_with("--group-needs="); });
  daemon_ = std::make_unique<RunningDaemon>(node_, machine_.root(), cluster_->DaemonKubeconfig(node_), arguments);
  AwaitInventory();
  EXPECT_EQ(ControllerRequests("nodeinventories", "list"), lists_before) << "there is no group yet";

  ApplyGroup("gpus", "{feature: pci.device, matchExpressions: {vendor: {op: In, value: [10de]}}}");
  ApplyGroup("kernel",
             "{feature: kernel.config, matchExpressions: {SWAP: {op: Exists}}}, "
             "{feature: kernel.loadedmodule, matchExpressions: {vfio: {op: Exists}}}");
  ApplyGroup("vendor", "{feature: vendor.card, matchExpressions: {fast: {op: Exists}}}");
  ApplyGroup("prying", "{feature: assay.cmdline, matchExpressions: {password: {op: Exists}}}");
  EXPECT_TRUE(MembersBecome("gpus", {node_}));
  EXPECT_TRUE(MembersBecome("kernel", {node_}));
  EXPECT_TRUE(GroupEventSays("prying", "can hold secrets"));
  EXPECT_TRUE(GroupEventSays("vendor", "UnknownFeature"));
  EXPECT_EQ(cluster_->Get(GroupPath("gpus"))["metadata"]["labels"]["team"].text(), "a");

  ApplyNodeFeature("card", "features: {flags: {vendor.card: {elements: {fast: {}}}}}");
  const std::string joined = AddRecordedNode("joined");
  EXPECT_TRUE(MembersBecome("vendor", {node_}));
  EXPECT_TRUE(MembersBecome("gpus", {node_, joined}));
  machine_.Write("/proc/modules", "");
  daemon_->process().Signal(SIGHUP);
  cluster_->Delete("/api/v1/nodes/" + joined);
  cluster_->Delete(fmt::format("{}/card", kNodeFeaturesPath));
  EXPECT_TRUE(MembersBecome("kernel", {}));
  EXPECT_TRUE(MembersBecome("gpus", {node_}));
  EXPECT_TRUE(MembersBecome("vendor", {}));

  // The node without a daemon has not said which options it has, so it stays; one that does not exist goes.
  SetMembers("kernel", {plain, "no-such-node"});
  EXPECT_TRUE(MembersBecome("kernel", {plain}));
  ApplyGroup("gpus", "{feature: pci.device, matchExpressions: {vendor: {op: InRegexp, value: ['(']}}}");
  EXPECT_TRUE(GroupEventSays("gpus", "InvalidGroup"));
  ApplyGroup("vendor");
  EXPECT_TRUE(MembersBecome("vendor", {node_, plain}));
  EXPECT_THAT(Members("gpus"), testing::ElementsAre(node_));

  EXPECT_EQ(controller->Stop(SIGTERM), 0);
  controller.emplace(*cluster_);
  EXPECT_TRUE(Eventually([&] {
    return controller->Metric(R"(assay_groups{state="invalid")") == 2 &&
           controller->Metric(R"(assay_api_requests_total{code="200",resource="nodefeaturegroups",verb="get")") == 2;
  }));
  EXPECT_EQ(controller->Metric("assay_group_status_writes_total"), 0);
  EXPECT_EQ(controller->Metric(R"(assay_api_requests_total{code="200",resource="configmaps",verb="patch")"), 0);
  EXPECT_EQ(std::ranges::count(cluster_->RequestsOf(node_), "nodefeaturegroups", &AuditRecord::resource), 0);
}

TEST_F(NfdController, LeavesAGroupToARunningNfdMasterAndYieldsToAnyOtherWriter) {
  const std::string node = AddRecordedNode("a");
  const std::string deployments = "/apis/apps/v1/namespaces/tenant/deployments";
  Put(deployments, Yaml(R"({metadata: {name: nfd}, spec: {selector: {matchLabels: {role: master}}, template: {
    metadata: {labels: {role: master}}, spec: {containers: [{name: master, image: nfd, command: [nfd-master],
    args: ["-feature-gates=NodeFeatureGroupAPI=true"]}]}}}})"));
  ApplyGroup("shared");
  SetMembers("shared", {"as-nfd-has-it"});
  const RunningNfdController controller(*cluster_);
  EXPECT_TRUE(GroupEventSays("shared", "ServedByNfd"));
  EXPECT_EQ(controller.Metric("assay_group_status_writes_total"), 0);

  cluster_->MergePatch(deployments + "/nfd", Yaml("spec: {replicas: 0}"));
  EXPECT_TRUE(MembersBecome("shared", {node}));
  SetMembers("shared", {});
  EXPECT_TRUE(MembersBecome("shared", {node}));
  SetMembers("shared", {});
  EXPECT_TRUE(GroupEventSays("shared", "StatusContested"));
  EXPECT_EQ(controller.Metric("assay_group_status_writes_total"), 2);
}

TEST_F(NfdController, CollectsWhatADeletedNodeLeavesAndNothingInDoubt) {
  const auto add = [this](const std::string& name, const std::string& labels) {
    Put(kNodeFeaturesPath, Yaml(fmt::format("{{apiVersion: nfd.k8s-sigs.io/v1alpha1, kind: NodeFeature, spec: {{}}, "
                                            "metadata: {{name: {}, labels: {{{}}}}}}}",
                                            name, labels)));
  };
  const auto exists = [this](const char* name) {
    return cluster_->Find(fmt::format("{}/{}", kNodeFeaturesPath, name));
  };
  const std::string leaving = node_ + "-leaving";
  cluster_->CreateNode(leaving);
  add("of-leaving", "nfd.node.kubernetes.io/node-name: " + leaving);
  add("of-staying", "nfd.node.kubernetes.io/node-name: " + node_);
  add("of-coming", "nfd.node.kubernetes.io/node-name: " + node_ + "-coming");
  add("of-none", "");
  Put(kTopologiesPath, Yaml("{apiVersion: topology.node.k8s.io/v1alpha2, kind: NodeResourceTopology, zones: [], "
                            "metadata: {labels: {app.kubernetes.io/managed-by: assay}, name: " +
                            leaving + "}}"));
  {
    const auto feature_watches = ControllerRequests("nodefeatures", "watch");
    const auto topology_watches = ControllerRequests("noderesourcetopologies", "watch");
    const RunningNfdController controller(*cluster_, {"--no-groups", "--gc-delay=100ms"});
    ASSERT_TRUE(Eventually([&] {
      return ControllerRequests("nodefeatures", "watch") > feature_watches &&
             ControllerRequests("noderesourcetopologies", "watch") > topology_watches;
    }));
    cluster_->Delete("/api/v1/nodes/" + leaving);
    EXPECT_TRUE(Eventually([&] { return controller.Metric("assay_gc_deleted_total") == 2; }));
    EXPECT_FALSE(exists("of-leaving"));
    EXPECT_FALSE(cluster_->Find(fmt::format("{}/{}", kTopologiesPath, leaving)));
    EXPECT_TRUE(exists("of-coming"));
  }
  const RunningNfdController controller(*cluster_, {"--no-groups", "--gc-delay=0s", "--gc-unknown-node-age=1s"});
  EXPECT_TRUE(Eventually([&] { return !exists("of-coming"); }));
  EXPECT_TRUE(exists("of-staying"));
  EXPECT_TRUE(exists("of-none"));
}

// The kubelet is a stand-in here. The node tier has the real one.
class TopologyObject : public DaemonTest {
 protected:
  void ServeKubelet() {
    machine_.Write("/var/lib/kubelet/config.yaml", "topologyManagerPolicy: single-numa-node\n");
    machine_.MakeDirectory("/var/lib/kubelet/pod-resources");
    machine_.MakeDirectory("/var/lib/kubelet/pods");
    const auto allocatable = [](const pod_resources::EmptyRequest&) -> Result<pod_resources::AllocatableResponse> {
      pod_resources::AllocatableResponse response;
      for (int cpu = 1; cpu < 16; ++cpu) response.add_cpu_ids(cpu);
      return response;
    };
    const auto list = [this](const pod_resources::EmptyRequest&) -> Result<pod_resources::ListResponse> {
      const MutexLock lock(mutex_);
      return pods_;
    };
    const std::string socket = machine_.Path("/var/lib/kubelet/pod-resources/kubelet.sock");
    kubelet_ = Must(rpc::GrpcServer::Start(
        {socket}, {{"/v1.PodResourcesLister/List", rpc::UnaryMethod<pod_resources::EmptyRequest>(list)},
                   {"/v1.PodResourcesLister/GetAllocatableResources",
                    rpc::UnaryMethod<pod_resources::EmptyRequest>(allocatable)}}));
    const utimbuf long_ago{1, 1};
    ASSERT_EQ(utime(socket.c_str(), &long_ago), 0);
  }
  void StartPodOnCpu(int cpu) {
    const MutexLock lock(mutex_);
    pod_resources::Pod& pod = *pods_.add_pods();
    pod.set_in_namespace("default");
    pod.set_name("a");
    pod.add_containers()->add_cpu_ids(cpu);
    machine_.MakeDirectory("/var/lib/kubelet/pods/a");
  }
  std::string TopologyPath() const { return fmt::format("{}/{}", kTopologiesPath, node_); }
  bool FreeCpusBecome(const std::string& count) const {
    return Eventually([&] {
      const Value zones = cluster_->Find(TopologyPath()).value_or(Value())["zones"];
      return !zones.items().empty() && zones.items().back()["resources"].items().at(0)["available"].text() == count;
    });
  }
  auto TopologyWrites() const {
    return std::ranges::count_if(cluster_->WritesOf(node_), [](const AuditRecord& it) {
      return it.resource == "noderesourcetopologies" && it.code < 300;
    });
  }

  Mutex mutex_;
  pod_resources::ListResponse pods_ ASSAY_GUARDED_BY(mutex_);
  std::unique_ptr<rpc::GrpcServer> kubelet_;
};

TEST_F(TopologyObject, IsTakenOverWrittenOnlyOnChangeAndRemovedWhenOffOrPruned) {
  ServeKubelet();
  Value theirs = Yaml("{apiVersion: topology.node.k8s.io/v1alpha2, kind: NodeResourceTopology, zones: []}");
  theirs.At("metadata").At("name") = node_;
  // As NFD's updater leaves one that assay had before.
  theirs.At("metadata").At("labels") = StringMap{{"app.kubernetes.io/managed-by", "assay"}};
  theirs.At("metadata").At("ownerReferences") =
      Yaml(fmt::format("[{{apiVersion: v1, kind: Namespace, name: default, uid: {}}}]",
                       kube::UidOf(cluster_->Get("/api/v1/namespaces/default"))));
  Put(kTopologiesPath, theirs);
  StartReady();
  ASSERT_TRUE(Eventually([this] {
    return daemon_->Metric(R"(assay_api_requests_total{code="200",resource="noderesourcetopologies")") == 1;
  }));
  EXPECT_THAT(Assay({"prune", "--dry-run"}).output, testing::Not(testing::HasSubstr("NodeResourceTopology")));

  Configure("nfd: {resourceTopology: true}");
  EXPECT_TRUE(EventSays({"the daemon needs list, watch, create and update"}));
  cluster_->Kubectl({"apply", "--filename=-"},
                    MustRun({"helm", "template", "assay", SourcePath("daemonset/chart"), "--namespace=assay",
                             "--set=config.nfd.resourceTopology=true", "--show-only=templates/rbac.yaml"}));
  ASSERT_TRUE(FreeCpusBecome("8"));
  StartPodOnCpu(4);
  ASSERT_TRUE(FreeCpusBecome("7"));
  const Value object = cluster_->Get(TopologyPath());
  EXPECT_EQ(object["metadata"]["ownerReferences"].items().at(0)["uid"], Node()["metadata"]["uid"]);
  EXPECT_EQ(object["topologyPolicies"], Yaml("[SingleNUMANodeContainerLevel]"));
  EXPECT_THAT(ToJson(object["attributes"]), testing::HasSubstr("pfp0v00173ac1f6debaedf3d"));
  Start();
  ASSERT_TRUE(Eventually([this] { return daemon_->Metric("assay_resource_topology_published") == 1; }));
  EXPECT_EQ(TopologyWrites(), 2);

  // A kubelet that is away is no sign that anything is free.
  kubelet_.reset();
  machine_.Remove("/var/lib/kubelet/pods/a");
  EXPECT_TRUE(EventSays({"cannot keep the NodeResourceTopology", "kubelet.sock"}));
  EXPECT_EQ(cluster_->Get(TopologyPath()), object);

  daemon_.reset();
  const ApiReply of_another =
      cluster_->Call({.method = "DELETE", .path = TopologyPath(), .token = cluster_->DaemonToken("another")});
  EXPECT_THAT(of_another.body["message"].text(), testing::HasSubstr("only the NodeResourceTopology of the Node"));
  EXPECT_THAT(Assay({"prune"}).output, testing::HasSubstr("- NodeResourceTopology"));
  EXPECT_FALSE(cluster_->Find(TopologyPath()));

  ServeKubelet();
  Start();
  ASSERT_TRUE(FreeCpusBecome("7"));
  daemon_.reset();
  Configure("{}");
  Start();
  EXPECT_TRUE(Eventually([this] { return !cluster_->Find(TopologyPath()); }));
}

TEST(NfdApisChart, HasTheControllerByDefaultAndTheTopologyCrdOnlyWhereItIsUsed) {
  REQUIRE_CLUSTER();
  const auto render = [](const std::string& values) {
    const ProcessResult result =
        Must(RunProcess({.arguments = {"helm", "template", "assay", SourcePath("daemonset/chart"), "--values=-"},
                         .input = values,
                         .deadline = std::chrono::minutes(2)}));
    return result.output + result.errors;
  };
  const auto has = [](const char* text) { return testing::HasSubstr(text); };
  const auto lacks = [](const char* text) { return testing::Not(testing::HasSubstr(text)); };
  EXPECT_THAT(render("labelsOnly: true"), testing::AllOf(has("- --nfd-controller"), has("kind: NodeFeatureGroup\n"),
                                                         lacks("kind: NodeResourceTopology\n")));
  EXPECT_THAT(render("{nfdController: {groups: false}, config: {pools: [{name: a, nodeSelector: {a: b}, config: {nfd: "
                     "{resourceTopology: true}}}]}}"),
              testing::AllOf(has("--no-groups"), lacks("group-needs"), has("kind: NodeResourceTopology\n")));
  EXPECT_THAT(render("config: {instance: second}"), testing::AllOf(has("kind: DaemonSet"), lacks("nfd-controller")));
  EXPECT_THAT(render("{labelsOnly: true, config: {nfd: {resourceTopology: true}}}"), has("needs the kubelet's socket"));
}

}  // namespace
}  // namespace assay::test
