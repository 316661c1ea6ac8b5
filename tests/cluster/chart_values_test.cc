// The values that platform teams expect of any chart.
#include <gmock/gmock.h>

#include "lib/base/json.h"
#include "tests/cluster/rendered_chart.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// Renders every template that has an object.
Value ValuesWithEverything(const std::string& extender_home = "extender") {
  Value values = Yaml(R"(
config: {devices: {share: {gpu: 2}}}
immediateAllocation: {enabled: true}
gate: {enabled: true, certManager: {enabled: true}}
images: {pullSecrets: {enabled: true}, nodes: {registries: [example.com]}}
networkPolicy: {enabled: true}
openshift: {enabled: true}
monitoring: {podMonitor: {enabled: true}, alerts: {enabled: true}, dashboard: {enabled: true}})");
  values.At(extender_home).At("enabled") = true;
  return values;
}

std::vector<Value> WorkloadsOf(const Rendered& chart) {
  std::vector<Value> workloads = chart.All("Deployment");
  workloads.push_back(chart.All("DaemonSet").at(0));
  return workloads;
}

TEST_F(ChartTest, TheDaemonKeepsIdleGpusOpenOnlyWherePodsCanClaimThem) {
  const auto watches = [](const std::string& classes) {
    const Value arguments = Rendered("deviceClasses: " + classes).Container()["args"];
    return testing::Value(arguments.ToStrings(), Contains("--watch-idle-gpus"));
  };
  EXPECT_FALSE(watches("{}"));
  EXPECT_FALSE(watches("{kinds: [rdma], extendedResources: {amd.com/gpu: gpu, example.com/gpu: gpu.intel}}"));
  EXPECT_TRUE(watches("{kinds: [gpu]}"));
  EXPECT_TRUE(watches("{extendedResources: {nvidia.com/gpu: gpu}}"));
}

TEST_F(ChartTest, CommonLabelsAndAnnotationsReachEveryObjectAsTextAndChangeNoSelector) {
  for (const char* home : {"extender", "scheduler"}) {
    Value values = ValuesWithEverything(home);
    const std::vector<Value> plain = WorkloadsOf(Rendered(ToJson(values)));
    const Value metadata = Yaml(R"({labels: {team: "0200", empty: ""}, annotations: {note: "a: {{ b }}\n---\n#c"}})");
    values.At("commonLabels") = metadata["labels"];
    values.At("commonLabels").At("app.kubernetes.io/name") = "theirs";
    values.At("commonAnnotations") = metadata["annotations"];
    values.At("podLabels").At("app.kubernetes.io/component") = "theirs";
    values.At("nameOverride") = "probe";
    values.At("namespaceOverride") = "123";
    const Rendered chart(ToJson(values), "v1.34.1-gke.1");
    for (const Value& object : chart.objects()) {
      SCOPED_TRACE(object["kind"].text() + " " + object["metadata"]["name"].text());
      EXPECT_TRUE(Includes(object["metadata"], metadata));
      EXPECT_EQ(object["metadata"]["labels"]["app.kubernetes.io/name"].text(), "assay");
      EXPECT_THAT(object["metadata"]["namespace"], testing::AnyOf(Value(), Value("123"), Value("kube-system")));
      EXPECT_THAT(ToJson(object),
                  Not(testing::ContainsRegex(R"(amespace(":"|=)assay|serviceaccount:assay|assay\.svc)")));
    }
    const std::vector<Value> workloads = WorkloadsOf(chart);
    ASSERT_EQ(workloads.size(), plain.size());
    for (size_t i = 0; i < workloads.size(); ++i) {
      const Value& spec = workloads[i]["spec"];
      EXPECT_THAT(workloads[i]["metadata"]["name"].text(), testing::StartsWith("assay-probe"));
      EXPECT_EQ(spec["selector"], plain[i]["spec"]["selector"]);
      EXPECT_TRUE(Includes(spec["template"]["metadata"]["labels"], spec["selector"]["matchLabels"]));
      EXPECT_TRUE(Includes(spec["template"]["metadata"]["labels"], metadata["labels"]));
    }
  }
}

TEST_F(ChartTest, EachComponentTakesTheSamePodValuesForItselfAlone) {
  const StringMap sections = {
      {"assay", ""}, {"assay-gate", "gate"}, {"assay-extender", "extender"}, {"assay-claims", "immediateAllocation"}};
  Value values = ValuesWithEverything();
  for (const auto& [name, section] : sections) {
    const Value own = Yaml(fmt::format(R"(
serviceAccount: {{name: for-{0}, annotations: {{role: {0}}}}}
podLabels: {{own: {0}}}
podAnnotations: {{own: {0}}}
podSecurityContext: {{fsGroup: 1000000}}
securityContext: {{runAsUser: 2000000}}
extraArgs: ["--own={0}: #"]
extraEnv: [{{name: OWN, value: {0}}}]
extraVolumes: [{{name: own, configMap: {{name: {0}}}}}]
extraVolumeMounts: [{{name: own, mountPath: /{0}}}]
priorityClassName: {0})",
                                       name));
    for (const auto& [key, value] : own.members()) (section.empty() ? values : values.At(section)).At(key) = value;
  }
  values.At("gate").At("serviceAccount").At("create") = false;
  const Rendered chart(ToJson(values));
  for (const auto& [name, section] : sections) {
    SCOPED_TRACE(name);
    const Value pod = chart.Object(section.empty() ? "DaemonSet" : "Deployment", name)["spec"]["template"];
    const Value container = pod["spec"]["containers"].items().at(0);
    EXPECT_TRUE(Includes(pod, Yaml(fmt::format(R"(
metadata: {{labels: {{own: {0}}}, annotations: {{own: {0}}}}}
spec: {{serviceAccountName: for-{0}, priorityClassName: {0}, securityContext: {{fsGroup: 1000000}}}})",
                                               name))));
    EXPECT_EQ(container["securityContext"]["runAsUser"].integer(), 2000000);
    EXPECT_TRUE(container["securityContext"]["readOnlyRootFilesystem"].is_true());
    EXPECT_EQ(container["args"].items().back().text(), "--own=" + name + ": #");
    EXPECT_EQ(container["env"].items().back()["value"].text(), name);
    EXPECT_EQ(container["volumeMounts"].items().back()["mountPath"].text(), "/" + name);
    EXPECT_EQ(pod["spec"]["volumes"].items().back()["configMap"]["name"].text(), name);
    EXPECT_EQ(chart.Object("ServiceAccount", "for-" + name)["metadata"]["annotations"]["role"].text(),
              section == "gate" ? "" : name);
    EXPECT_EQ(chart.Object("ClusterRoleBinding", name)["subjects"].items().at(0)["name"].text(), "for-" + name);
    EXPECT_THAT(ToJson(chart.Object("ValidatingAdmissionPolicy", section.empty() ? "assay-own-node" : name)),
                HasSubstr("'system:serviceaccount:assay:for-" + name + "'"));
  }
}

TEST_F(ChartTest, MistakesInTheUsualValuesAreNamed) {
  const StringMap mistakes = {
      {"gate: {podLabel: {a: b}}", "podLabel"},
      {"commonLabels: {team: 'a b'}", "team"},
      {"serviceAccount: {name: \"a' || true\"}", "name"},
      {"serviceAccount: {name: assay-gate}", "would both use"},
      {"monitoring: {alerts: {enabled: true, disabled: [AssayAbsnt]}}", "there is no alert \"AssayAbsnt\""},
      {"{labelsOnly: true, extender: {enabled: true}}", "turn off extender.enabled"},
      {"{labelsOnly: true, config: {nfd: {featuresDir: /}}}", "sockets under /run"},
      {"{labelsOnly: true, config: {nfd: {rulesDir: /etc/../var/run/containerd/}}}", "sockets under /var/run"},
      {"{labelsOnly: true, config: {pools: [{name: a, nodeSelector: {}, config: {kubeletDir: /data/k, nfd: "
       "{featuresDir: /data}}}]}}",
       "sockets under /data/k"},
      {"config: {labelsOnly: true}", "at the top"}};
  for (const auto& [values, name] : mistakes) EXPECT_THAT(Template(values).errors, HasSubstr(name)) << values;
}

TEST_F(ChartTest, NetworkPoliciesOpenEveryPortThatAPodServesAndNoOther) {
  Value values = ValuesWithEverything();
  const Value peers = Yaml("[{namespaceSelector: {matchLabels: {name: monitoring}}}]");
  values.At("networkPolicy").At("metricsFrom") = peers;
  const Rendered chart(ToJson(values));
  for (const Value& workload : WorkloadsOf(chart)) {
    const std::string name = workload["metadata"]["name"].text();
    const Value policy = chart.Object("NetworkPolicy", name)["spec"];
    EXPECT_EQ(policy["podSelector"], workload["spec"]["selector"]) << name;
    StringSet served;
    for (const Value& port : workload["spec"]["template"]["spec"]["containers"].items().at(0)["ports"].items()) {
      served.insert(port["containerPort"].text());
    }
    if (name == "assay-extender")
      served.insert(chart.Object("Service", name)["spec"]["ports"].items().at(0)["targetPort"].text());
    StringSet opened;
    for (const Value& rule : policy["ingress"].items()) opened.insert(rule["ports"].items().at(0)["port"].text());
    EXPECT_EQ(opened, served) << name;
    EXPECT_EQ(policy["ingress"].items().at(0)["from"], peers) << name;
    EXPECT_EQ(ToJson(policy["egress"]), "[{}]") << "the API server may be anywhere";
  }
  EXPECT_FALSE(chart.Object("NetworkPolicy", "assay-gate")["spec"]["ingress"].items().at(1).Has("from"));
  EXPECT_EQ(chart.Object("NetworkPolicy")["spec"]["ingress"].items().at(1)["from"].items().at(0)["podSelector"],
            chart.Object("Deployment", "assay-gate")["spec"]["selector"]);
}

TEST_F(ChartTest, OnOpenShiftTheDaemonMayUseAConstraintThatFitsItAndOtherPodsNameNoUser) {
  Value values = ValuesWithEverything("scheduler");
  values.At("extraVolumes") = Yaml("[{name: a, emptyDir: {}}]");
  const Rendered chart(ToJson(values));
  const Value constraint = chart.Object("SecurityContextConstraints");
  EXPECT_TRUE(Includes(constraint, Yaml("{allowPrivilegedContainer: true, allowHostDirVolumePlugin: true, "
                                        "allowHostNetwork: false, allowHostPID: false, runAsUser: {type: RunAsAny}}")));
  EXPECT_THAT(constraint["volumes"].ToStrings(), testing::IsSupersetOf({"hostPath", "projected", "emptyDir"}));
  EXPECT_TRUE(Includes(chart.Object("Role", "assay-scc"), Yaml("rules: [{resourceNames: [assay], verbs: [use]}]")));
  EXPECT_EQ(chart.Object("RoleBinding", "assay-scc")["subjects"], chart.Object("ClusterRoleBinding")["subjects"]);
  EXPECT_THAT(ToJson(chart.All("Deployment")), AllOf(Not(HasSubstr("runAsUser")), HasSubstr("--any-user")));

  EXPECT_TRUE(Includes(Rendered("{labelsOnly: true, openshift: {enabled: true}}").Object("SecurityContextConstraints"),
                       Yaml("{allowPrivilegedContainer: false, allowPrivilegeEscalation: false, "
                            "requiredDropCapabilities: [ALL], runAsUser: {type: MustRunAsNonRoot}}")));
  EXPECT_THAT(MustRun({"helm", "template", "assay", Chart(), "--api-versions=security.openshift.io/v1"}),
              HasSubstr("kind: SecurityContextConstraints"));
  EXPECT_THAT(Rendered("").All("SecurityContextConstraints"), IsEmpty());
}

TEST_F(ChartTest, MonitoringTakesRelabelingsAFolderAndAlertsToLeaveOut) {
  const Rendered chart(R"(
monitoring:
  podMonitor:
    {enabled: true, namespace: metrics, relabelings: [{targetLabel: a, replacement: "$1"}],
     metricRelabelings: [{action: drop}, {targetLabel: b}]}
  alerts: {enabled: true, disabled: [AssayGpuCountFell], ruleLabels: {team: platform}}
  dashboard: {enabled: true, folder: "Nodes: hardware"})");
  ASSERT_EQ(chart.All("PodMonitor").size(), WorkloadsOf(chart).size());
  for (const Value& monitor : chart.All("PodMonitor")) {
    EXPECT_TRUE(
        Includes(monitor, Yaml("{metadata: {namespace: metrics}, spec: {namespaceSelector: {matchNames: [assay]}}}")));
    const Value endpoint = monitor["spec"]["podMetricsEndpoints"].items().at(0);
    EXPECT_EQ(endpoint["relabelings"].items().front()["targetLabel"].text(), "assay_component");
    EXPECT_TRUE(Includes(endpoint["relabelings"].items().back(), Yaml("{action: replace, replacement: $1}")));
    EXPECT_EQ(endpoint["metricRelabelings"], Yaml("[{action: drop}, {action: replace, targetLabel: b}]"));
  }
  StringSet alerts;
  const Value group = chart.Object("PrometheusRule")["spec"]["groups"].items().at(0);
  for (const Value& rule : group["rules"].items()) {
    alerts.insert(rule["alert"].text());
    EXPECT_THAT(rule["labels"].ToStringMap(),
                AllOf(Contains(testing::Pair("team", "platform")), Contains(testing::Key("severity"))));
  }
  EXPECT_THAT(alerts, AllOf(Contains("AssayDaemonDown"), Not(Contains("AssayGpuCountFell"))));
  EXPECT_EQ(chart.Object("ConfigMap", "assay-dashboard")["metadata"]["annotations"]["grafana_folder"].text(),
            "Nodes: hardware");
}

TEST_F(ChartTest, AnyReleaseNameGivesValidServicesThatCallersAndCertificatesName) {
  const std::string values =
      "{extender: {enabled: true}, gate: {certManager: {enabled: true}}, crds: {install: false}}";
  const StringSet releases = {"01-assay", "assay.v1", "assay-v1", "1." + std::string(51, 'a')};
  StringSet names;
  for (const std::string& release : releases) {
    SCOPED_TRACE(release);
    const Rendered chart(values, "1.34.0", release);
    StringMap by_component;
    for (Value service : chart.All("Service")) {
      const std::string name = service["metadata"]["name"].text();
      by_component[service["metadata"]["labels"]["app.kubernetes.io/component"].text()] = name;
      EXPECT_TRUE(names.insert(name).second) << name;
      service.At("metadata").At("namespace") = "default";
      const ApiReply reply =
          ControlPlane::Shared().Call({"POST", "/api/v1/namespaces/default/services?dryRun=All", service});
      EXPECT_TRUE(reply.ok()) << ToJson(reply.body);
    }
    const Value configuration = chart.All("MutatingWebhookConfiguration").at(0);
    for (const Value& entry : configuration["webhooks"].items()) {
      EXPECT_EQ(entry["clientConfig"]["service"]["name"].text(), by_component.at("gate"));
    }
    EXPECT_THAT(ToJson(chart.All("Certificate")), HasSubstr("[\"" + by_component.at("gate") + ".assay.svc\"]"));
    const std::string extender = by_component.at("extender") + ".assay.svc";
    EXPECT_THAT(chart.text(), AllOf(HasSubstr("--tls-name=" + extender), HasSubstr("https://" + extender + "/v1")));
  }
  EXPECT_THAT(names, Contains("assay-v1-gate"));
}

// Without the ConfigMaps, which hold the settings as they were written.
std::vector<Value> ObjectsThatFollowFrom(const std::string& values) {
  std::vector<Value> objects = Rendered(values).objects();
  std::erase_if(objects, [](const Value& object) { return object["kind"].text() == "ConfigMap"; });
  return objects;
}

TEST_F(ChartTest, ABooleanInQuotesMeansWhatItDoesToTheDaemon) {
  const auto objects = [](std::string_view off, std::string_view on) {
    return ObjectsThatFollowFrom(fmt::format(R"(
config:
  cores: {{enabled: {0}, offerAs: claims}}
  nfd: {{resourceTopology: {0}}}
  pools: [{{name: a, nodeSelector: {{}}, config: {{cores: {{enabled: {1}, offerAs: resource}}}}}}])",
                                             off, on));
  };
  const std::vector<Value> plain = objects("false", "true");
  EXPECT_THAT(ToJson(plain), AllOf(HasSubstr("--latch"), Not(HasSubstr("--cores-as-claims"))));
  EXPECT_TRUE(Includes(objects("'false'", "'true'"), plain));
  EXPECT_TRUE(Includes(objects("'Off'", "'YES'"), plain));
}

TEST_F(ChartTest, ANullCountsAsNotSet) {
  const std::string images = "gate: {enabled: true}\nimages: {nodes: {registries: [example.com]}}\n";
  const std::vector<Value> plain = ObjectsThatFollowFrom(images + "monitoring: {alerts: {enabled: true}}");
  const std::string others = R"(
gate: {enabled: true, certManager: null}
images:
  {lookup: null, pullSecrets: null, credentialSecrets: null, fileSecrets: null,
   nodes: {registries: [example.com], tlsSecrets: null}}
monitoring: {alerts: {enabled: true}, podMonitor: null}
)";
  for (const char* settings :
       {"nfd: null, devices: null, cores: null, runtimes: null, kubeletDir: null, startupTaint: null",
        "nfd: {master: null, resourceTopology: null}, devices: {share: null, declared: null}, cores: {enabled: null}",
        "nfd: {master: {extraLabelNs: null, restrictions: {nodeFeatureNamespaceSelector: null}}}"}) {
    const std::string config = fmt::format(
        "config: {{{0}, pools: [{{name: a, nodeSelector: {{}}, config: null}}, "
        "{{name: b, nodeSelector: {{}}, config: {{{0}}}}}]}}",
        settings);
    EXPECT_TRUE(Includes(ObjectsThatFollowFrom(others + config), plain)) << settings;
  }
  EXPECT_THAT(Template("scheduler: {enabled: true, image: null}").errors,
              AllOf(HasSubstr("schema"), HasSubstr("image")));
}

TEST_F(ChartTest, ItWorksAsASubchartWithGlobalValuesAndACondition) {
  const Tree parent;
  parent.Write("Chart.yaml",
               "{apiVersion: v2, name: platform, version: 1.0.0, dependencies: [{name: assay, version: '*', condition: "
               "assay.enabled}]}");
  parent.Write("values.yaml", "{global: {region: a}, assay: {enabled: true}}");
  parent.Write("charts/.keep", "");
  MustRun({"cp", "-r", Chart(), parent.Path("charts/assay")});
  EXPECT_THAT(MustRun({"helm", "template", "platform", parent.root()}), HasSubstr("name: platform-assay\n"));
  EXPECT_THAT(MustRun({"helm", "template", "platform", parent.root(), "--set=assay.enabled=false"}),
              Not(HasSubstr("kind:")));
}

TEST_F(ChartTest, WithLabelsOnlyTheDaemonIsNotRootSeesFewFoldersAndHasFewRights) {
  const Rendered chart(R"(
labelsOnly: true
config: {pools: [{name: a, nodeSelector: {a: b}, config: {nfd: {featuresDir: /runbooks/Site features/}}}]})");
  const Value container = chart.Container();
  EXPECT_TRUE(
      Includes(container["securityContext"],
               Yaml("{runAsNonRoot: true, runAsUser: 65532, runAsGroup: 65532, allowPrivilegeEscalation: false, "
                    "capabilities: {drop: [ALL]}}")));
  EXPECT_FALSE(container["securityContext"].Has("privileged"));
  EXPECT_THAT(container["args"].ToStrings(), Not(Contains("--isolate-cores")));
  for (const Value& mount : container["volumeMounts"].items())
    EXPECT_TRUE(mount["readOnly"].is_true()) << ToJson(mount);
  StringSet paths;
  const Value daemons = chart.Object("DaemonSet");
  for (const Value& volume : daemons["spec"]["template"]["spec"]["volumes"].items()) {
    if (volume.Has("hostPath")) paths.insert(volume["hostPath"]["path"].text());
  }
  EXPECT_THAT(paths, ElementsAre("/boot", "/etc/kubernetes/node-feature-discovery/custom.d",
                                 "/etc/kubernetes/node-feature-discovery/features.d", "/etc/os-release", "/lib/modules",
                                 "/runbooks/Site features", "/sys", "/sys/fs/cgroup", "/usr/lib"));
  EXPECT_THAT(ToJson(chart.Object("ClusterRole")), AllOf(Not(HasSubstr("pods")), Not(HasSubstr("resource.k8s.io"))));
  for (const char* kind : {"MutatingWebhookConfiguration", "Secret", "DeviceClass"})
    EXPECT_THAT(chart.All(kind), IsEmpty());
  EXPECT_TRUE(chart.Object("Deployment", "assay-gate").is_null());
  EXPECT_TRUE(Yaml(chart.Object("ConfigMap")["data"]["config.yaml"].text())["labelsOnly"].is_true());
}

}  // namespace
}  // namespace assay::test
