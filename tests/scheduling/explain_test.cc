#include "lib/base/json.h"
#include "tests/scheduling/fixture.h"

namespace assay::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// One node of 4 CPUs, 8 GiB and 2 GPUs, so that the real scheduler's choice says whether a pod fits it.
class Explain : public SchedulerTest {
 protected:
  void AddSmallNode(const std::string& pods = "110") {
    Value node = NodeObject({.name = "small", .labels = {{"zone", "a"}, {"generation", "5"}}});
    const Value resources =
        Yaml("{cpu: '4', memory: 8Gi, ephemeral-storage: 10Gi, example.com/gpu: '2', pods: '" + pods + "'}");
    node.At("status").At("capacity") = resources;
    node.At("status").At("allocatable") = resources;
    Must(client_->Create({"/api/v1", "nodes"}, node));
    AwaitKnown(*extender, "nodes", 1);
  }

  static std::string Container(const std::string& name, const std::string& resources, const std::string& more = "") {
    return fmt::format("{{name: {}, image: none, resources: {{limits: {{{}}}}}, {}}}", name, resources, more);
  }

  void AddWithSpec(const std::string& name, const std::string& spec) {
    Value pod = Yaml(fmt::format("{{metadata: {{name: {0}, labels: {{app: {0}}}}}, spec: {{{1}}}}}", name, spec));
    if (!pod["spec"].Has("containers")) pod.At("spec").At("containers").Append(Yaml("{name: app, image: none}"));
    AddPod(pod);
  }

  Value Explained(const std::string& pod) const { return Yaml(Assay({"explain", pod, "-o", "json"}).output); }

  // The reason that explain gives for the node. The scheduler must agree on whether the pod fits.
  std::string ReasonFor(const std::string& spec) {
    const std::string name = fmt::format("p{}", ++serial_);
    AddWithSpec(name, spec);
    const std::string refusal = AwaitRefusal(name);
    const Value group = Explained(name)["groups"].items().at(0);
    EXPECT_EQ(group["fits"], Value(refusal.empty())) << spec << "\n" << refusal << "\n" << ToJson(group);
    DeletePod(name);
    return group["reason"].text();
  }

  int serial_ = 0;
};

TEST_F(Explain, AgreesWithTheSchedulerOnNodeAffinity) {
  AddSmallNode();
  const auto reason = [this](const std::string& terms) {
    return ReasonFor("affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" +
                     terms + "]}}}");
  };
  for (const char* terms : {"{matchExpressions: [{key: zone, operator: In, values: [b]}]}",
                            "{matchExpressions: [{key: zone, operator: Exists}, {key: disk, operator: Exists}]}",
                            "{matchExpressions: [{key: zone, operator: DoesNotExist}]}",
                            "{matchExpressions: [{key: generation, operator: Gt, values: ['5']}]}",
                            "{matchExpressions: [{key: zone, operator: Lt, values: ['5']}]}",
                            "{matchFields: [{key: metadata.name, operator: NotIn, values: [small]}]}", "{}"}) {
    EXPECT_EQ(reason(terms), "node_affinity") << terms;
  }
  for (const char* terms : {"{matchExpressions: [{key: disk, operator: NotIn, values: [slow]}]}",
                            "{matchExpressions: [{key: generation, operator: Lt, values: ['10']}]}",
                            "{}, {matchFields: [{key: metadata.name, operator: In, values: [small]}]}"}) {
    EXPECT_EQ(reason(terms), "fits") << terms;
  }
}

TEST_F(Explain, AgreesWithTheSchedulerOnWhatAPodRequests) {
  AddSmallNode();
  const auto app = [](const std::string& resources) { return "containers: [" + Container("app", resources) + "]"; };
  for (const char* resources : {"cpu: 500", "memory: 9Gi", "memory: 1Ei", "ephemeral-storage: 11Gi",
                                "nvidia.com/gpu: 1", "example.com/gpu: 3", "cpu: 1, hugepages-2Mi: 2Mi"}) {
    EXPECT_EQ(ReasonFor(app(resources)), "insufficient_allocatable") << resources;
  }
  EXPECT_EQ(ReasonFor(app("cpu: 4, example.com/gpu: 2, nvidia.com/gpu: 0")), "fits");

  const std::string init = Container("init", "cpu: 3");
  const std::string sidecar = Container("sidecar", "cpu: 2", "restartPolicy: Always");
  EXPECT_EQ(ReasonFor(app("cpu: 2") + ", initContainers: [" + init + ", " + sidecar + "]"), "fits");
  EXPECT_EQ(ReasonFor(app("cpu: 2") + ", initContainers: [" + sidecar + ", " + init + "]"), "insufficient_allocatable");
  EXPECT_EQ(ReasonFor(app("cpu: 3") + ", initContainers: [" + sidecar + "]"), "insufficient_allocatable");
  EXPECT_EQ(ReasonFor(app("cpu: 1") + ", resources: {requests: {cpu: 5}}"), "insufficient_allocatable");

  cluster_->Create("/apis/node.k8s.io/v1/runtimeclasses",
                   Yaml("{metadata: {name: heavy}, handler: runc, overhead: {podFixed: {cpu: 250m}}}"));
  // Admission knows the class a moment later.
  const Value probe = Yaml("{metadata: {name: probe}, spec: {runtimeClassName: heavy, " + app("cpu: 1") + "}}");
  ASSERT_TRUE(
      Eventually([&] { return cluster_->Call({"POST", "/api/v1/namespaces/default/pods?dryRun=All", probe}).ok(); }));
  EXPECT_EQ(ReasonFor(app("cpu: 4") + ", runtimeClassName: heavy"), "insufficient_allocatable");
}

TEST_F(Explain, CountsWhatOtherPodsRequestUntilTheyHaveFinished) {
  AddSmallNode("2");
  const auto app = [](const std::string& resources) { return "containers: [" + Container("app", resources) + "]"; };
  AddWithSpec("holder", app("cpu: 3, example.com/gpu: 2"));
  ASSERT_EQ(AwaitNodeOf("holder"), "small");
  EXPECT_EQ(Explained("holder")["groups"].items().at(0)["reason"].text(), "fits") << "a pod is not in its own way";
  EXPECT_EQ(ReasonFor(app("cpu: 1001m")), "insufficient_free");
  EXPECT_EQ(ReasonFor(app("example.com/gpu: 1")), "insufficient_free");
  EXPECT_EQ(ReasonFor(app("cpu: 1")), "fits");

  const auto reason_of_waiter = [this] { return Explained("waiter")["groups"].items().at(0)["reason"].text(); };
  const std::string status = "/api/v1/namespaces/default/pods/holder/status";
  AddWithSpec("waiter", "schedulerName: absent, " + app("cpu: 1"));
  cluster_->MergePatch(status, Yaml("status: {containerStatuses: [{name: app, resources: {requests: {cpu: '4'}}}]}"));
  EXPECT_EQ(reason_of_waiter(), "insufficient_free") << "a holder that is yet to shrink";
  cluster_->MergePatch(status, Yaml("status: {phase: Succeeded}"));
  EXPECT_EQ(reason_of_waiter(), "fits");
  AddWithSpec("first", "nodeName: small");
  AddWithSpec("second", "nodeName: small");
  EXPECT_THAT(Assay({"explain", "pod/waiter"}).output, HasSubstr("insufficient pods"));
}

TEST_F(Explain, SaysNotCheckedInPlaceOfFitsWhereItCannotTell) {
  AddSmallNode();
  const std::string term =
      "requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {matchLabels: {app: "
      "shunned}}}]";
  cluster_->Create("/apis/resource.k8s.io/v1/deviceclasses", Yaml("{metadata: {name: explained}, spec: {}}"));
  const StringMap specs = {
      {"resource claims", "resourceClaims: [{name: gpu, resourceClaimName: absent}]"},
      {"volumes", "volumes: [{name: data, persistentVolumeClaim: {claimName: absent}}]"},
      {"pod affinity", "affinity: {podAffinity: {" + term + "}}"},
      {"pod anti-affinity", "affinity: {podAntiAffinity: {" + term + "}}"},
      {"topology spread",
       "topologySpreadConstraints: [{maxSkew: 1, topologyKey: rack, whenUnsatisfiable: DoNotSchedule}]"},
      {"host ports", "hostNetwork: true, containers: [{name: app, image: none, ports: [{containerPort: 80}]}]"},
      {"images", "schedulingGates: [{name: assay.node/images}]"},
      {"deviceclass.resource.kubernetes.io/explained",
       "containers: [" + Container("app", "deviceclass.resource.kubernetes.io/explained: 1") + "]"}};
  for (const auto& [what, spec] : specs) {
    const std::string name = fmt::format("p{}", ++serial_);
    AddWithSpec(name, "schedulerName: absent, " + spec);
    const Value explained = Explained(name);
    EXPECT_THAT(explained["notChecked"].ToStrings(), ElementsAre(what));
    EXPECT_TRUE(explained["groups"].items().at(0)["fits"].is_null()) << what;
    EXPECT_THAT(Assay({"explain", name}).output, AllOf(HasSubstr("not checked: " + what), Not(HasSubstr("fit"))));
  }
  cluster_->Delete("/apis/resource.k8s.io/v1/deviceclasses/explained");

  AddWithSpec("loner", "nodeName: small, affinity: {podAntiAffinity: {" + term + "}}");
  AddWithSpec("shunned", "schedulerName: absent");
  AddWithSpec("plain", "schedulerName: absent, volumes: [{name: scratch, emptyDir: {}}]");
  EXPECT_THAT(Explained("shunned")["notChecked"].ToStrings(), ElementsAre("other pods' anti-affinity"));
  EXPECT_THAT(Explained("plain")["notChecked"].items(), IsEmpty());
}

TEST_F(Explain, SaysWhenThePodsSchedulerHasNotLookedAtIt) {
  AddSmallNode();
  AddWithSpec("orphan", "schedulerName: absent");
  EXPECT_THAT(Assay({"explain", "orphan"}).output, HasSubstr("check that one named absent runs"));
  AddWithSpec("refused", "nodeSelector: {zone: b}");
  ASSERT_THAT(AwaitRefusal("refused"), Not(IsEmpty()));
  EXPECT_THAT(Assay({"explain", "refused"}).output, Not(HasSubstr("no scheduler")));
}

TEST_F(Explain, OffersNoRemedyThatTheSchedulerWouldRefuse) {
  AddNode({.name = "apart", .report = VacantReport({2, 2})});
  Value pod = PodObject({.name = "p", .cores = 3, .alignment = "numa"});
  pod.At("spec").At("containers").Append(Yaml(Container("hungry", "memory: 1Ti")));
  AddPod(pod);
  EXPECT_THAT(Explained("p")["remedies"].items(), IsEmpty());
}

TEST_F(Explain, OffersEachChangeToThePodThatWouldMakeItFit) {
  AddNode({.name = "n", .report = VacantReport({3, 3})});
  const auto changes = [this](const Value& pod) {
    const Value explained = Explained(AddPod(pod)["metadata"]["name"].text());
    std::vector<std::string> texts;
    for (const Value& remedy : explained["remedies"].items()) texts.push_back(remedy["change"].text());
    return texts;
  };
  using testing::ElementsAre;
  EXPECT_THAT(changes(PodObject({"large", 4, "numa"})),
              ElementsAre("without assay.node/cores-alignment", "with at most 3 core(s) for a container"));
  EXPECT_THAT(changes(PodObject({"misspelt", 2, "nuna"})),
              ElementsAre("with assay.node/cores-alignment: numa", "without assay.node/cores-alignment"));
  Value stingy = PodObject({"stingy"});
  stingy.At("spec").At("containers") = Value::List({ContainerObject("app", 1, 1)});
  EXPECT_THAT(changes(stingy), ElementsAre("with a cpu request of 2 for each core"));
}

}  // namespace
}  // namespace assay::test
