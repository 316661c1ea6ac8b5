#include <gmock/gmock.h>

#include "tests/lab/control_plane.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

constexpr std::string_view kAllowed = "allowed";
constexpr std::string_view kSlices = "/apis/resource.k8s.io/v1/resourceslices";

auto Refused(const std::string& why) { return AllOf(StartsWith("403"), HasSubstr(why)); }

Value Slice(const std::string& name, const std::string& node, const std::string& driver = "assay.node") {
  Value slice = Yaml("spec: {pool: {name: pool, resourceSliceCount: 1}}");
  slice.At("metadata").At("name") = name;
  slice.At("spec").At("driver") = driver;
  slice.At("spec").At(node.empty() ? "allNodes" : "nodeName") = node.empty() ? Value(true) : Value(node);
  return slice;
}

class AdmissionTest : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_CLUSTER();
    static int serial = 0;
    node_ = fmt::format("admission-{}", serial++);
    other_ = node_ + "-other";
    Cluster().CreateNode(node_, {{"node-role.kubernetes.io/worker", ""}});
    Cluster().CreateNode(other_);
    token_ = Cluster().DaemonToken(node_);
  }

  void TearDown() override {
    if (node_.empty()) return;
    for (const std::string& node : {node_, other_}) {
      Cluster().Delete("/api/v1/nodes/" + node);
      Cluster().Delete(fmt::format("{}/{}", kSlices, node));
    }
  }

  static ControlPlane& Cluster() { return ControlPlane::Shared(); }

  std::string Try(ApiCall call) const {
    call.token = token_;
    const ApiReply reply = Cluster().Call(call);
    return reply.ok() ? std::string(kAllowed) : fmt::format("{} {}", reply.code, reply.body["message"].text());
  }

  std::string Patch(const std::string& target, const Value& patch) const {
    return Try({"PATCH", "/api/v1/nodes/" + target, patch, "application/strategic-merge-patch+json"});
  }
  std::string PatchNode(std::string_view yaml) const { return Patch(node_, Yaml(yaml)); }
  std::string PatchStatus(std::string_view yaml) const { return Patch(node_ + "/status", Yaml(yaml)); }
  std::string SetLabel(const std::string& key) const {
    return PatchNode(fmt::format("metadata: {{labels: {{{}: x}}}}", key));
  }
  void AsAdmin(std::string_view yaml) const { Cluster().MergePatch("/api/v1/nodes/" + node_, Yaml(yaml)); }

  std::string node_;
  std::string other_;
  std::string token_;
};

TEST_F(AdmissionTest, DaemonWritesEverythingThatItPublishesOnItsOwnNode) {
  EXPECT_EQ(PatchNode(R"(
metadata:
  labels: {assay.node/cpu.arch: amd64, runtime.assay.node/runc: "true", nvidia.com/gpu.count: "1",
           feature.node.kubernetes.io/a: b, sub.feature.node.kubernetes.io/a: b, profile.node.kubernetes.io/a: b,
           notkubernetes.io/a: b, kubernetes.io.example.com/a: b}
  annotations: {assay.node/owned: "{}", feature.node.kubernetes.io/note: text}
spec:
  taints: [{key: feature.node.kubernetes.io/special, effect: NoExecute}, {key: example.com/a, effect: NoSchedule}])"),
            kAllowed);
  EXPECT_EQ(PatchStatus(R"(
status:
  capacity: {assay.node/reserved-cores: "4", feature.node.kubernetes.io/keys: "2"}
  allocatable: {assay.node/reserved-cores: "4"}
  conditions: [{type: AssayReady, status: "True"}, {type: AssayReady.second, status: "False"}])"),
            kAllowed);
  EXPECT_EQ(PatchStatus(R"(
metadata: {labels: {assay.node/cpu.arch: null}, annotations: null}
status:
  capacity: {assay.node/reserved-cores: null}
  conditions: [{type: AssayReady, $patch: delete}])"),
            kAllowed);
  EXPECT_EQ(PatchNode("spec: {taints: null}"), kAllowed);
}

TEST_F(AdmissionTest, ThousandsOfLabelsStayWithinThePolicysCostLimit) {
  for (const char* value : {"first", "second"}) {
    StringMap labels;
    for (int i = 0; i < 4000; ++i) labels[fmt::format("feature.node.kubernetes.io/kernel-config.OPTION_{}", i)] = value;
    EXPECT_EQ(Patch(node_, Value::Map({{"metadata", Value::Map({{"labels", labels}})}})), kAllowed);
  }
}

TEST_F(AdmissionTest, AnotherNodeIsRefused) {
  const Value label = Yaml("metadata: {labels: {assay.node/cpu.arch: amd64}}");
  EXPECT_THAT(Patch(other_, label), Refused("only the Node that its pod runs on"));
  EXPECT_THAT(Patch(other_ + "/status", label), Refused("only the Node that its pod runs on"));
}

TEST_F(AdmissionTest, TokenOfNoPodWritesNoNode) {
  token_ = Trim(Cluster().Kubectl({"create", "token", "assay", "--namespace=assay"}));
  EXPECT_THAT(SetLabel("assay.node/cpu.arch"), Refused("only the Node that its pod runs on"));
}

TEST_F(AdmissionTest, KubernetesOwnLabelsAreRefusedByName) {
  for (const std::string key : {"kubernetes.io/hostname", "node-role.kubernetes.io/control-plane", "k8s.io/a",
                                "node-restriction.kubernetes.io/a", "a.k8s.io/b", "xfeature.node.kubernetes.io/a"}) {
    EXPECT_THAT(SetLabel(key), Refused("the label " + key));
  }
  EXPECT_THAT(PatchNode("metadata: {labels: {node-role.kubernetes.io/worker: null}}"), Refused("the label"));
  EXPECT_THAT(PatchNode("metadata: {labels: null}"), Refused("the label"));
  EXPECT_THAT(PatchStatus("metadata: {labels: {kubernetes.io/arch: arm64}}"), Refused("the label"));
}

TEST_F(AdmissionTest, NfdsOwnershipAnnotationsMayOnlyBeRemoved) {
  AsAdmin("metadata: {annotations: {nfd.node.kubernetes.io/taints: a, b.nfd.node.kubernetes.io/feature-labels: a}}");
  EXPECT_THAT(PatchNode("metadata: {annotations: {nfd.node.kubernetes.io/taints: b}}"), Refused("the annotation"));
  EXPECT_THAT(PatchNode("metadata: {annotations: {node.alpha.kubernetes.io/ttl: '1'}}"), Refused("the annotation"));
  EXPECT_EQ(PatchNode("metadata: {annotations: null}"), kAllowed);
}

TEST_F(AdmissionTest, TaintsOfKubernetesAndUnprefixedOnesMustBeKept) {
  const std::string theirs = "{key: node.kubernetes.io/unreachable, effect: NoExecute}";
  const std::string dedicated = "{key: dedicated, value: a, effect: NoSchedule}";
  const auto taints = [](const std::string& list) { return fmt::format("spec: {{taints: [{}]}}", list); };
  AsAdmin(taints(theirs + "," + dedicated));
  EXPECT_THAT(PatchNode(taints(dedicated)), Refused("the taint node.kubernetes.io/unreachable"));
  EXPECT_THAT(PatchNode(taints(theirs + ", {key: dedicated, value: b, effect: NoSchedule}")),
              Refused("the taint dedicated"));
  EXPECT_EQ(PatchNode(taints("{key: example.com/a, effect: NoSchedule}," + dedicated + "," + theirs)), kAllowed);
}

TEST_F(AdmissionTest, TheRestOfTheNodeIsRefused) {
  EXPECT_THAT(PatchStatus("status: {capacity: {cpu: '999'}}"), Refused("the resource cpu"));
  EXPECT_THAT(PatchStatus("status: {allocatable: {memory: null}}"), Refused("the resource memory"));
  EXPECT_THAT(PatchStatus("status: {conditions: [{type: Ready, status: 'False'}]}"), Refused("the condition Ready"));
  EXPECT_THAT(PatchStatus("status: {conditions: [{type: Ready, $patch: delete}]}"), Refused("the condition Ready"));
  for (const char* patch :
       {"spec: {unschedulable: true}", "spec: {providerID: a}", "metadata: {finalizers: [a.b/c]}"}) {
    EXPECT_THAT(PatchNode(patch), Refused("may change only labels")) << patch;
  }
  for (const char* patch : {"status: {addresses: [{type: Hostname, address: a}]}", "status: {nodeInfo: {bootID: a}}"}) {
    EXPECT_THAT(PatchStatus(patch), Refused("may change only labels")) << patch;
  }
}

TEST_F(AdmissionTest, DaemonManagesItsOwnSlices) {
  const std::string path = fmt::format("{}/{}", kSlices, node_);
  ASSERT_EQ(Try({"POST", std::string(kSlices), Slice(node_, node_)}), kAllowed);
  Value slice = Cluster().Get(path);
  slice.At("spec").At("pool").At("generation") = 2;
  EXPECT_EQ(Try({"PUT", path, slice}), kAllowed);
  EXPECT_EQ(Try({"DELETE", path}), kAllowed);
}

TEST_F(AdmissionTest, SlicesOfAnotherNodeOrDriverAreRefused) {
  const std::string slices(kSlices);
  const auto not_its_node = Refused("only ResourceSlices of the Node");
  EXPECT_THAT(Try({"POST", slices, Slice(other_, other_)}), not_its_node);
  EXPECT_THAT(Try({"POST", slices, Slice(other_, "")}), not_its_node);
  const Value theirs = Cluster().Create(slices, Slice(other_, other_));
  EXPECT_THAT(Try({"PUT", slices + "/" + other_, theirs}), not_its_node);
  EXPECT_THAT(Try({"DELETE", slices + "/" + other_}), not_its_node);
  Cluster().Create(slices, Slice(node_, node_, "gpu.example.com"));
  EXPECT_THAT(Try({"DELETE", slices + "/" + node_}), Refused("of the driver assay.node"));
}

TEST_F(AdmissionTest, RoleGrantsNothingElse) {
  for (const ApiCall& call : std::vector<ApiCall>{{"DELETE", "/api/v1/nodes/" + node_},
                                                  {"POST", "/api/v1/nodes", Yaml("metadata: {name: new}")},
                                                  {"GET", "/api/v1/secrets"},
                                                  {"GET", "/api/v1/namespaces/assay/configmaps"},
                                                  {"DELETE", "/apis/nfd.k8s-sigs.io/v1alpha1/nodefeaturerules/a"}}) {
    EXPECT_THAT(Try(call), Refused("cannot")) << call.path;
  }
}

TEST_F(AdmissionTest, ConfigurationOpensLabelPrefixesAndTheStartupTaint) {
  Cluster().Helm({"install", "open", SourcePath("daemonset/chart"), "--namespace=default", "--values=-"}, R"(
crds: {install: false}
nodeSelector: {runs: nowhere}
admissionPolicy: {extraPrefixes: [former.k8s.io]}
config:
  startupTaint: readiness.k8s.io/assay
  nfd: {master: {extraLabelNs: [node-role.kubernetes.io]}}
  pools:
  - {name: plain, nodeSelector: {a: b}}
  - {name: zoned, nodeSelector: {a: c}, config: {nfd: {master: {extraLabelNs: [topology.kubernetes.io]}}}})");
  Cluster().AwaitPolicy("default", "open-assay");
  token_ = Cluster().PodToken("default", "open-assay", node_);
  // Helm may create the two policies in either order.
  ASSERT_TRUE(Eventually([&] { return Patch(other_, Yaml("metadata: {labels: {a: b}}")) != kAllowed; }));
  for (const char* key : {"node-role.kubernetes.io/gpu", "topology.kubernetes.io/zone", "former.k8s.io/a"}) {
    EXPECT_EQ(SetLabel(key), kAllowed);
  }
  EXPECT_THAT(SetLabel("sub.node-role.kubernetes.io/gpu"), Refused("the label"));
  EXPECT_THAT(PatchNode("metadata: {annotations: {node-role.kubernetes.io/a: b}}"), Refused("the annotation"));

  constexpr std::string_view kTainted = "spec: {taints: [{key: readiness.k8s.io/assay, effect: NoSchedule}]}";
  EXPECT_THAT(PatchNode(kTainted), Refused("the taint"));
  AsAdmin(kTainted);
  EXPECT_EQ(PatchNode("spec: {taints: null}"), kAllowed);
  Cluster().Helm({"uninstall", "open", "--namespace=default"});
}

}  // namespace
}  // namespace assay::test
