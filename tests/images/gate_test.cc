#include <csignal>

#include "extender/core/scheduling_gate.h"
#include "lib/base/json.h"
#include "tests/images/image_fixture.h"

namespace assay::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::string kWebhookPath = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/assay-gate";
const std::string kGateSecretPath = "/api/v1/namespaces/assay/secrets/assay-gate";
constexpr std::string_view kAlreadyGated = "schedulingGates: [{name: assay.node/images}]";

class Gate : public ImageTest {
 protected:
  // An image that no replica knows yet, so that its first pod gets the gate.
  std::string NewImage(const std::string& platform) {
    return cluster_->registry.Push(fmt::format("{}:{}", space_, ++images_), SingleImage(platform));
  }

  // Waits for the gate to go.
  std::string RequiredTerms(const std::string& name) const {
    Value pod;
    if (!Eventually([&] { return !kube::ParsePod(pod = Pod(name)).HasSchedulingGate(admission::kImageGate); }))
      return "still gated";
    return ToJson(
        pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"]);
  }

  // Has the API server refuse, in this namespace, the updates of pods for which the expression is false.
  void Forbid(const std::string& expression) {
    constexpr std::string_view kFormat = R"(
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{name: {0}}}
spec:
  matchConstraints: {{resourceRules: [{{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods]}}]}}
  matchConditions: [{{name: here, expression: "request.namespace == '{0}'"}}]
  validations: [{{expression: "{1}", reason: Forbidden, message: house rules}}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {{name: {0}}}
spec: {{policyName: {0}, validationActions: [Deny]}})";
    const ControlPlane& control = cluster_->control;
    control.Kubectl({"apply", "--filename=-"},
                    fmt::format(kFormat, space_, "object.metadata.name != 'probe' && " + expression));
    Create(PodOf("probe", {multi_}, "nodeName: amd64-1"));
    const ApiCall touch{"PATCH", PodsPath() + "/probe?dryRun=All", Yaml("metadata: {labels: {a: b}}")};
    ASSERT_TRUE(Eventually([&] { return control.Call(touch).code == 403; }));
  }

  int images_ = 0;
};

TEST_F(Gate, WritesTheArchitectureIntoEachOfThePodsOwnTermsAndLiftsOnlyItsOwnGate) {
  EXPECT_TRUE(
      kube::ParsePod(Create(PodOf("plain", {NewImage("linux/arm64")}))).HasSchedulingGate(admission::kImageGate));
  Create(PodOf("own", {NewImage("linux/arm64")}, R"(
schedulingGates: [{name: example.com/quota}]
affinity:
  podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone}]}
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
      - matchExpressions: [{key: disk, operator: Exists}]
      - matchFields: [{key: metadata.name, operator: In, values: [arm64-1]}]
      - {})"));
  const std::string arm64 = R"({"key":"kubernetes.io/arch","operator":"In","values":["arm64"]},)"
                            R"({"key":"kubernetes.io/os","operator":"In","values":["linux"]})";
  EXPECT_EQ(RequiredTerms("plain"), R"([{"matchExpressions":[)" + arm64 + "]}]");
  EXPECT_EQ(RequiredTerms("own"),
            R"([{"matchExpressions":[{"key":"disk","operator":"Exists"},)" + arm64 + R"(]},{"matchExpressions":[)" +
                arm64 + R"(],"matchFields":[{"key":"metadata.name","operator":"In","values":["arm64-1"]}]},{}])");
  EXPECT_EQ(Pod("own")["spec"]["schedulingGates"], Yaml("[{name: example.com/quota}]"));
  EXPECT_TRUE(Pod("own")["spec"]["affinity"].Has("podAntiAffinity"));
}

TEST_F(Gate, AKnownImageCostsNoGateAndNoSecondWriteOnAnyReplica) {
  const auto follower = cluster_->webhook().NewReplica();
  ASSERT_TRUE(Eventually([&] { return follower->Get("/readyz").status == 200; }));
  const std::string image = cluster_->registry.Push("private/" + space_ + ":1", SingleImage("linux/arm64"));
  AddPullSecret("login", cluster_->registry.docker_config());
  const auto pod = [&](const std::string& name) { return PodOf(name, {image}, "imagePullSecrets: [{name: login}]"); };
  EXPECT_TRUE(kube::ParsePod(Create(pod("first"))).HasSchedulingGate(admission::kImageGate));
  const std::string terms = RequiredTerms("first");
  EXPECT_THAT(terms, HasSubstr("arm64"));

  for (const RunningExtender* replica : {follower.get(), &cluster_->running()}) {
    cluster_->webhook().Route(*replica);
    ASSERT_TRUE(Eventually([&] { return !cluster_->WouldGate(space_, pod("probe")); }));
    const std::string name = fmt::format("known-{}", replica->port());
    const double mutated = replica->Metric("assay_gate_reviews_total", "mutated");
    EXPECT_FALSE(kube::ParsePod(Create(pod(name))).HasSchedulingGate(admission::kImageGate));
    EXPECT_GT(replica->Metric("assay_gate_reviews_total", "mutated"), mutated);
    EXPECT_EQ(RequiredTerms(name), terms);
    EXPECT_EQ(ArchitectureOf(name), "arm64");
    EXPECT_THAT(ToJson(Pod(name)["metadata"]["managedFields"]), Not(HasSubstr("assay")));
  }
  EXPECT_THAT(ToJson(Pod("first")["metadata"]["managedFields"]), HasSubstr("assay")) << "that is how a write shows";
  EXPECT_TRUE(cluster_->WouldGate(space_, PodOf("stranger", {image}))) << "the answer needs the same login";
  EXPECT_EQ(follower->Stop(SIGTERM), 0);
}

TEST_F(Gate, AnImageThatRunsEverywhereGetsNoAffinityUntilAnotherKindOfNodeJoins) {
  Create(PodOf("first", {multi_}));
  EXPECT_EQ(RequiredTerms("first"), "null");
  const auto tried = [&] { return cluster_->TryOut(space_, PodOf("next", {multi_})); };
  EXPECT_THAT(tried().spec.scheduling_gates, testing::IsEmpty());
  EXPECT_EQ(tried().spec.affinity.node_affinity, kube::NodeAffinity());

  cluster_->control.CreateNode("windows", {{"kubernetes.io/arch", "amd64"}, {"kubernetes.io/os", "windows"}});
  EXPECT_TRUE(Eventually([&] { return !tried().spec.affinity.node_affinity.required.empty(); }));
  Create(PodOf("held", {multi_}, "nodeSelector: {kubernetes.io/hostname: windows}"));
  EXPECT_TRUE(StaysPending("held"));
  cluster_->control.Delete("/api/v1/nodes/windows");
  EXPECT_TRUE(Eventually([&] { return tried().spec.affinity.node_affinity.required.empty(); }));
}

TEST_F(Gate, NarrowsByVariantBesideAnExtenderAndOtherwiseOnlyIfAsked) {
  const std::string image = cluster_->registry.Push("v3:1", SingleImage("linux/amd64/v3"));
  cluster_->control.Create("/apis/node.k8s.io/v1/runtimeclasses",
                           Yaml("{metadata: {name: " + space_ + "}, handler: kata}"));
  Create(PodOf("beside", {image}));
  EXPECT_THAT(RequiredTerms("beside"), HasSubstr(R"("assay.node/cpu.variant","operator":"NotIn")"));
  cluster_->Configure([](Value& settings) { settings.At("gate") = Value::Map(); });
  Create(PodOf("usual", {image}, "runtimeClassName: " + space_));
  EXPECT_THAT(RequiredTerms("usual"), AllOf(HasSubstr("amd64"), Not(HasSubstr("assay.node"))));
  cluster_->Configure([](Value& settings) { settings.At("gate") = Yaml("{byVariant: true, byHandler: true}"); });
  Create(PodOf("asked", {image}, "runtimeClassName: " + space_));
  EXPECT_THAT(RequiredTerms("asked"),
              AllOf(HasSubstr(R"("assay.node/cpu.variant","operator":"NotIn","values":["v1","v2"])"),
                    HasSubstr(R"("runtime.assay.node/kata","operator":"In","values":["true"])")));
  EXPECT_FALSE(kube::ParsePod(Create(PodOf("known", {image}, "runtimeClassName: " + space_)))
                   .HasSchedulingGate(admission::kImageGate));
  EXPECT_EQ(RequiredTerms("known"), RequiredTerms("asked"));
}

TEST_F(Gate, CoversSystemPodsOnlyBesideAnExtenderAndDoesNothingOnADryRun) {
  const Value pod = PodOf("app", {cluster_->faulty.address() + "/" + space_});
  Value of_daemon_set = pod;
  of_daemon_set.At("metadata").At("ownerReferences") =
      Yaml("[{apiVersion: apps/v1, kind: DaemonSet, name: d, uid: u}]");
  Value placed = pod;
  placed.At("spec").At("nodeName") = "amd64-1";
  cluster_->control.CreateNamespace("kube-system");
  const size_t asked = cluster_->faulty.Requests().size();
  EXPECT_TRUE(cluster_->WouldGate(space_, pod));
  EXPECT_TRUE(cluster_->WouldGate(space_, of_daemon_set));
  EXPECT_TRUE(cluster_->WouldGate("kube-system", pod));
  Value of_network = of_daemon_set;
  of_network.At("spec").At("hostNetwork") = true;
  EXPECT_FALSE(cluster_->WouldGate(space_, of_network));
  EXPECT_FALSE(cluster_->WouldGate(space_, placed));
  EXPECT_FALSE(cluster_->WouldGate("assay", pod));
  EXPECT_FALSE(cluster_->WouldGate(NewNamespace("skipped"), pod));

  cluster_->Configure([](Value& settings) { settings.At("gate") = Value::Map(); });
  EXPECT_TRUE(cluster_->WouldGate(space_, pod));
  EXPECT_FALSE(cluster_->WouldGate(space_, of_daemon_set));
  EXPECT_FALSE(cluster_->WouldGate("kube-system", pod));
  EXPECT_EQ(cluster_->faulty.Requests().size(), asked);
}

TEST_F(Gate, ExplainReadsTheImagesOfAPodThatStillWaits) {
  Value pod = PodOf("app", {arm64_}, "schedulerName: absent");
  pod.At("metadata").At("labels").At("assay.node/check-images") = "false";
  Create(pod);
  cluster_->control.MergePatch(PodsPath() + "/app", Yaml("metadata: {labels: null}"));
  const Tree files;
  const Value groups =
      AssayJson({"explain", space_ + "/app", "--images", "--kubeconfig", cluster_->control.kubeconfig(),
                 "--credentials", files.Write("none.json", "{}"), "--image-config",
                 files.Write("images.yaml", "lookup: " + cluster_->registry.LookupSettings())})["groups"];
  EXPECT_THAT(groups.items().at(0)["nodes"].ToStrings(), ElementsAre("arm64-1"));
  EXPECT_THAT(groups.items().at(1)["message"].text(), HasSubstr("has no linux/amd64 build"));
}

TEST_F(Gate, ARefusedPatchGivesAnEventAndIsRetriedWhileOtherPodsProceed) {
  Forbid("object.metadata.name != 'blocked'");
  const double failed = cluster_->running().Metric("assay_gate_lifts_total", "failed");
  Create(PodOf("blocked", {NewImage("linux/arm64")}));
  EXPECT_THAT(EventOf("blocked", "GateNotLifted"), AllOf(HasSubstr("house rules"), HasSubstr("403")));
  Create(PodOf("other", {NewImage("linux/arm64")}));
  EXPECT_EQ(ArchitectureOf("other"), "arm64");
  EXPECT_LT(cluster_->running().Metric("assay_gate_lifts_total", "failed") - failed, 15) << "it backs off";
  cluster_->control.Delete("/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings/" + space_);
  EXPECT_EQ(ArchitectureOf("blocked"), "arm64");
}

TEST_F(Gate, IsLiftedAtTheDeadlineEvenIfTheAffinityIsRefused) {
  Forbid("!has(object.spec.affinity)");
  cluster_->Configure([](Value& settings) { settings.At("deadline") = "2s"; });
  Create(PodOf("app", {NewImage("linux/arm64")}));
  EXPECT_EQ(RequiredTerms("app"), "null");
  EXPECT_NE(ArchitectureOf("app"), "");
  EXPECT_THAT(EventOf("app", "NotNarrowed"), HasSubstr("house rules"));
}

TEST_F(Gate, PlatformsThatComeOnlyAtTheDeadlineAreStillTriedThreeTimes) {
  Forbid("!has(object.spec.affinity)");
  const auto release = cluster_->faulty.Hang();
  cluster_->Configure([](Value& settings) { settings.At("deadline") = "1s"; });
  const double failed = cluster_->running().Metric("assay_gate_lifts_total", "failed");
  Create(PodOf("app", {arm64_, cluster_->faulty.address() + "/" + space_}));
  EXPECT_THAT(EventOf("app", "NotNarrowed"), HasSubstr("house rules"));
  EXPECT_EQ(cluster_->running().Metric("assay_gate_lifts_total", "failed") - failed, 3);
  release->Raise();
}

TEST_F(Gate, APullSecretBeyondThePodsLimitOfLoginsIsNamedAndARepeatedOneCountsOnce) {
  for (const char* name : {"first", "second"}) {
    Value config;
    for (int i = 0; i < 200; ++i) config.At("auths").At(fmt::format("r{}.example.com", i)).At("username") = name;
    AddPullSecret(name, ToJson(config));
  }
  Create(PodOf("app", {cluster_->faulty.address() + "/" + space_},
               "imagePullSecrets: [{name: first}, {name: first}, {name: second}]"));
  EXPECT_THAT(EventOf("app", "ImageNotRead"),
              AllOf(HasSubstr("second: beyond the limit of 256 logins"), Not(HasSubstr("first"))));
}

TEST_F(Gate, WhileItIsDownNewPodsArePlacedAndACommandLiftsWhatIsLeft) {
  EXPECT_EQ(cluster_->running().Stop(SIGTERM), 0);
  Create(PodOf("new", {multi_}));
  Create(PodOf("left", {multi_}, kAlreadyGated));
  Create(PodOf("two", {multi_}, "schedulingGates: [{name: assay.node/images}, {name: example.com/quota}]"));
  EXPECT_NE(ArchitectureOf("new"), "");

  const std::string kubeconfig = "--kubeconfig=" + cluster_->control.kubeconfig();
  EXPECT_THAT(RunAssay({"doctor", kubeconfig}).output, HasSubstr("it holds " + space_ + "/left"));
  EXPECT_THAT(RunAssay({"ungate", kubeconfig, "--dry-run"}).output, HasSubstr(space_ + "/left ungated (dry run)"));
  EXPECT_EQ(RunAssay({"ungate", kubeconfig, "-n", "default"}).output, "no pod has assay's gate\n");
  EXPECT_THAT(AssayJson({"ungate", kubeconfig})["ungated"].ToStrings(), ElementsAre(space_ + "/left", space_ + "/two"));
  EXPECT_NE(ArchitectureOf("left"), "");
  EXPECT_EQ(Pod("two")["spec"]["schedulingGates"], Yaml("[{name: example.com/quota}]"));
  cluster_->running().Start();
  cluster_->AwaitGating();
}

TEST_F(Gate, OnlyTheLeaderWritesAndAnotherReplicaTakesOver) {
  const auto second = cluster_->webhook().NewReplica();
  ASSERT_TRUE(Eventually([&] { return second->Get("/readyz").status == 200; }));
  Create(PodOf("first", {NewImage("linux/arm64")}));
  EXPECT_EQ(ArchitectureOf("first"), "arm64");
  EXPECT_EQ(second->Metric("assay_gate_lifts_total"), 0);

  cluster_->running().Stop(SIGTERM);
  Create(PodOf("orphan", {arm64_}, kAlreadyGated));
  EXPECT_THAT(RequiredTerms("orphan"), HasSubstr("arm64"));
  EXPECT_EQ(second->Metric("assay_gate_leader"), 1);
  second->Stop(SIGTERM);
  cluster_->running().Start();
  cluster_->AwaitGating();
}

TEST_F(Gate, ReplacesItsCertificatesAndRestoresItsBundleWithoutARestart) {
  const ControlPlane& control = cluster_->control;
  const auto bundle = [&] {
    return DecodeBase64(control.Get(kWebhookPath)["webhooks"].items().at(0)["clientConfig"]["caBundle"].text()).value();
  };
  const std::string old_authority = cluster_->webhook().authority();
  EXPECT_EQ(bundle(), old_authority);
  control.MergePatch(kGateSecretPath, Yaml("data: {ca.key: bm9uc2Vuc2U=, tls.crt: null}"));
  ASSERT_TRUE(Eventually([&] { return bundle() != old_authority && bundle() == cluster_->webhook().authority(); }));
  const http::ClientRequest knock{.url = fmt::format("https://127.0.0.1:{}/", cluster_->running().port()),
                                  .tls = {.authority = bundle()}};
  EXPECT_TRUE(Eventually([&] { return http::Client().Send(knock).has_value(); }));

  control.Call({"PATCH", kWebhookPath, Yaml("[{op: remove, path: /webhooks/0/clientConfig/caBundle}]"),
                "application/json-patch+json"});
  EXPECT_TRUE(Eventually([&] { return bundle() == cluster_->webhook().authority(); }));
  cluster_->AwaitGating();
}

TEST_F(Gate, ItsAccountCanChangeNoImageAndNoPodWithoutTheGate) {
  cluster_->running().Stop(SIGTERM);
  Create(PodOf("gated", {multi_}, kAlreadyGated));
  Create(PodOf("free", {multi_}));
  kube::Client gate(Must(kube::LoadKubeconfig({cluster_->webhook().kubeconfig()})), {.dry_run = true});
  const auto refusal = [&](const std::string& name, std::string_view patch) {
    return ErrorOf(gate.Call(
        {.verb = kube::Verb::kPatch, .collection = {"/api/v1", "pods", space_}, .name = name, .body = Yaml(patch)}));
  };
  EXPECT_THAT(refusal("free", "metadata: {labels: {a: b}}"), HasSubstr("only pods that have its scheduling gate"));
  EXPECT_THAT(refusal("gated", "spec: {containers: [{name: c0, image: other}]}"),
              HasSubstr("may not change a pod's images"));
  cluster_->running().Start();
  cluster_->AwaitGating();
}

}  // namespace
}  // namespace assay::test
