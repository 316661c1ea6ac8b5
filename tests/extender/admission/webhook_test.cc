#include "extender/admission/webhook.h"

#include <gmock/gmock.h>

#include <random>

#include "extender/admission/server_options.h"
#include "lib/base/json.h"
#include "names/keys.h"
#include "tests/support/run.h"

namespace assay::admission {
namespace {

using test::ErrorOf;
using test::Must;
using test::Yaml;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* kTwoCores = "resources: {limits: {cpu: 4, assay.node/reserved-cores: 2}}";

// RFC 6902, as strict as the API server is about what must exist.
Value ApplyOperation(const Value& node, std::string_view path, const PatchOperation& operation) {
  const size_t end = std::min(path.find('/', 1), path.size());
  std::string key(path.substr(1, end - 1));
  for (size_t at = 0; (at = key.find("~1")) != std::string::npos;) key.replace(at, 2, "/");
  const bool last = end == path.size();
  const bool adds = last && operation.op == PatchOperation::Op::kAdd;
  if (node.is_list()) {
    std::vector<Value> items = node.items();
    if (adds && key == "-") {
      items.push_back(operation.value);
      return items;
    }
    const size_t index = std::stoul(key);
    if (adds || index >= items.size()) throw std::runtime_error("no such item: " + operation.path);
    if (last) items.erase(items.begin() + static_cast<int>(index));
    if (!last) items[index] = ApplyOperation(items[index], path.substr(end), operation);
    return items;
  }
  if (!node.is_map() || (!adds && !node.Has(key))) throw std::runtime_error("no such member: " + operation.path);
  std::vector<Value::Member> members = node.members();
  std::erase_if(members, [&key](const Value::Member& member) { return member.key == key; });
  if (adds) members.push_back({key, operation.value});
  if (!last) members.push_back({key, ApplyOperation(node[key], path.substr(end), operation)});
  return Value::Map(std::move(members));
}

// Knows the images that are named after their builds, such as "linux/amd64 linux/arm64".
class NamedImages final : public KnownImages {
 public:
  std::shared_ptr<const images::Settings> settings() const override { return current; }
  std::optional<std::string> FindHandler(const std::string& /*runtime_class*/) const override { return std::nullopt; }
  std::optional<images::Resolution> FindPlatforms(const kube::Pod& pod) override {
    images::Resolution resolution;
    for (const images::ContainerImage& image : images::ToPodImages(pod).images) {
      if (!image.name.starts_with("linux/")) return std::nullopt;
      images::KnownImage& known = resolution.platforms.images.emplace_back(images::KnownImage{image.name});
      for (const std::string_view word : Words(image.name)) known.platforms.push_back(oci::ParsePlatform(word).value());
    }
    return resolution;
  }

  std::shared_ptr<images::Settings> current = std::make_shared<images::Settings>();
};

class Admission : public testing::Test {
 protected:
  struct Admitted {
    Value object;
    kube::Pod pod;
    AdmissionResponse response;

    size_t latch() const { return LatchBytesIn(pod.spec.containers.at(0)); }
    std::string affinity() const { return ToJson(kube::ToValue(pod.spec.affinity.node_affinity)); }
  };

  Admission() {
    PutNode("x86", "{kubernetes.io/arch: amd64, pool: usual}");
    nodes_.EndList();
  }

  void PutNode(const std::string& name, std::string_view labels) {
    nodes_.Upsert({.name = name, .labels = Yaml(labels).ToStringMap()}, false);
  }
  static std::string ReviewOf(const Value& pod, const std::string& space) {
    Value request = Yaml("{uid: u-1, operation: CREATE, kind: {kind: Pod}}");
    request.At("namespace") = space;
    request.At("object") = pod;
    return ToJson(Value::Map({{"request", request}}));
  }
  // With what the API server always sends.
  static Value PodWith(const std::string& container, const std::string& spec = "", const std::string& metadata = "") {
    const std::string resources = container.find("resources:") == std::string::npos ? "resources: {}, " : "";
    return Yaml(fmt::format("{{metadata: {{{}}}, spec: {{containers: [{{name: app, {}{}}}], {}}}}}", metadata,
                            resources, container, spec));
  }
  Admitted AdmitOnce(const Value& pod, const std::string& space = "team") {
    Admitted admitted{.object = pod, .response = Must(ReviewPod(ReviewOf(pod, space), context_))};
    for (const PatchOperation& operation : admitted.response.patch) {
      admitted.object = ApplyOperation(admitted.object, operation.path, operation);
    }
    admitted.pod = kube::ParsePod(admitted.object);
    return admitted;
  }
  // Every pod of every test also shows that a second call changes nothing.
  Admitted Admit(const Value& pod, const std::string& space = "team") {
    Admitted admitted = AdmitOnce(pod, space);
    EXPECT_EQ(ToJson(AdmitOnce(admitted.object, space).object), ToJson(admitted.object));
    return admitted;
  }

  extender::NodeLabels nodes_;
  NamedImages images_;
  MutationContext context_{{.own_namespace = "assay", .mark = true, .latch = true}, nodes_};
};

TEST_F(Admission, LeavesOrdinaryAndMirrorPodsAndOtherRequestsAlone) {
  EXPECT_THAT(Admit(PodWith("env: [{name: A, value: $(B)}]")).response.patch, IsEmpty());
  EXPECT_THAT(Admit(PodWith(kTwoCores, "", "annotations: {kubernetes.io/config.mirror: a}")).response.patch, IsEmpty());
  std::string update = ReviewOf(PodWith(kTwoCores), "team");
  update.replace(update.find("CREATE"), 6, "UPDATE");
  EXPECT_THAT(Must(ReviewPod(update, context_)).patch, IsEmpty());
}

TEST_F(Admission, MarksJustThePodsThatOnlyTheMarkerBringsToTheExtender) {
  const auto limits = [this](const Value& pod) { return Admit(pod).pod.spec.containers.at(0).resources.limits; };
  const StringMap marked = {{"assay.node/placement", "0"}};
  EXPECT_EQ(limits(PodWith("", "runtimeClassName: kata")), marked);
  EXPECT_EQ(limits(PodWith("", "", "annotations: {reserved-cores.assay.node/app: '1'}")), marked);
  EXPECT_THAT(limits(PodWith("", "", "annotations: {reserved-cores.assay.node/app: '0'}")), IsEmpty());
  EXPECT_FALSE(limits(PodWith(kTwoCores, "runtimeClassName: kata")).contains(kPlacementResource));
  context_.settings.mark = false;
  EXPECT_THAT(limits(PodWith("", "runtimeClassName: kata")), IsEmpty());
}

TEST_F(Admission, KeepsAPodThatAsksForIsolatedCoresToNodesThatGiveThem) {
  const auto goes_to = [this](const std::string& level, const std::string& spec, const StringMap& labels) {
    const Value pod = PodWith(kTwoCores, spec, fmt::format("annotations: {{assay.node/cores-isolation: {}}}", level));
    const kube::NodeAffinity affinity = Admit(pod).pod.spec.affinity.node_affinity;
    return affinity.required.empty() ||
           std::ranges::all_of(affinity.required.at(0).match_expressions,
                               [&labels](const kube::Requirement& each) { return each.Matches(labels); });
  };
  EXPECT_TRUE(goes_to("isolated", "", {{"assay.node/cores.isolation", "isolated"}}));
  EXPECT_FALSE(goes_to("isolated", "", {{"assay.node/cores.isolation", "exclusive"}}));
  EXPECT_TRUE(goes_to("exclusive", "", {}));
  EXPECT_TRUE(goes_to("isolated", "nodeName: x86", {}));
}

TEST_F(Admission, AForgedMarkerIsCorrectedWithAWarning) {
  const Admitted needless = Admit(PodWith("resources: {limits: {cpu: 1, assay.node/placement: 0}}"));
  EXPECT_EQ(needless.pod.spec.containers.at(0).resources.limits, (StringMap{{"cpu", "1"}}));
  EXPECT_THAT(needless.response.warnings, ElementsAre(HasSubstr("this pod needs none")));
  const Admitted large = Admit(PodWith("resources: {limits: {assay.node/placement: 5}}", "runtimeClassName: kata"));
  EXPECT_EQ(large.pod.spec.containers.at(0).resources.limits.at("assay.node/placement"), "0");
  EXPECT_THAT(large.response.warnings, ElementsAre(HasSubstr("is set to 0")));
}

TEST_F(Admission, GivesTheSecondSchedulerTheDefaultOnesPodsButNotThoseThatItNeeds) {
  const auto scheduler = [this](const std::string& spec, const std::string& space) {
    return Admit(PodWith("", spec), space).pod.spec.scheduler_name;
  };
  const std::string usual = "schedulerName: default-scheduler";
  EXPECT_EQ(scheduler(usual, "team"), "default-scheduler");
  context_.settings.scheduler_name = "second";
  EXPECT_EQ(scheduler(usual, "team"), "second");
  EXPECT_EQ(scheduler("schedulerName: volcano", "team"), "volcano");
  EXPECT_EQ(scheduler(usual + ", nodeName: x86", "team"), "default-scheduler");
  EXPECT_EQ(scheduler(usual, "assay"), "default-scheduler");
  EXPECT_EQ(scheduler(usual, "kube-system"), "default-scheduler");
}

TEST_F(Admission, LatchesEachContainerThatRequiresCoresAndNoOther) {
  const Admitted admitted = Admit(Yaml(fmt::format(R"(
metadata: {{annotations: {{reserved-cores.assay.node/modest: '1'}}}}
spec:
  initContainers: [{{name: init, {0}}}, {{name: sidecar, restartPolicy: Always, {0}}}, {{name: plain, resources: {{}}}}]
  containers:
  - {{name: app, {0}, env: [{{name: NODE, valueFrom: {{fieldRef: {{fieldPath: spec.nodeName}}}}}}]}}
  - {{name: modest, resources: {{}}}}
  - {{name: zero, resources: {{limits: {{assay.node/reserved-cores: 0}}}}}})",
                                                   kTwoCores)));
  std::vector<size_t> latches;
  for (const auto* containers : {&admitted.pod.spec.init_containers, &admitted.pod.spec.containers}) {
    for (const kube::Container& container : *containers) latches.push_back(LatchBytesIn(container));
  }
  EXPECT_THAT(latches, ElementsAre(128 * kKiB, 128 * kKiB, 0, 128 * kKiB, 0, 0));
  EXPECT_TRUE(admitted.object["spec"]["containers"].items().at(0)["env"].items().at(0).Has("valueFrom"));
  EXPECT_EQ(admitted.pod.labels, (StringMap{{"assay.node/latched", "true"}}));
  EXPECT_EQ(admitted.pod.annotations.size(), 4);
  EXPECT_EQ(admitted.pod.annotations.at("required-plugins.noderesource.dev/container.sidecar"), R"(["assay"])");
  EXPECT_THAT(admitted.response.warnings, IsEmpty());
}

TEST_F(Admission, SizesTheLatchForTheLargestPagesThatThePodCanGet) {
  const auto latch = [this](const std::string& spec) { return Admit(PodWith(kTwoCores, spec)).latch() / kKiB; };
  EXPECT_THAT(Admit(PodWith(kTwoCores)).affinity(),
              HasSubstr(R"("assay.node/memory.page-kib","operator":"NotIn","values":["8","16","32","64"])"));
  EXPECT_EQ(latch("nodeSelector: {kubernetes.io/arch: arm64}"), 2048) << "there is no such node yet";
  EXPECT_EQ(latch("nodeSelector: {pool: scaled-to-zero}"), 2048);
  EXPECT_EQ(latch("nodeName: unknown"), 2048);
  EXPECT_EQ(latch("nodeName: x86"), 128);
  EXPECT_EQ(Admit(PodWith(kTwoCores, "nodeName: x86")).affinity(), "{}");

  PutNode("arm", "{kubernetes.io/arch: arm64, assay.node/memory.page-kib: '16'}");
  EXPECT_EQ(latch(""), 512);
  EXPECT_EQ(latch("nodeSelector: {pool: usual}"), 128);
  PutNode("arm", "{kubernetes.io/arch: arm64}");
  EXPECT_EQ(latch(""), 2048) << "its daemon does not say";
  EXPECT_EQ(Admit(PodWith(kTwoCores)).affinity(), "{}");
  EXPECT_EQ(latch("affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: "
                  "[{matchFields: [{key: metadata.name, operator: In, values: [x86]}]}]}}}"),
            128);
  nodes_.BeginList();
  PutNode("x86", "{kubernetes.io/arch: amd64}");
  nodes_.EndList();
  EXPECT_EQ(latch(""), 128);
  context_.settings.min_page_bytes = 64 * kKiB;
  EXPECT_EQ(latch(""), 2048);
}

TEST_F(Admission, ACopyOfAnAdmittedPodIsLatchedAfreshWithoutAWarning) {
  const Admitted first = Admit(PodWith(kTwoCores, "affinity: {podAntiAffinity: {}}"));
  nodes_.Delete({.name = "x86"});
  PutNode("grace", "{kubernetes.io/arch: arm64, assay.node/memory.page-kib: '64'}");
  Value copy = first.object;
  copy.At("metadata") = Value::Map();
  const Admitted second = Admit(copy);
  EXPECT_EQ(second.latch(), 2 * kMiB);
  EXPECT_EQ(second.pod.spec.containers.at(0).env.size(), 3);
  EXPECT_EQ(second.affinity(), "{}");
  EXPECT_TRUE(second.pod.spec.affinity.pod_anti_affinity);
  EXPECT_EQ(second.pod.labels, first.pod.labels);
  EXPECT_THAT(second.response.warnings, IsEmpty());
}

TEST_F(Admission, ACopyThatNoLongerRequiresCoresLosesAllOfItsLatch) {
  Value copy = Admit(PodWith(kTwoCores)).object;
  Value container = copy["spec"]["containers"].items().at(0);
  container.At("resources") = Value::Map();
  copy.At("spec").At("containers") = Value::List({container});
  const Admitted admitted = Admit(copy);
  EXPECT_THAT(admitted.pod.spec.containers.at(0).env, IsEmpty());
  EXPECT_THAT(admitted.pod.labels, IsEmpty());
  EXPECT_THAT(admitted.pod.annotations, IsEmpty());
  EXPECT_EQ(admitted.affinity(), "{}");
  EXPECT_THAT(admitted.response.warnings, ElementsAre(HasSubstr("its latch are removed"), HasSubstr("the label")));
}

TEST_F(Admission, AClashingVariableOpensNoLatchAndGetsAMessage) {
  const std::string own = "env: [{name: ASSAY_RESERVED_CPUS, value: 0-63}, {name: B, value: $(ASSAY_RESERVED_CPUS)}], ";
  const Admitted forged = Admit(PodWith(own + kTwoCores));
  EXPECT_EQ(forged.latch(), 128 * kKiB);
  EXPECT_EQ(forged.pod.spec.containers.at(0).env.at(0).name, "B") << "before the latch, it cannot refer to it";
  EXPECT_THAT(forged.response.warnings, ElementsAre(HasSubstr("its values are replaced")));
  const Admitted plain = Admit(PodWith(own));
  EXPECT_THAT(plain.response.patch, IsEmpty());
  EXPECT_THAT(plain.response.warnings, ElementsAre(HasSubstr("reserves nothing")));

  const AdmissionResponse refused = Admit(PodWith("env: [{name: ASSAY_CLAIM_LATCH, value: ''}]")).response;
  const Value reply = Yaml(FormatAdmissionReview(refused))["response"];
  EXPECT_FALSE(reply["allowed"].is_true());
  EXPECT_THAT(reply["status"]["message"].text(), HasSubstr("sets ASSAY_CLAIM_LATCH"));
}

TEST_F(Admission, ACommandNeverExpandsToTheLatch) {
  const Admitted admitted = Admit(PodWith(std::string(kTwoCores) + R"x(, command: ['$(ASSAY_LATCH_BLOCK)'],
      args: ['-c=$(ASSAY_RESERVED_CPUS)', '$$(ASSAY_RESERVED_CPUS)', '$$$(ASSAY_RESERVED_CPUS)', '$ASSAY_RESERVED_CPUS $(A) $('])x"));
  const kube::Container& container = admitted.pod.spec.containers.at(0);
  EXPECT_THAT(container.command, ElementsAre("$$(ASSAY_LATCH_BLOCK)"));
  EXPECT_THAT(container.args, ElementsAre("-c=$$(ASSAY_RESERVED_CPUS)", "$$(ASSAY_RESERVED_CPUS)",
                                          "$$$$(ASSAY_RESERVED_CPUS)", "$ASSAY_RESERVED_CPUS $(A) $("));
  EXPECT_THAT(admitted.response.warnings, ElementsAre(HasSubstr("write $ASSAY_RESERVED_CPUS in a shell")));
}

TEST_F(Admission, TheRuntimeGoesOnRequiringThePodsOwnPlugins) {
  const auto plugins = [this](const std::string& annotation) {
    const kube::Pod pod = Admit(PodWith(kTwoCores, "", "annotations: {" + annotation + "}")).pod;
    return kube::ValueOf(pod.annotations, "required-plugins.noderesource.dev/container.app");
  };
  EXPECT_EQ(plugins("required-plugins.noderesource.dev: '[other]'"), R"(["other","assay"])");
  EXPECT_EQ(plugins("required-plugins.noderesource.dev/container.app: '- other'"), R"(["other","assay"])");
  EXPECT_EQ(plugins("required-plugins.noderesource.dev/pod: '[assay]'"), "");
  EXPECT_EQ(plugins("required-plugins.noderesource.dev/pod: '['"), "");
  const Admitted long_name = Admit(Yaml(
      fmt::format("{{metadata: {{}}, spec: {{containers: [{{name: {}, {}}}]}}}}", std::string(54, 'a'), kTwoCores)));
  EXPECT_THAT(long_name.pod.annotations, IsEmpty());
  EXPECT_GT(long_name.latch(), 0);
}

TEST_F(Admission, LabelsPodsWithClaimsOnlyWhereThoseCanHoldCores) {
  const Value pod = PodWith("", "resourceClaims: [{name: cores}]");
  EXPECT_THAT(Admit(pod).pod.labels, IsEmpty());
  context_.settings.cores_as_claims = true;
  EXPECT_EQ(Admit(pod).pod.labels, (StringMap{{"assay.node/latched", "claims"}}));
}

TEST_F(Admission, GatesOnlyPodsWhoseImagesAreUnknownOrNeedAnEvent) {
  context_.images = &images_;
  const auto gates = [this](const Value& pod) { return Admit(pod).pod.spec.scheduling_gates; };
  EXPECT_THAT(gates(PodWith("image: new", "schedulingGates: [{name: quota}]")),
              ElementsAre("quota", "assay.node/images"));
  EXPECT_THAT(gates(PodWith("image: new", "nodeName: x86, schedulingGates: [{name: assay.node/images}]")), IsEmpty());
  EXPECT_THAT(gates(PodWith("image: linux/arm64", "nodeSelector: {kubernetes.io/arch: amd64}")),
              ElementsAre("assay.node/images"));
  const Admitted known = Admit(PodWith("image: linux/arm64"));
  EXPECT_FALSE(known.response.gated);
  EXPECT_THAT(known.affinity(), HasSubstr(R"("values":["arm64"])"));
  EXPECT_THAT(Admit(PodWith("image: linux/amd64 linux/arm64")).response.patch, IsEmpty());

  PutNode("grace", "{kubernetes.io/arch: arm64}");
  EXPECT_EQ(Admit(PodWith(std::string("image: linux/amd64, ") + kTwoCores)).latch(), 128 * kKiB);
}

TEST_F(Admission, APodOfTheNetworkIsCheckedButNeverWaitsForTheGate) {
  context_.images = &images_;
  EXPECT_THAT(Admit(PodWith("image: linux/arm64"), "kube-system").response.patch, IsEmpty());
  images_.current->gate.system_pods = true;
  EXPECT_TRUE(Admit(PodWith("image: new"), "kube-system").response.gated);
  EXPECT_FALSE(Admit(PodWith("image: new", "hostNetwork: true"), "kube-system").response.gated);
  EXPECT_TRUE(Admit(PodWith("image: new", "hostNetwork: true")).response.gated);
  EXPECT_THAT(Admit(PodWith("image: linux/arm64", "hostNetwork: true"), "kube-system").affinity(), HasSubstr("arm64"));
}

TEST_F(Admission, AnyMixOfPartsIsLatchedExactlyWhereItRequiresCores) {
  const std::vector<std::string> variables = {
      "{name: A, value: a}",           "{name: A, valueFrom: {}}",  "{name: ASSAY_RESERVED_CPUS, value: '1'}",
      "{name: ASSAY_LATCH, value: x}", "{name: ASSAY_LATCH_BLOCK}", "{name: ASSAY_RESERVED_CPUS, valueFrom: {}}"};
  const std::string affinity =
      "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: "
      "[{}, {matchExpressions: [{key: pool, operator: Exists}]}]}}}";
  const std::vector<std::string> specs = {"", "runtimeClassName: kata", "nodeName: x86", "nodeSelector: {pool: usual}",
                                          affinity};
  const std::vector<std::string> builds = {"new", "linux/amd64", "linux/arm64", "linux/amd64 linux/arm64"};
  context_.images = &images_;
  std::mt19937 random(16);
  const auto pick = [&random](const std::vector<std::string>& from) { return from[random() % from.size()]; };
  for (int round = 0; round < 200; ++round) {
    if (round == 100) PutNode("arm", "{kubernetes.io/arch: arm64, assay.node/memory.page-kib: '16'}");
    std::vector<std::string> env(random() % 5);
    std::ranges::generate(env, [&] { return pick(variables); });
    const bool required = random() % 2 == 0;
    const std::string image = pick(builds);
    const Value pod = PodWith(
        fmt::format("image: {}, env: [{}], {}", image, Join(env, ", "), required ? kTwoCores : ""), pick(specs));
    const Admitted admitted = Admit(pod);
    EXPECT_EQ(admitted.latch() >= 128 * kKiB, required) << ToJson(pod);
    const auto own_variables = [](const Value& object) {
      std::vector<Value> items = object["spec"]["containers"].items().at(0)["env"].items();
      std::erase_if(items, [](const Value& variable) { return variable["name"].text() != "A"; });
      return ToJson(items);
    };
    EXPECT_EQ(own_variables(admitted.object), own_variables(pod));
  }
}

TEST_F(Admission, AMalformedOrOversizedReviewIsAnErrorAndNeverAPermission) {
  const auto error = [this](const std::string& body) { return ErrorOf(ReviewPod(body, context_)); };
  EXPECT_THAT(error(std::string(1000, '[')), HasSubstr("100 levels"));
  EXPECT_THAT(error("{}"), HasSubstr("request.uid"));
  EXPECT_THAT(error(R"({"request": {"uid": "u"}})"), HasSubstr("request.operation"));
  EXPECT_THAT(error(ReviewOf(Value(), "team")), HasSubstr("request.object.spec"));
  Value crowded;
  crowded.At("spec").At("containers") = std::vector<Value>(1001, Value::Map());
  EXPECT_THAT(error(ReviewOf(crowded, "team")), HasSubstr("the limit of 1000"));

  context_.images = &images_;
  const std::string intact = ReviewOf(PodWith(kTwoCores, "schedulingGates: [{name: quota}]"), "team");
  std::mt19937 random(8);
  int answered = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string body = intact;
    body.replace(random() % body.size(), random() % 12, random() % 2, "{}[]\",:x"[random() % 8]);
    const auto review = ReviewPod(body, context_);
    if (!review) continue;
    ++answered;
    const Value response = Must(ParseJson(FormatAdmissionReview(*review), "the reply"))["response"];
    EXPECT_TRUE(response["allowed"].is_true());
    EXPECT_EQ(response.Has("patch"), response.Has("patchType"));
  }
  EXPECT_GT(answered, 100);
}

TEST(WebhookFlags, FaultsNameTheFlagAndTheReleasedOnesChangeOnlyImages) {
  EXPECT_THAT(ErrorOf(ParseServerOptions({"--gate"})), HasSubstr("needs --latch"));
  for (const char* size : {"0", "2", "24", "128", "4k"}) {
    EXPECT_THAT(ErrorOf(ParseServerOptions({"--latch", "--min-page-kib", size})), HasSubstr("write 4, 16 or 64"));
  }
  EXPECT_THAT(ErrorOf(ParseServerOptions({"--scheduler-name=A b"})), HasSubstr("not a valid scheduler name"));
  const ServerOptions released = Must(ParseServerOptions({"--gate", "--image-config=a", "--lease-duration=1m"}));
  EXPECT_FALSE(released.mutations.latch || released.mutations.mark);
  EXPECT_EQ(released.lease_duration.count(), 60);
}

}  // namespace
}  // namespace assay::admission
