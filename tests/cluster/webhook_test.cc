// The default chart's webhook, called by the real API server.
#include <gmock/gmock.h>

#include <csignal>

#include "allocator/cores/latch.h"
#include "lib/base/json.h"
#include "tests/lab/running_webhook.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

const std::string kGateEntries = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/assay-gate";
constexpr std::string_view kRequiredCores = "resources: {limits: {cpu: 2, memory: 1Gi, assay.node/reserved-cores: 1}}";

class DefaultWebhook : public testing::Test {
 protected:
  struct Installation {
    ControlPlane cluster;
    std::optional<RunningWebhook> webhook;
  };

  void SetUp() override {
    REQUIRE_CLUSTER();
    if (installation) return;
    installation = std::make_unique<Installation>();
    Cluster().CreateNamespace("assay");
    Cluster().CreateNode("x86", {{"kubernetes.io/arch", "amd64"}});
    Upgrade();
    installation->webhook.emplace(Cluster());
    Cluster().AwaitPolicy("assay", "assay");
  }
  static void TearDownTestSuite() { installation.reset(); }

  static ControlPlane& Cluster() { return installation->cluster; }
  static RunningExtender& Replica() { return installation->webhook->process(); }
  static void Upgrade() {
    Cluster().Helm({"upgrade", "--install", "assay", SourcePath("daemonset/chart"), "--namespace=assay", "--values=-"},
                   R"(
crds: {install: false}
gate: {timeoutSeconds: 30}
admission: {exempt: [network, infra/cni]}
config: {pools: [{name: a, nodeSelector: {a: b}, config: {cores: {offerAs: claims}}}]})");
  }

  static Value AppPod(const std::string& name, std::string_view container, std::string_view spec = "",
                      std::string_view metadata = "") {
    return Yaml(
        fmt::format("{{apiVersion: v1, kind: Pod, metadata: {{name: {}, {}}}, "
                    "spec: {{containers: [{{name: app, image: none, {}}}], {}}}}}",
                    name, metadata, container, spec));
  }
  static std::string PodsIn(const std::string& space) { return "/api/v1/namespaces/" + space + "/pods"; }
  static size_t LatchOf(const Value& pod) { return LatchBytesIn(kube::ParsePod(pod).spec.containers.at(0)); }
  // "latched", "admitted", or the refusal.
  static std::string Verdict(const Value& pod, const std::string& space = "default") {
    const ApiReply reply = Cluster().Call({"POST", PodsIn(space) + "?dryRun=All", pod});
    if (!reply.ok()) return reply.body["message"].text();
    return LatchOf(reply.body) > 0 ? "latched" : "admitted";
  }
  // What kubectl prints beside the result.
  static std::string WarningsFor(const Value& pod) {
    const Tree cache;
    return Must(RunProcess(
                    {.arguments = {"kubectl", "--kubeconfig=" + Cluster().kubeconfig(), "--cache-dir=" + cache.root(),
                                   "create", "--dry-run=server", "--validate=false", "--filename=-"},
                     .input = ToJson(pod),
                     .deadline = std::chrono::minutes(2)}))
        .errors;
  }
  // `state` is YAML, with NOW for the present.
  static void ReportContainer(const std::string& path, const std::string& container, std::string state) {
    const std::string now = FormatTimestamp(WallClock::now());
    for (size_t at = 0; (at = state.find("NOW")) != std::string::npos;) state.replace(at, 3, now);
    Cluster().MergePatch(path + "/status",
                         Yaml(fmt::format("status: {{containerStatuses: [{{name: {}, {}}}]}}", container, state)));
  }

  static inline std::unique_ptr<Installation> installation;
};

TEST_F(DefaultWebhook, IsNotCalledForAPodThatAsksForNothing) {
  const double reviews = Replica().Metric("assay_gate_reviews_total");
  EXPECT_EQ(Verdict(AppPod("plain", "")), "admitted");
  EXPECT_EQ(Verdict(AppPod("rich", "env: [{name: A}], resources: {limits: {cpu: 1, example.com/gpu: 1}}",
                           "initContainers: [{name: init, image: none}]", "labels: {a: b}, annotations: {a: b}")),
            "admitted");
  EXPECT_THAT(Verdict(Yaml("{metadata: {name: empty}, spec: {}}")), testing::HasSubstr("spec.containers: Required"));
  EXPECT_EQ(Replica().Metric("assay_gate_reviews_total"), reviews);
  EXPECT_EQ(Verdict(AppPod("required", kRequiredCores)), "latched");
  EXPECT_GT(Replica().Metric("assay_gate_reviews_total"), reviews);
}

TEST_F(DefaultWebhook, ItsPodsPassRestrictedSecurityQuotasAndLimitRangesAndKeepTheirClass) {
  Cluster().CreateNamespace("strict");
  Cluster().MergePatch("/api/v1/namespaces/strict",
                       Yaml("metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}"));
  Cluster().Create("/api/v1/namespaces/strict/limitranges",
                   Yaml("{metadata: {name: l}, spec: {limits: [{type: Container, maxLimitRequestRatio: {cpu: 1}}]}}"));
  const std::string hard = "hard: {limits.cpu: 8, requests.assay.node/placement: 0}";
  Cluster().Create("/api/v1/namespaces/strict/resourcequotas", Yaml("{metadata: {name: q}, spec: {" + hard + "}}"));
  Cluster().MergePatch("/api/v1/namespaces/strict/resourcequotas/q/status",
                       Yaml("status: {" + hard + ", used: {limits.cpu: 0, requests.assay.node/placement: 0}}"));
  const std::string secure =
      "securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, "
      "seccompProfile: {type: RuntimeDefault}}, ";
  const std::string best_effort = "annotations: {reserved-cores.assay.node/app: '1'}";
  const Value latched = Cluster().Create(
      PodsIn("strict"),
      AppPod("latched", secure + "volumeMounts: [{name: own, mountPath: /run/assay}], " + std::string(kRequiredCores),
             "volumes: [{name: own, emptyDir: {}}]"));
  EXPECT_EQ(LatchOf(latched), 128 * kKiB);
  EXPECT_EQ(latched["status"]["qosClass"].text(), "Guaranteed");
  const Value marked = Cluster().Create(
      PodsIn("strict"), AppPod("marked", secure + "resources: {limits: {cpu: 2, memory: 1Gi}}", "", best_effort));
  EXPECT_EQ(marked["status"]["qosClass"].text(), "Guaranteed");

  Cluster().Create("/apis/node.k8s.io/v1/runtimeclasses", Yaml("{metadata: {name: kata}, handler: kata}"));
  const Value bare = Cluster().Create(PodsIn("default"), AppPod("bare", "", "runtimeClassName: kata"));
  EXPECT_EQ(bare["status"]["qosClass"].text(), "BestEffort");
  const Value pod_level = Cluster().Create(
      PodsIn("default"), AppPod("pod-level", "", "resources: {limits: {cpu: 2, memory: 1Gi}}", best_effort));
  EXPECT_EQ(pod_level["status"]["qosClass"].text(), "Guaranteed");
  for (const Value* pod : {&marked, &bare, &pod_level}) {
    EXPECT_EQ((*pod)["spec"]["containers"].items().at(0)["resources"]["limits"]["assay.node/placement"].text(), "0");
  }
}

TEST_F(DefaultWebhook, AcceptsCopiesOfAdmittedPodsAndWarnsOfForgeries) {
  const Value original = Cluster().Create(PodsIn("default"), AppPod("original", kRequiredCores));
  Cluster().Kubectl({"debug", "original", "--copy-to=debugged", "--image=none", "--container=shell",
                     "--profile=general", "--attach=false"});
  const Value debugged = Cluster().Get(PodsIn("default") + "/debugged");
  EXPECT_EQ(debugged["spec"]["containers"].items().at(0)["env"], original["spec"]["containers"].items().at(0)["env"]);
  EXPECT_EQ(debugged["metadata"]["labels"], original["metadata"]["labels"]);

  Value restored = original;
  restored.At("metadata") = Value::Map({{"name", "restored"},
                                        {"labels", original["metadata"]["labels"]},
                                        {"annotations", original["metadata"]["annotations"]}});
  EXPECT_EQ(WarningsFor(restored), "");
  EXPECT_EQ(Cluster().Create(PodsIn("default"), restored)["spec"], original["spec"]);

  const Value opened =
      AppPod("opened", "env: [{name: ASSAY_RESERVED_CPUS, value: 0-7}], " + std::string(kRequiredCores), "",
             "labels: {assay.node/latched: 'true'}");
  EXPECT_EQ(Verdict(opened), "latched");
  EXPECT_THAT(WarningsFor(opened), testing::HasSubstr("its values are replaced"));
  EXPECT_THAT(WarningsFor(AppPod("marked", "resources: {limits: {assay.node/placement: 1}}")),
              testing::HasSubstr("this pod needs none"));
  EXPECT_THAT(Verdict(AppPod("claim", "env: [{name: ASSAY_CLAIM_LATCH}]")), testing::HasSubstr("is assay's own"));
}

TEST_F(DefaultWebhook, RefusesAMalformedOrOversizedReviewAndGoesOnServing) {
  const auto status = [](std::string body) {
    return http::Client()
        .Send({.method = "POST",
               .url = fmt::format("https://127.0.0.1:{}/cores", Replica().port()),
               .body = std::move(body),
               .tls = {.authority = installation->webhook->authority()}})
        .value_or(http::Response())
        .status;
  };
  const double invalid = Replica().Metric("assay_gate_reviews_total", "invalid");
  EXPECT_EQ(status("{\"request\":"), 400);
  // It may close the connection before the client has sent it all.
  EXPECT_THAT(status(std::string(5 * kMiB, ' ')), testing::AnyOf(413, 0));
  EXPECT_TRUE(Eventually([&] { return Replica().Metric("assay_gate_reviews_total", "invalid") == invalid + 2; }));
  EXPECT_EQ(Verdict(AppPod("next", kRequiredCores)), "latched");
}

TEST_F(DefaultWebhook, SaysWhyAContainerStoppedAtTheLatchAndNothingOfACrash) {
  Cluster().CreateNode("served", {{"kubernetes.io/arch", "amd64"}});
  Value daemon = Cluster().Get("/apis/apps/v1/namespaces/assay/daemonsets/assay")["spec"]["template"];
  daemon.At("metadata").At("name") = "daemon";
  daemon.At("spec").At("nodeName") = "served";
  Cluster().Create(PodsIn("assay"), daemon);
  ReportContainer(PodsIn("assay") + "/daemon", "assayd", "state: {running: {startedAt: '2020-01-01T00:00:00Z'}}");
  const std::string claims = "/apis/resource.k8s.io/v1/namespaces/default/resourceclaims";
  for (const auto& [name, device] : StringMap{{"cores", "cores-numa-0"}, {"gpu", "gpu-0"}}) {
    Cluster().Create(claims, Yaml("{metadata: {name: " + name +
                                  "}, spec: {devices: {requests: [{name: r, exactly: {deviceClassName: any}}]}}}"));
    Cluster().MergePatch(
        fmt::format("{}/{}/status", claims, name),
        Yaml("status: {allocation: {devices: {results: [{request: r, driver: assay.node, pool: x86, device: " + device +
             "}]}}}"));
  }
  const auto fail = [](const std::string& name, std::string_view container, const std::string& spec) {
    Cluster().Create(PodsIn("default"), AppPod(name, container, spec));
    const std::string run = "{terminated: {exitCode: 255, startedAt: NOW, finishedAt: NOW}}";
    ReportContainer(PodsIn("default") + "/" + name, "app", "state: " + run);
    ReportContainer(PodsIn("default") + "/" + name, "app",
                    "state: {waiting: {reason: CrashLoopBackOff}}, lastState: " + run);
  };
  ASSERT_TRUE(Eventually([] { return Replica().Metric("assay_gate_leader") == 1; }));
  const std::string with_claim = "resources: {claims: [{name: c}]}";
  // One worker takes the pods in turn, so the first two are judged before the others.
  fail("crashed", kRequiredCores, "nodeName: served");
  fail("a-gpu", with_claim, "nodeName: x86, resourceClaims: [{name: c, resourceClaimName: gpu}]");
  fail("held", kRequiredCores, "nodeName: x86");
  fail("held-by-claim", with_claim, "nodeName: x86, resourceClaims: [{name: c, resourceClaimName: cores}]");
  Value events;
  std::vector<std::string> pods;
  ASSERT_TRUE(Eventually([&] {
    events = Cluster().Get("/api/v1/events?fieldSelector=reason=CoresLatched");
    pods.clear();
    for (const Value& event : events["items"].items()) pods.push_back(event["involvedObject"]["name"].text());
    return std::ranges::count(pods, "held-by-claim") > 0;
  }));
  EXPECT_THAT(pods, testing::UnorderedElementsAre("held", "held-by-claim"));
  EXPECT_THAT(events["items"].items().at(0)["message"].text(),
              testing::HasSubstr("not there to pin it on the node x86"));
}

TEST_F(DefaultWebhook, WhileItIsDownOnlyPodsThatRequireCoresAreRefusedAndNoneThatAClusterNeeds) {
  for (const char* space : {"network", "infra"}) Cluster().CreateNamespace(space);
  Cluster().Create("/api/v1/namespaces/infra/serviceaccounts", Yaml("metadata: {name: cni}"));
  const Value required = AppPod("required", kRequiredCores);
  const Value of_cni = AppPod("required", kRequiredCores, "serviceAccountName: cni");
  EXPECT_EQ(Verdict(required, "assay"), "latched");
  EXPECT_EQ(Verdict(of_cni, "infra"), "admitted") << "the daemon that would release it needs the network";

  Replica().Stop(SIGKILL);
  const auto refused = testing::HasSubstr(R"(failed calling webhook "cores.assay.node")");
  EXPECT_THAT(Verdict(required), refused);
  EXPECT_THAT(
      Verdict(AppPod("init", "", fmt::format("initContainers: [{{name: i, image: none, {}}}]", kRequiredCores))),
      refused);
  EXPECT_THAT(Verdict(required, "infra"), refused);
  EXPECT_EQ(Verdict(AppPod("plain", "")), "admitted");
  EXPECT_EQ(Verdict(AppPod("modest", "", "", "annotations: {reserved-cores.assay.node/app: '1'}")), "admitted");
  EXPECT_EQ(Verdict(AppPod("mirror", kRequiredCores, "nodeName: x86", "annotations: {kubernetes.io/config.mirror: a}")),
            "admitted");
  EXPECT_EQ(Verdict(required, "assay"), "admitted");
  EXPECT_EQ(Verdict(required, "network"), "admitted");
  EXPECT_EQ(Verdict(of_cni, "infra"), "admitted");
  EXPECT_THAT(RunAssay({"doctor", "--kubeconfig", Cluster().kubeconfig()}).output,
              testing::HasSubstr("webhook: pods that require cores are refused"));

  Replica().Start();
  installation->webhook->Route(Replica());
  EXPECT_EQ(Verdict(required), "latched");
  EXPECT_THAT(RunAssay({"doctor", "--kubeconfig", Cluster().kubeconfig()}).output,
              testing::HasSubstr("ok       webhook"));
}

// Without its entries, the webhook misses a pod just as it does one that gets its cores from a later webhook.
TEST_F(DefaultWebhook, ThePolicyRefusesAPodThatGotPastItUnlatched) {
  const Value entries = Cluster().Get(kGateEntries)["webhooks"];
  Cluster().MergePatch(kGateEntries, Yaml("webhooks: []"));
  EXPECT_TRUE(
      Eventually([] { return Verdict(AppPod("late", kRequiredCores)).find("has no latch") != std::string::npos; }));
  Cluster().MergePatch(kGateEntries, Value::Map({{"webhooks", entries}}));
  installation->webhook->Route(Replica());
}

TEST_F(DefaultWebhook, KeepsItsCertificatesThroughAnUpgradeOrApplyAndBlocksNothingAfterAnUninstall) {
  Replica().Stop(SIGTERM);
  installation->webhook.reset();
  const auto kept = [] {
    Value state = Cluster().Get("/api/v1/namespaces/assay/secrets/assay-gate")["data"];
    const Value configuration = Cluster().Get(kGateEntries);
    for (const Value& entry : configuration["webhooks"].items()) {
      state.At(entry["name"].text()) = entry["clientConfig"]["caBundle"];
    }
    return state.ToStringMap();
  };
  const StringMap before = kept();
  ASSERT_NE(before.at("cores.assay.node"), "");
  ASSERT_NE(before.at("tls.key"), "");
  Upgrade();
  EXPECT_EQ(kept(), before);
  const std::string manifests = SourcePath("daemonset/manifests/assay.yaml");
  Cluster().Kubectl({"apply", "--filename", manifests});
  Cluster().Kubectl({"apply", "--server-side", "--force-conflicts", "--filename", manifests});
  EXPECT_EQ(kept(), before);

  EXPECT_THAT(Verdict(AppPod("required", kRequiredCores)), testing::HasSubstr("failed calling webhook"));
  Cluster().Helm({"uninstall", "assay", "--namespace=assay"});
  EXPECT_TRUE(Eventually([] { return Verdict(AppPod("required", kRequiredCores)) == "admitted"; }));

  const std::string released = SourcePath("tests/released/4da9c69/");
  Cluster().Helm(
      {"install", "assay", released + "chart.tgz", "--namespace=assay", "--set=gate.enabled=true,crds.install=false"});
  const std::string secret = "/api/v1/namespaces/assay/secrets/assay-gate";
  const Value stored = Yaml(Must(ReadFile(released + "gate-secret.json", kMiB)))["data"];
  Cluster().MergePatch(secret, Value::Map({{"data", stored}}));
  Cluster().Helm({"upgrade", "assay", SourcePath("daemonset/chart"), "--namespace=assay", "--reuse-values"});
  EXPECT_EQ(Cluster().Get(secret)["data"], stored);
  installation->webhook.emplace(Cluster());
  EXPECT_EQ(Verdict(AppPod("required", kRequiredCores)), "latched");
  installation.reset();
}

}  // namespace
}  // namespace assay::test
