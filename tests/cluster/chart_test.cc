#include <gmock/gmock.h>

#include "lib/base/json.h"
#include "lib/base/version.h"
#include "tests/cluster/rendered_chart.h"
#include "tests/lab/control_plane.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const std::string kCrds = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/";
const std::string kRulesCrd = kCrds + "nodefeaturerules.nfd.k8s-sigs.io";
const std::string kFeaturesCrd = kCrds + "nodefeatures.nfd.k8s-sigs.io";

TEST_F(ChartTest, PlainManifestsAreCurrent) {
  ExpectGenerated("daemonset/manifests/assay.yaml", MustRun({SourcePath("tools/manifests"), "--print"}));
  ExpectGenerated("daemonset/manifests/device-classes.yaml",
                  MustRun({SourcePath("tools/manifests"), "--print-classes"}));
  ExpectGenerated("examples/device-classes.yaml", MustRun({SourcePath("tools/manifests"), "--print-all-classes"}));
}

TEST_F(ChartTest, ChartsCopyOfTheCrdsIsCurrent) {
  const ProcessResult diff = Must(RunProcess({{"diff", "-r", SourcePath("daemonset/crds"), Chart() + "/files/crds"}}));
  EXPECT_EQ(diff.exit_code, 0) << diff.output << diff.errors << "run ./dev generate";
}

TEST_F(ChartTest, HelmFindsNothingToWarnOf) {
  EXPECT_THAT(MustRun({"helm", "lint", "--strict", Chart()}), HasSubstr("0 chart(s) failed"));
  EXPECT_EQ(Template("").errors, "");
}

TEST_F(ChartTest, ImageIsThisVersionUnlessATagOrDigestIsGiven) {
  const auto image = [](const std::string& values) { return Rendered(values).Container()["image"].text(); };
  const std::string digest = "sha256:" + std::string(64, 'a');
  EXPECT_EQ(image(""), fmt::format("localhost/assay:{}", Version()));
  EXPECT_EQ(image("image: {repository: 'a.example:5000/b/c', tag: 20250102}"), "a.example:5000/b/c:20250102");
  EXPECT_EQ(image("image: {tag: ignored, digest: '" + digest + "'}"), "localhost/assay@" + digest);
}

TEST_F(ChartTest, SchemaNamesAMistakenValue) {
  const StringMap mistakes = {
      {"tolerateAll: true", "tolerateAll"},
      {"image: {repository: 'a.example/b:1'}", "repository"},
      {"maxUnavailable: 0", "maxUnavailable"},
      {"config: {rescanIntervall: 1m}", "rescanIntervall"},
      {"config: {rescanInterval: 60}", "rescanInterval"},
      {"config: {pools: [{name: a, nodeSelector: {a: b}, config: {nfd: {rulez: 1}}}]}", "rulez"},
      {"config: {nfd: {master: {extraLabelNs: [\"a'] || true\"]}}}", "extraLabelNs"}};
  for (const auto& [values, name] : mistakes) {
    const ProcessResult result = Template(values);
    EXPECT_EQ(result.exit_code, 1) << values;
    EXPECT_THAT(result.errors, HasSubstr(name));
  }
}

TEST_F(ChartTest, ConfigurationArrivesAsWrittenAndRestartsNoPod) {
  const std::string values = R"(
config:
  rescanInterval: "0"
  labels: {exclude: ["*.model", "{{ .Release.Name }}", "a: b\n---\n#c"]}
  pools: [{name: edge, nodeSelector: {edge: "true"}, config: {slices: {publish: false}}}]
nfdWorkerConfig:
  sources: {pci: {deviceClassWhitelist: ["0200", "03"]}, custom: [{name: a, labelsTemplate: "{{ .x }}=1\n"}]})";
  const Rendered configured(values);
  const Value files = configured.Object("ConfigMap")["data"];
  EXPECT_EQ(Yaml(files["config.yaml"].text()), Yaml(values)["config"]);
  EXPECT_EQ(Yaml(files["nfd-worker.conf"].text()), Yaml(values)["nfdWorkerConfig"]);
  EXPECT_EQ(configured.Object("DaemonSet"), Rendered("").Object("DaemonSet"));

  const std::string text = "# As it was.\r\ncore:\r\n  labelSources: [pci]\r\n";
  const Rendered verbatim(ToJson(Value::Map({{"nfdWorkerConfig", text}})));
  EXPECT_EQ(verbatim.Object("ConfigMap")["data"]["nfd-worker.conf"].text(), text);
}

TEST_F(ChartTest, DaemonIsPrivilegedByDefault) {
  const Value security = Rendered("").Container()["securityContext"];
  EXPECT_TRUE(security["privileged"].is_true());
  // The API server refuses the two together.
  EXPECT_FALSE(security.Has("allowPrivilegeEscalation"));
}

TEST_F(ChartTest, PrivilegedInTheSecurityContextCountsAsTheTopLevelValue) {
  Value refused = Rendered("privileged: false").Container();
  refused.At("securityContext").At("privileged") = false;
  EXPECT_EQ(Rendered("securityContext: {privileged: false}").Container(), refused);
  // As values that the first release took, with its default.
  EXPECT_EQ(
      Rendered("{privileged: false, securityContext: {privileged: true, allowPrivilegeEscalation: true}}").Container(),
      Rendered("").Container());
  EXPECT_THAT(Template("{privileged: false, securityContext: {privileged: true}}").errors,
              HasSubstr("set only privileged"));
  EXPECT_THAT(Template("securityContext: {privileged: 'false'}").errors, HasSubstr("privileged"));

  const Rendered both("{securityContext: {privileged: true}, gate: {securityContext: {privileged: true}}}");
  const Value gate = both.Object("Deployment", "assay-gate")["spec"]["template"]["spec"]["containers"].items().at(0);
  for (const Value& container : {both.Container(), gate}) {
    EXPECT_TRUE(container["securityContext"]["privileged"].is_true());
    EXPECT_FALSE(container["securityContext"].Has("allowPrivilegeEscalation"));
  }
}

TEST_F(ChartTest, DaemonTakesThePodsProfilesAndStaysRoot) {
  const std::string pod = R"(
privileged: false
podSecurityContext:
  {runAsUser: 7, runAsGroup: 7, seLinuxOptions: {type: own_t}, seccompProfile: {type: Localhost, localhostProfile: a}}
)";
  EXPECT_EQ(Rendered(pod).Container()["securityContext"],
            Yaml("{allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, readOnlyRootFilesystem: true, "
                 "runAsUser: 0, runAsGroup: 0, seLinuxOptions: {type: own_t}}"));
  EXPECT_EQ(
      Rendered("podSecurityContext: {seLinuxOptions: {level: s0}}").Container()["securityContext"]["seLinuxOptions"],
      Yaml("{type: spc_t, level: s0}"));
  EXPECT_EQ(
      Rendered(pod + "securityContext: {seLinuxOptions: {type: a_t}}").Container()["securityContext"]["seLinuxOptions"],
      Yaml("type: a_t"));
}

TEST_F(ChartTest, UnprivilegedDaemonHasNoCapabilityAndMountsOnlyItsStateSocketsAndCdiFilesWritable) {
  const Value container = Rendered("privileged: false").Container();
  EXPECT_EQ(container["securityContext"]["capabilities"], Yaml("drop: [ALL]"));
  EXPECT_FALSE(container["securityContext"].Has("privileged"));
  std::vector<std::string> writable;
  for (const Value& mount : container["volumeMounts"].items()) {
    if (!mount["readOnly"].is_true()) writable.push_back(mount["mountPath"].text());
  }
  EXPECT_THAT(writable, testing::UnorderedElementsAre("/host/var/lib/assay", "/host/run/cdi", "/host/var/run/cdi",
                                                      "/host/var/lib/kubelet/plugins/assay.node",
                                                      "/host/var/lib/kubelet/plugins_registry"));
}

TEST_F(ChartTest, ClusterTooOldForThePolicyIsToldTheWayOut) {
  EXPECT_THAT(Template("", "1.29.5-eks-1").errors,
              AllOf(HasSubstr("1.30"), HasSubstr("admissionPolicy.enabled=false")));
  EXPECT_EQ(Template("admissionPolicy: {enabled: false}", "1.29.5-eks-1").exit_code, 0);
}

TEST_F(ChartTest, WebhookRunsWhereverCoresOrTheExtenderAreOnAndFailsClosedOnlyForCores) {
  const auto entries = [](const std::string& values, const std::string& kubernetes = "1.34.0") {
    const Rendered chart(values, kubernetes);
    std::string names;
    const Value configuration = chart.Object("MutatingWebhookConfiguration", "assay-gate");
    for (const Value& entry : configuration["webhooks"].items()) {
      names += fmt::format("{}:{} ", Split(entry["name"].text(), '.').front(), entry["failurePolicy"].text());
    }
    EXPECT_EQ(chart.Object("Deployment", "assay-gate").is_null(), names.empty()) << values;
    return names;
  };
  const std::string off = "cores: {enabled: false}";
  const auto pool = [](const std::string& config) {
    return "pools: [{name: a, nodeSelector: {a: b}, config: {" + config + "}}]";
  };
  EXPECT_EQ(entries("config: {" + pool(off) + "}"), "cores:Fail gate:Ignore ");
  EXPECT_EQ(entries("config: {" + off + ", " + pool("cores: {enabled: true}") + "}"), "cores:Fail gate:Ignore ");
  EXPECT_EQ(entries("config: {" + off + ", " + pool("cores: {keepShared: 2}") + "}"), "");
  EXPECT_EQ(entries("config: {instance: second}"), "");
  EXPECT_EQ(entries("admission: {enabled: false}"), "");
  EXPECT_EQ(entries("{extender: {enabled: true}, config: {" + off + "}}"), "gate:Ignore ");
  EXPECT_EQ(entries("gate: {enabled: true, failurePolicy: Fail}"), "cores:Fail gate:Ignore images:Fail ");
  EXPECT_EQ(entries("{extender: {enabled: true}, admission: {enabled: false}}"), "gate:Ignore ") << "images";
  EXPECT_EQ(entries("scheduler: {enabled: true, allPods: true}"), "cores:Fail gate:Ignore scheduler:Fail ");
  // Such a server may drop the match conditions.
  EXPECT_EQ(entries("admissionPolicy: {enabled: false}", "1.27.0"), "");
  EXPECT_EQ(entries("{admissionPolicy: {enabled: false}, gate: {enabled: true}}", "1.27.0"), "gate:Ignore ");
}

TEST_F(ChartTest, DefaultWebhookHoldsUpNoDrainAndMayChangeNoPod) {
  const Rendered chart("");
  EXPECT_TRUE(chart.Object("PodDisruptionBudget", "assay-gate").is_null());
  EXPECT_THAT(ToJson(chart.Object("Deployment", "assay-gate")),
              AllOf(HasSubstr("--latch"), testing::Not(HasSubstr("emptyDir"))));
  EXPECT_EQ(chart.Object("ClusterRole", "assay-gate")["rules"].items().at(0),
            Yaml("{apiGroups: [''], resources: [nodes, pods], verbs: [list, watch]}"));
}

TEST_F(ChartTest, GkeAloneGetsAQuotaForThePriorityClass) {
  const Rendered gke("", "v1.33.1-gke.100");
  EXPECT_FALSE(gke.Object("ResourceQuota").is_null());
  EXPECT_THAT(ToJson(gke.Object("ResourceQuota", "assay-gate")), HasSubstr("system-cluster-critical"));
  EXPECT_TRUE(Rendered("", "v1.33.1").Object("ResourceQuota").is_null());
  // As Argo CD calls Helm.
  EXPECT_THAT(
      MustRun({"helm", "template", "assay", Chart(), "--kube-version=1.33", "--api-versions=networking.gke.io/v1"}),
      HasSubstr("kind: ResourceQuota"));
}

TEST_F(ChartTest, MonitoringObjectsCarryTheShippedFilesAndFindTheDaemon) {
  const Rendered chart(R"(
monitoring:
  podMonitor: {enabled: true, labels: {release: a}}
  alerts: {enabled: true, disabled: [AssayComponentAbsent]}
  dashboard: {enabled: true})");
  const auto file = [](const std::string& name) { return Yaml(Must(ReadFile(Chart() + "/files/" + name, kMiB))); };
  EXPECT_TRUE(Includes(chart.Object("PrometheusRule")["spec"], file("alerts.yaml")));
  EXPECT_EQ(Yaml(chart.Object("ConfigMap", "assay-dashboard")["data"]["assay.json"].text()), file("dashboard.json"));
  const Value monitor = chart.Object("PodMonitor");
  EXPECT_EQ(monitor["metadata"]["labels"]["release"].text(), "a");
  EXPECT_EQ(monitor["spec"]["selector"], chart.Object("DaemonSet")["spec"]["selector"]);
  EXPECT_EQ(monitor["spec"]["podMetricsEndpoints"].items().at(0)["port"],
            chart.Container()["ports"].items().at(0)["name"]);
}

TEST_F(ChartTest, ReleaseCoversEveryLinuxNodeAndLeavesItsCrdsBehind) {
  ControlPlane cluster;
  cluster.StartControllers();
  cluster.StartScheduler();
  cluster.CreateNode("windows", {{"kubernetes.io/os", "windows"}});
  cluster.CreateNode("tainted");
  cluster.MergePatch("/api/v1/nodes/tainted", Yaml(R"(
spec: {taints: [{key: feature.node.kubernetes.io/a, effect: NoExecute}, {key: assay.node/not-ready, effect: NoSchedule}]})"));
  cluster.Helm({"install", "assay", Chart(), "--namespace=assay", "--create-namespace"});
  std::vector<std::string> nodes;
  Eventually([&] {
    const Value pods = cluster.Get("/api/v1/namespaces/assay/pods?labelSelector=app.kubernetes.io/component=daemon");
    nodes.clear();
    for (const Value& pod : pods["items"].items()) nodes.push_back(pod["spec"]["nodeName"].text());
    return nodes == std::vector<std::string>{"tainted"};
  });
  EXPECT_THAT(nodes, ElementsAre("tainted"));

  for (const std::string name : {"assay-own-node", "assay-own-inventory", "assay-own-slices"}) {
    Value status;
    ASSERT_TRUE(Eventually([&] {
      status = cluster.Get("/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies/" + name)["status"];
      return status.Has("typeChecking");
    }));
    EXPECT_EQ(ToJson(status["typeChecking"]), "{}");
  }

  const Value uid = cluster.Get(kRulesCrd)["metadata"]["uid"];
  cluster.Helm({"upgrade", "assay", Chart(), "--namespace=assay", "--set=privileged=false"});
  cluster.Helm({"uninstall", "assay", "--namespace=assay"});
  EXPECT_FALSE(cluster.Find("/apis/apps/v1/namespaces/assay/daemonsets/assay"));
  cluster.Helm({"install", "assay", Chart(), "--namespace=assay"});
  cluster.Helm({"install", "second", Chart(), "--namespace=assay", "--set=config.instance=second"});
  EXPECT_EQ(cluster.Get(kRulesCrd)["metadata"]["uid"], uid);
}

TEST_F(ChartTest, CrdOfNodeFeatureDiscoveryIsLeftAsItIs) {
  const ControlPlane cluster;
  const Value theirs = cluster.Create(kCrds, Yaml(R"(
metadata: {name: nodefeaturerules.nfd.k8s-sigs.io}
spec:
  group: nfd.k8s-sigs.io
  scope: Cluster
  names: {kind: NodeFeatureRule, plural: nodefeaturerules}
  versions:
  - {name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, description: Theirs}}})"));
  cluster.Helm({"install", "assay", Chart()});
  cluster.Helm({"uninstall", "assay"});
  const Value after = cluster.Get(kRulesCrd);
  EXPECT_EQ(after["spec"], theirs["spec"]);
  EXPECT_EQ(after["metadata"]["annotations"], theirs["metadata"]["annotations"]);
  EXPECT_TRUE(cluster.Find(kFeaturesCrd));
}

}  // namespace
}  // namespace assay::test
