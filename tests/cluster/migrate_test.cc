#include <csignal>
#include <filesystem>

#include "lib/base/json.h"
#include "lib/base/yaml.h"
#include "publisher/ownership.h"
#include "tests/cluster/nfd_fixture.h"
#include "tests/lab/fault_proxy.h"

namespace assay::test::migration {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Not;

const std::string kFeature = "feature.node.kubernetes.io/";

constexpr const char* kGpuOperatorsWorkerConfig = R"(
sources:
  pci:
    deviceClassWhitelist: ["02", "0200", "0207", "0300", "0302"]
    deviceLabelFields: [vendor])";

// Comparable, and readable when they differ.
testing::AssertionResult IsYaml(const Value& actual, std::string_view expected) {
  if (actual == Yaml(expected)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "it is:\n" << ToYaml(actual);
}

class Migration : public NfdTest {
 protected:
  kube::Node CurrentNode() const { return kube::ParseNode(Node()); }

  // Every version of the Node since that one has all of these keys, and in the end each follows the machine.
  void ExpectKeptSince(const kube::Node& before, const Ownership& keys) const {
    const std::string watch =
        fmt::format("/api/v1/nodes?watch=true&timeoutSeconds=1&fieldSelector=metadata.name={}&resourceVersion={}",
                    node_, before.resource_version);
    std::string events;
    // A watch that ends early would miss the latest versions.
    ASSERT_TRUE(Eventually([&] {
      const std::string latest = fmt::format(R"("resourceVersion":"{}")", CurrentNode().resource_version);
      events = cluster_->Kubectl({"get", "--raw", watch});
      return events.find(latest) != std::string::npos;
    }));
    const KeyMaps expected = KeyValuesOf(before);
    const Ownership owned = Must(ParseOwnership(CurrentNode().annotations.at(OwnershipKey(""))));
    for (const std::string_view line : Lines(events)) {
      const KeyMaps seen = KeyValuesOf(kube::ParseNode(Must(ParseJson(line, "an event"))["object"]));
      for (const KeyKind kind : kKeyKinds) {
        for (const auto& [name, origin] : keys.Of(kind)) {
          EXPECT_EQ(seen.Find({kind, name}), expected.Find({kind, name})) << name;
          EXPECT_NE(owned.Find({kind, name}).value_or(kAdoptedOrigin), kAdoptedOrigin) << name;
        }
      }
    }
  }

  // "OUTCOME KEY on NODE NODE"
  static std::vector<std::string> ChangesIn(const Value& report) {
    std::vector<std::string> changes;
    for (const Value& change : report["changes"].items()) {
      changes.push_back(fmt::format("{} {} on {}", change["outcome"].text(), BaseName(change["key"].text()),
                                    Join(change["nodes"].ToStrings(), " ")));
    }
    return changes;
  }

  void ExpectRefusal(const std::vector<std::string>& parts) const {
    const ProcessResult result = Migrate({"--values", values_path_});
    EXPECT_EQ(result.exit_code, 1);
    EXPECT_EQ(result.output, "");
    for (const std::string& part : parts) EXPECT_THAT(result.errors, HasSubstr(part));
    EXPECT_FALSE(ReadFile(values_path_, kMiB)) << "no values may be guessed";
  }
};

TEST_F(Migration, FromNfdsChartNoKeyIsEverAbsentAndTheWayBackLeavesExactlyNfdsKeys) {
  const std::string worker_config = R"(
core: {labelSources: [all, -cpu]}
sources:
  pci: {deviceClassWhitelist: ["02", "03"], deviceLabelFields: [class, vendor, device]}
  custom:
  - {name: mellanox, labels: {x.io/fast-network: "true"}, matchFeatures: [{feature: pci.device, matchExpressions: {vendor: [15b3]}}]}
  - {name: never, labels: {x.io/never: "true"}, matchFeatures: [{feature: pci.device, matchExpressions: {nothing: null}}]})";
  const std::string chart =
      WriteChart("nfd", "{name: node-feature-discovery, version: 0.19.0}",
                 ChartObjects("nfd", worker_config, "denyLabelNs: ['*.denied.io']", "-enable-taints"));
  cluster_->Helm({"install", "nfd", chart, "--namespace", space_});
  cluster_->MergePatch(fmt::format("/apis/apps/v1/namespaces/{}/daemonsets/nfd-worker", space_),
                       Yaml("spec: {template: {spec: {nodeSelector: {kubernetes.io/hostname: " + node_ + "}}}}"));
  ApplyRules(
      "gpus",
      R"([{name: gpu, labels: {accel.sigs.k8s.io/model: a100, a.denied.io/gpu: "true"}, annotations: {note: fast},
      extendedResources: {x.io/gpus: "1"}, taints: [{key: x.io/gpu, effect: NoSchedule}],
      matchFeatures: [{feature: pci.device, matchExpressions: {vendor: {op: In, value: [10de]}}}]}])");
  WriteFeatures("rack", "x.io/rack=r7");
  ReportAsWorker(node_);
  StringMap labels = LabelsUnder(worker_config);
  ASSERT_THAT(labels, IsSupersetOf(StringMap{{kFeature + "pci-0207_15b3_101b.present", "true"},
                                             {"x.io/fast-network", "true"},
                                             {"x.io/rack", "r7"}}));
  labels["accel.sigs.k8s.io/model"] = "a100";
  const auto publish_as_nfd = [&] {
    LabelAsMaster(node_, labels);
    cluster_->MergePatch(NodePath(),
                         Yaml(R"({spec: {taints: [{key: x.io/gpu, effect: NoSchedule}]}, metadata: {annotations: {
        feature.node.kubernetes.io/note: fast, nfd.node.kubernetes.io/feature-annotations: note,
        nfd.node.kubernetes.io/taints: "x.io/gpu:NoSchedule", nfd.node.kubernetes.io/extended-resources: x.io/gpus}}})"));
    cluster_->MergePatch(NodePath() + "/status",
                         Yaml("status: {capacity: {x.io/gpus: '1'}, allocatable: {x.io/gpus: '1'}}"));
  };
  publish_as_nfd();
  const kube::Node before = CurrentNode();

  const size_t earlier_requests = cluster_->Requests().size();
  const Value report = MigrateAsJson({"--values", values_path_});
  const std::vector<AuditRecord> requests = cluster_->Requests();
  ASSERT_GT(requests.size(), earlier_requests + 10);
  for (const AuditRecord& request : std::span(requests).subspan(earlier_requests)) {
    EXPECT_FALSE(request.user == "admin" && request.is_write()) << request.uri;
  }
  ASSERT_TRUE(report["safe"].is_true()) << ToYaml(report);
  EXPECT_THAT(ChangesIn(report), IsEmpty());
  EXPECT_EQ(report["compared"]["keys"].integer(), std::ssize(labels) + 3);
  EXPECT_TRUE(
      IsYaml(report["values"]["config"],
             "nfd: {master: {extraLabelNs: [accel.sigs.k8s.io], denyLabelNs: ['*.denied.io'], enableTaints: true}}"));

  RunStep(report, "export KUBECONFIG=" + cluster_->kubeconfig());

  // The rule might taint a node on which no worker has reported.
  AddNode("unreported", {{"kubernetes.io/hostname", node_}});
  EXPECT_TRUE(IsYaml(MigrateAsJson()["unknown"].items().at(0)["keys"], "[{kind: taint, key: 'x.io/gpu:NoSchedule'}]"));

  RunStep(report, "scale deployment nfd-master");
  StartWithValues(values_path_);
  RunStep(report, "helm uninstall");
  RunStep(report, "delete nodefeatures");
  AwaitInventory();
  ExpectKeptSince(before, OwnedByNfd(before.annotations, ""));
  EXPECT_FALSE(Labels().contains("x.io/never"));
  EXPECT_THAT(Migrate().errors, HasSubstr("found no NFD"));

  // Back: assay has gained keys of each kind that NFD will not want.
  ApplyRules("more", R"([{name: r, labels: {more: "1"}, annotations: {more: "1"}, extendedResources: {x.io/more: "1"},
      taints: [{key: x.io/more, effect: PreferNoSchedule}]}])");
  ASSERT_TRUE(Eventually([this] { return CurrentNode().spec.taints.size() == 2 && !Slices().empty(); }));
  daemon_->Stop(SIGTERM);
  const Value taints = Node()["spec"]["taints"];
  publish_as_nfd();
  cluster_->MergePatch(NodePath(), Value::Map({{"spec", Value::Map({{"taints", taints}})}}));
  EXPECT_EQ(RunAssay({"prune", "--all", "--kubeconfig", cluster_->kubeconfig()}).exit_code, 0);
  const kube::Node after = CurrentNode();
  EXPECT_EQ(after.labels, before.labels);
  EXPECT_EQ(after.annotations, before.annotations);
  EXPECT_TRUE(after.spec == before.spec && after.status == before.status) << ToYaml(Node());
  EXPECT_THAT(Slices(), IsEmpty());
  EXPECT_FALSE(cluster_->Find(fmt::format("{}/{}", kInventoriesPath, node_)));
}

TEST_F(Migration, FromTheGpuOperatorsSubchartNoLabelIsEverAbsent) {
  const std::string chart =
      WriteChart("parent",
                 "{name: gpu-operator, version: v25.3.0, dependencies: [{name: node-feature-discovery, version: "
                 "0.19.0, condition: nfd.enabled}]}",
                 {Workload("Deployment", "gpu-operator", "containers: [{command: [gpu-operator]}]",
                           {{"helm.sh/chart", "gpu-operator-v25.3.0"}})});
  WriteChart("parent/charts/nfd", "{name: node-feature-discovery, version: 0.19.0}",
             ChartObjects("gpu-operator-nfd", kGpuOperatorsWorkerConfig, "extraLabelNs: [nvidia.com]"));
  cluster_->Helm({"install", "gpu-operator", chart, "--namespace", space_});
  Make({Workload("DaemonSet", "driver",
                 "{containers: [{}], nodeSelector: {" + kFeature + "pci-10de.present: 'true'}}")});
  ApplyNodeFeature("nvidia-features-for-" + node_, "labels: {nvidia.com/gpu.product: A100}");
  ReportAsWorker(node_);
  StringMap labels = LabelsUnder(kGpuOperatorsWorkerConfig);
  ASSERT_TRUE(labels.contains(kFeature + "pci-10de.present") && labels.contains(kFeature + "pci-15b3.present"));
  labels["nvidia.com/gpu.product"] = "A100";
  LabelAsMaster(node_, labels);
  const kube::Node before = CurrentNode();

  const ProcessResult shown = Migrate({"--values", values_path_});
  EXPECT_EQ(shown.exit_code, 0) << shown.output << shown.errors;
  EXPECT_THAT(shown.output,
              AllOf(HasSubstr("as a subchart of gpu-operator v25.3.0"), HasSubstr("none would be lost or changed"),
                    HasSubstr("/driver: selects on " + kFeature + "pci-10de.present\n"),
                    HasSubstr("NodeFeature nvidia-features-for-"), Not(HasSubstr("helm uninstall"))));
  const Value report = MigrateAsJson({"--values", values_path_});
  EXPECT_FALSE(report["valuesAreFromFile"].is_true());
  EXPECT_TRUE(IsYaml(report["values"]["nfdWorkerConfig"], kGpuOperatorsWorkerConfig));

  RunStep(report, "--replicas=0");
  StartWithValues(values_path_);
  EXPECT_THAT(MigrateAsJson()["movedNodes"].ToStrings(), Contains(node_));
  RunStep(report, "nfd.enabled=false", {{"PARENT_CHART", chart}});
  EXPECT_THAT(Migrate().errors, HasSubstr("found no NFD"));
  EXPECT_TRUE(cluster_->Find(fmt::format("/apis/apps/v1/namespaces/{}/deployments/gpu-operator", space_)));
  ExpectKeptSince(before, OwnedByNfd(before.annotations, ""));
}

TEST_F(Migration, LikeResultsAreGroupedAndWhatCannotBeToldIsUnknown) {
  Make(ChartObjects("nfd", kGpuOperatorsWorkerConfig, "null", "-instance=blue"));
  Make({Workload("DaemonSet", "old", "{containers: [{}], nodeSelector: {" + kFeature + "memory-swap: 'true'}}")});
  StringMap labels = LabelsUnder(kGpuOperatorsWorkerConfig);
  labels.erase(kFeature + "rdma.capable");
  labels[kFeature + "memory-swap"] = "true";
  labels[kFeature + "kernel-version.major"] = "4";
  labels[kFeature + "cpu-rdt.RDTMON"] = "true";
  for (const char* node : {"moving-1", "moving-2", "moving-3"}) {
    AddNode(node);
    LabelAsMaster(node, labels, "blue.");
  }
  ReportAsWorker("moving-1");
  ReportAsWorker("moving-2");

  const Value report = MigrateAsJson();
  EXPECT_FALSE(report["safe"].is_true());
  EXPECT_THAT(ChangesIn(report),
              ElementsAre("lost memory-swap on moving-1 moving-2", "changed kernel-version.major on moving-1 moving-2",
                          "frozen cpu-rdt.RDTMON on moving-1 moving-2", "added rdma.capable on moving-1 moving-2"));
  ASSERT_EQ(report["unknown"].items().size(), 1U);
  EXPECT_THAT(report["unknown"].items()[0]["nodes"].ToStrings(), ElementsAre("moving-3"));
  EXPECT_EQ(report["unknown"].items()[0]["keys"].items().size(), labels.size());
  EXPECT_THAT(report["newNodes"].ToStrings(), Contains(node_));

  // A file that exists is the user's.
  const std::string edited = "config: {nfd: {instance: blue}}\n";
  const ProcessResult result = Migrate({"--values", files_.Write("edited.yaml", edited)});
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_EQ(files_.Read("edited.yaml"), edited);
  EXPECT_THAT(result.errors, HasSubstr("1 key would be lost, 1 key would be changed"));
  EXPECT_THAT(result.output, AllOf(HasSubstr("kernel-version.major: 4 -> 6\n    on 2 nodes (moving-1, moving-2)"),
                                   HasSubstr("frozen label " + kFeature + "pci-10de.present=true"),
                                   HasSubstr("deviceLabelFields to [vendor]"), HasSubstr("AT RISK")));
  EXPECT_THAT(Migrate({"--values", files_.Write("bad.yaml", "config: {nfd: {instanc: blue}}")}).errors,
              AllOf(HasSubstr("bad.yaml"), HasSubstr("nfd.instanc")));
  EXPECT_EQ(Migrate({"--values", files_.root()}).exit_code, 2);
}

TEST_F(Migration, FeaturesAndRulesThatOnlyTheNodesHaveMakeTheirKeysUnknown) {
  Make(ChartObjects("nfd", "core: {noPublishFeatures: ['pci.*']}"));
  ReportAsWorker(node_);
  LabelAsMaster(node_, {{kFeature + "pci-0302_10de.present", "true"}, {kFeature + "kernel-version.major", "6"}});
  EXPECT_TRUE(IsYaml(MigrateAsJson()["unknown"].items().at(0)["keys"],
                     "[{kind: label, key: " + kFeature + "pci-0302_10de.present}]"));

  Make({Workload("DaemonSet", "nfd-worker", R"(
containers: [{command: [nfd-worker], volumeMounts: [{name: r, mountPath: /etc/kubernetes/node-feature-discovery/custom.d}]}]
volumes: [{name: r, hostPath: {path: /opt/rules}}])")});
  LabelAsMaster(node_, {{"x.io/from-a-rule", "true"}, {kFeature + "kernel-version.major", "6"}});
  const Value report = MigrateAsJson();
  EXPECT_EQ(report["values"]["config"]["nfd"]["rulesDir"].text(), "/opt/rules");
  EXPECT_TRUE(IsYaml(report["unknown"].items().at(0)["keys"], "[{kind: label, key: x.io/from-a-rule}]"));
  EXPECT_THAT(report["unknown"].items().at(0)["reason"].text(), HasSubstr("/opt/rules"));
}

TEST_F(Migration, FilesOptionsFlagsAndMountsAllReachTheValuesInNfdsOrder) {
  Value secret = Yaml("{apiVersion: v1, kind: Secret, metadata: {name: rules}}");
  secret.At("stringData").At("hidden") = "[{name: third, labels: {c: '3'}}]";
  Make({secret,
        ConfigMap("worker",
                  {{"mine",
                    "\xEF\xBB\xBF# A comment\r\nCORE: {sources: [cpu], sleepinterval: 90s, typo: 1}\r\n"
                    "sources: {usb: {deviceClassWhitelist: [010]}, custom: [{name: first, labels: {a: 1.50}}]}\r\n"},
                   {"sources", "pci,usb,custom,local"},
                   {"static", "x.io/site=north\n"}}),
        ConfigMap("rules", {{"b.yaml", "[{name: second, labels: {b: yes}}]"}, {".ignored", "{"}}),
        ConfigMap("master", {{"nfd-master.conf",
                              "{ExtraLabelNs: [a.io, '*.b.io'], denyLabelNs: [c.io], enableTaints: true,"
                              " restrictions: {disableannotations: true, allowOverwrite: false}, resyncPeriod: 2h}"}}),
        ConfigMap("updater", {{"nfd-topology-updater.conf", "excludeList: {'*': [hugepages-2Mi]}"}}),
        Workload("DaemonSet", "discovery", R"yaml(
nodeSelector: {kubernetes.io/os: linux, discover: "yes"}
containers:
- {name: sidecar, command: [sleep], args: [nfd-worker]}
- args: [/usr/bin/nfd-worker, --config, /conf/worker.yaml, -label-sources, $(SOURCES), "-options={sources: {kernel: {kconfigFile: /b/config}}}"]
  env: [{name: SOURCES, valueFrom: {configMapKeyRef: {name: worker, key: sources}}}]
  volumeMounts:
  - {name: conf, mountPath: /conf/worker.yaml, subPath: mine}
  - {name: conf, mountPath: /etc/kubernetes/node-feature-discovery/features.d/static, subPath: static}
  - {name: host, mountPath: /etc/kubernetes/node-feature-discovery/features.d, subPath: features}
  - {name: host, mountPath: /b}
  - {name: rules, mountPath: /etc/kubernetes/node-feature-discovery/custom.d/extra}
volumes:
- {name: conf, configMap: {name: worker}}
- {name: host, hostPath: {path: /opt/}}
- name: rules
  projected:
    sources:
    - secret: {name: rules, items: [{key: hidden, path: c.yaml}]}
    - configMap: {name: rules}
    - configMap: {name: missing, optional: true})yaml"),
        Workload("Deployment", "labeller", R"(
containers:
- command: [sh, -c, "exec nfd-master -enable-taints=false -options '{extraLabelNs: [d.io]}' --deny-label-ns=e.io -feature-gates DisableAutoPrefix=true"]
  volumeMounts: [{name: conf, mountPath: /etc/kubernetes/node-feature-discovery}]
volumes: [{name: conf, configMap: {name: master}}])"),
        Workload("DaemonSet", "topology", R"(
nodeSelector: {discover: "yes"}
containers:
- {command: [nfd-topology-updater, -pods-fingerprint=false], volumeMounts: [{name: conf, mountPath: /etc/kubernetes/node-feature-discovery}]}
volumes: [{name: conf, configMap: {name: updater}}])")});

  const Value report = MigrateAsJson({"--values", values_path_});
  EXPECT_TRUE(report["values"].is_null()) << "some come from a Secret";
  EXPECT_EQ(std::filesystem::status(values_path_).permissions(), std::filesystem::perms(0600));
  EXPECT_TRUE(IsYaml(Yaml(files_.Read("values.yaml")), R"(
config:
  nfd:
    master: {extraLabelNs: [a.io, d.io], denyLabelNs: [e.io], autoDefaultNs: false,
             restrictions: {disableAnnotations: true, allowOverwrite: false}}
    featuresDir: /opt/features
    resourceTopology: true
    topologyUpdater: {excludeList: {"*": [hugepages-2Mi]}, podsFingerprint: false}
nfdWorkerConfig:
  core: {labelSources: [custom, local, pci, usb], sleepInterval: 90s}
  sources:
    kernel: {kconfigFile: /opt/config}
    usb: {deviceClassWhitelist: ["8"]}
    custom:
    - {name: first, labels: {a: "1.5"}}
    - {name: second, labels: {b: true}}
    - {name: third, labels: {c: "3"}}
    - {name: features.d, labels: {x.io/site: north}}
nfdController: {gc: false}
nodeSelector: {discover: "yes"})"));
  EXPECT_THAT(report["notes"].ToStrings(), IsSupersetOf({HasSubstr("010 has no quotes"), HasSubstr("typo: unknown key"),
                                                         HasSubstr("key hidden goes into")}));
  EXPECT_THAT(ToJson(report["steps"]),
              AllOf(HasSubstr("delete daemonset topology"), HasSubstr("Do not use kubectl delete -k")));
  EXPECT_THAT(ToJson(report["dependents"]), HasSubstr("nodefeaturerules.nfd.k8s-sigs.io"));

  // Keys without a namespace, which NFD's list spells like its own, are adopted too, and prune leaves them to NFD.
  cluster_->MergePatch(NodePath(), Yaml("metadata: {labels: {discover: 'yes'}}"));
  const StringMap bare = {{"a", "1.5"}, {"b", "true"}, {"c", "3"}, {"x.io/site", "north"}};
  LabelAsMaster(node_, bare);
  ReportAsWorker(node_);
  const Value compared = MigrateAsJson();
  EXPECT_TRUE(compared["safe"].is_true() && compared["compared"]["keys"].integer() == 4) << ToYaml(compared);
  const kube::Node before = CurrentNode();
  StartWithValues(values_path_);
  ExpectKeptSince(before, {.labels = bare});
  daemon_->Stop(SIGTERM);
  LabelAsMaster(node_, bare);
  EXPECT_EQ(Assay({"prune"}).exit_code, 0);
  EXPECT_EQ(Labels(), before.labels);
}

TEST_F(Migration, WorkersWithDifferentSettingsBecomePoolsUnlessTheyShareANode) {
  Make(ChartObjects("nfd", "null"));
  Make({Workload("DaemonSet", "gpu-workers", R"(
nodeSelector: {pool: gpu}
tolerations: [{key: gpu, operator: Exists}]
containers: [{command: [nfd-worker, "-options={sources: {pci: {deviceLabelFields: [vendor]}}}"]}])")});
  cluster_->MergePatch(NodePath(), Yaml("metadata: {labels: {pool: gpu}}"));
  ExpectRefusal({"/nfd-worker and DaemonSet", "/gpu-workers have different settings", "both select the Node " + node_});

  cluster_->MergePatch(NodePath(), Yaml("spec: {taints: [{key: gpu, effect: NoSchedule}]}"));
  AddNode("ordinary");
  const StringMap labels = LabelsUnder("sources: {pci: {deviceLabelFields: [vendor]}}");
  LabelAsMaster(node_, labels);
  LabelAsMaster("ordinary", LabelsUnder(""));
  ReportAsWorker(node_);
  ReportAsWorker("ordinary");
  const Value report = MigrateAsJson({"--values", values_path_});
  EXPECT_THAT(ChangesIn(report), IsEmpty());
  EXPECT_TRUE(IsYaml(report["values"], R"(config: {pools: [{name: gpu-workers, nodeSelector: {pool: gpu},
      config: {nfd: {worker: {sources: {pci: {deviceLabelFields: [vendor]}}}}}}]})"));
  const kube::Node before = CurrentNode();
  StartWithValues(values_path_);
  ExpectKeptSince(before, {.labels = labels});
}

TEST_F(Migration, TopologyIsOnOnlyWhereTheUpdaterRunsAndAReleaseWithOtherWorkloadsIsNotUninstalled) {
  std::vector<Value> objects = ChartObjects("nfd", "null");
  objects.push_back(Workload("DaemonSet", "topology",
                             "{nodeSelector: {numa: 'yes'}, containers: [{command: [nfd-topology-updater]}]}"));
  objects.push_back(Workload("Deployment", "unlabelled", "containers: [{}]"));
  for (Value& object : objects) {
    object.At("metadata").At("annotations") =
        StringMap{{"meta.helm.sh/release-name", "platform"}, {"meta.helm.sh/release-namespace", space_}};
  }
  Make(objects);
  const Value report = MigrateAsJson();
  EXPECT_TRUE(IsYaml(
      report["values"],
      "config: {pools: [{name: topology-1, nodeSelector: {numa: 'yes'}, config: {nfd: {resourceTopology: true}}}]}"));
  EXPECT_THAT(ToJson(report["steps"]), AllOf(HasSubstr("--set SWITCH=false"), Not(HasSubstr("helm uninstall"))));
}

TEST_F(Migration, WhatCannotBeReadIsNamedAndNoValuesAreGuessed) {
  Make({Workload("Deployment", "nfd-gc", "containers: [{command: [nfd-gc]}]")});
  ExpectRefusal({"found no NFD"});
  Make(ChartObjects("nfd", "sources:\n  pci: [unclosed"));
  ExpectRefusal({"DaemonSet " + space_ + "/nfd-worker",
                 "ConfigMap " + space_ + "/nfd-worker-conf, key nfd-worker.conf:", "invalid YAML"});
  Make({ConfigMap("nfd-worker-conf", {{"nfd-worker.conf", "sources: {custom: [{name: a, matchFeatures: 1}]}"}})});
  ExpectRefusal({"sources.custom[0].matchFeatures"});
  Make({ConfigMap("nfd-master-conf", {{"nfd-master.conf", "enableTaints: [1]"}})});
  ExpectRefusal({"Deployment " + space_ + "/nfd-master", "nfd-master.conf:1: enableTaints"});
  cluster_->Delete(fmt::format("/api/v1/namespaces/{}/configmaps/nfd-master-conf", space_));
  ExpectRefusal({"ConfigMap " + space_ + "/nfd-master-conf does not exist"});

  Make({Workload("Deployment", "nfd-master", "containers: [{command: [nfd-master]}]")});
  const auto give_worker = [this](std::string_view pod) { Make({Workload("DaemonSet", "nfd-worker", pod)}); };
  give_worker(R"(containers: [{command: [sh, -c, "nfd-worker $FLAGS"]}])");
  ExpectRefusal({"a shell works out the flags"});
  give_worker(
      "containers: [{command: [nfd-worker, -config=/c/$(NODE)], env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: "
      "spec.nodeName}}}]}]");
  ExpectRefusal({"-config has $(NODE)"});
  give_worker("containers: [{command: [nfd-worker, -config=/built-in.conf]}]");
  ExpectRefusal({"/built-in.conf is in the image"});
  give_worker(R"({containers: [{command: [nfd-worker], volumeMounts: [{name: h, mountPath: /etc/kubernetes}]}],
      volumes: [{name: h, hostPath: {path: /etc/kubernetes}}]})");
  ExpectRefusal({"is on each host", "--worker-config"});
  const std::string stand_in = files_.Write("copied.conf", kGpuOperatorsWorkerConfig);
  EXPECT_TRUE(
      IsYaml(MigrateAsJson({"--worker-config", stand_in})["values"]["nfdWorkerConfig"], kGpuOperatorsWorkerConfig));

  const std::string other = space_ + "-other";
  cluster_->CreateNamespace(other);
  Make(ChartObjects("second", "null"), other);
  const ProcessResult both =
      RunAssay({"migrate", "--kubeconfig", cluster_->kubeconfig(), "--values", values_path_, "--no-truncate"});
  EXPECT_EQ(both.exit_code, 1);
  EXPECT_THAT(both.errors,
              AllOf(HasSubstr(space_ + "/nfd-master"), HasSubstr(other + "/second-master"), HasSubstr("--namespace")));
  EXPECT_FALSE(ReadFile(values_path_, kMiB));
  EXPECT_THAT(MigrateAsJson({"--worker-config", stand_in})["notes"].ToStrings(),
              Contains(HasSubstr("master of another NFD")));
}

TEST_F(Migration, GroupsAreListedAndPruneEmptiesThoseThatOnlyAssayWouldKeep) {
  Make(ChartObjects("nfd", "null", "null", "-feature-gates=NodeFeatureGroupAPI=true"));
  const auto group_path = [](const std::string& space, std::string_view name) {
    return fmt::format("/apis/nfd.k8s-sigs.io/v1alpha1/namespaces/{}/nodefeaturegroups/{}", space, name);
  };
  const auto fill = [&](const std::string& space, const std::string& name, std::string_view manager) {
    Value group = Yaml("{apiVersion: nfd.k8s-sigs.io/v1alpha1, kind: NodeFeatureGroup, spec: {featureGroupRules: []}}");
    group.At("metadata").At("name") = name;
    Make({group}, space);
    cluster_->MergePatch(fmt::format("{}/status?fieldManager={}", group_path(space, name), manager),
                         Yaml("status: {nodes: [{name: a}]}"));
  };
  fill(space_, "served", "assay");
  fill("default", "stale", "assay");
  fill("default", "foreign", "another");
  EXPECT_THAT(Migrate({"--no-truncate"}).output,
              AllOf(HasSubstr(space_ + "/served"), HasSubstr("assay keeps their status")));

  std::vector<std::string> prune = {"prune", "--all", "--kubeconfig", cluster_->kubeconfig(), "--dry-run"};
  EXPECT_THAT(RunAssay(prune).output, HasSubstr("NodeFeatureGroup default/stale\n- status\n"));
  EXPECT_TRUE(cluster_->Get(group_path("default", "stale")).Has("status"));
  prune.pop_back();

  // A missing right is a warning, and any other error a failure.
  FaultProxy proxy(*cluster_);
  const StringMap subjects = {{"/nodeinventories/" + node_, node_},
                              {"/noderesourcetopologies/" + node_, node_},
                              {"/nodefeaturegroups?", "the NodeFeatureGroups"},
                              {"/default/deployments?", "the NodeFeatureGroups in default"},
                              {"/stale/status", "NodeFeatureGroup default/stale"}};
  const auto prune_with_fault = [&](const std::string& path, int status) {
    proxy.SetFault([path, status](const std::string& request) {
      return request.find(path) != std::string::npos ? std::optional(status) : std::nullopt;
    });
    return RunAssay({"prune", "--all", "--dry-run", "--kubeconfig", proxy.Kubeconfig(cluster_->admin_token())});
  };
  for (const auto& [path, subject] : subjects) {
    const ProcessResult forbidden = prune_with_fault(path, 403);
    EXPECT_EQ(forbidden.exit_code, 0) << path;
    EXPECT_THAT(forbidden.errors, HasSubstr("HTTP 403")) << path;
    const ProcessResult broken = prune_with_fault(path, 500);
    EXPECT_EQ(broken.exit_code, 1) << path;
    EXPECT_THAT(broken.errors, HasSubstr("could not prune " + subject + ";"));
  }

  EXPECT_EQ(RunAssay(prune).exit_code, 0);
  EXPECT_FALSE(cluster_->Get(group_path("default", "stale")).Has("status"));
  EXPECT_TRUE(cluster_->Get(group_path("default", "foreign")).Has("status"));
  EXPECT_TRUE(cluster_->Get(group_path(space_, "served")).Has("status"));
  EXPECT_THAT(RunAssay(prune).output, Not(HasSubstr("NodeFeatureGroup")));
}

TEST_F(Migration, UnderGitOpsTheStepsAreChangesInGitAndKeepWhatWouldBePruned) {
  Make(ChartObjects("nfd", "null"));
  ApplyRules("tracked", "[]");
  const auto mark = [this](std::string_view metadata) {
    const Value patch = Value::Map({{"metadata", Yaml(metadata)}});
    cluster_->MergePatch(fmt::format("{}/tracked", kRulesPath), patch);
    for (const char* name : {"deployments/nfd-master", "deployments/nfd-gc", "daemonsets/nfd-worker"}) {
      cluster_->MergePatch(fmt::format("/apis/apps/v1/namespaces/{}/{}", space_, name), patch);
    }
  };
  mark("annotations: {argocd.argoproj.io/tracking-id: 'discovery:apps/Deployment:a/b'}");
  const Value argo = MigrateAsJson();
  EXPECT_TRUE(IsYaml(argo["values"], "crds: {nfd: false}"));
  EXPECT_THAT(
      ToJson(argo["steps"]),
      AllOf(HasSubstr("Argo CD application discovery: set master.replicaCount to 0 and postDeleteCleanup to false"),
            HasSubstr("customresourcedefinitions nodefeaturerules.nfd.k8s-sigs.io"), Not(HasSubstr("helm ")),
            Not(HasSubstr("scale"))));

  mark("labels: {kustomize.toolkit.fluxcd.io/name: infra, kustomize.toolkit.fluxcd.io/namespace: flux-system}");
  const Value flux = MigrateAsJson();
  EXPECT_THAT(ToJson(flux["steps"]), HasSubstr("Flux Kustomization infra in flux-system"));
  RunStep(flux, "annotate");
  EXPECT_EQ(
      cluster_
          ->Get(fmt::format("{}/tracked", kRulesPath))["metadata"]["annotations"]["kustomize.toolkit.fluxcd.io/prune"]
          .text(),
      "disabled");
}

TEST_F(Migration, UnderOpenShiftsOperatorItsOwnApiGroupIsReadAndItsRulesAreCopied) {
  const std::string crds = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
  for (const auto& [kind, plural, version] : {std::tuple("NodeFeature", "nodefeatures", "v1alpha1"),
                                              std::tuple("NodeFeatureRule", "nodefeaturerules", "v1alpha1"),
                                              std::tuple("NodeFeatureDiscovery", "nodefeaturediscoveries", "v1")}) {
    Put(crds, Yaml(fmt::format(R"(
metadata: {{name: {1}.nfd.openshift.io}}
spec:
  group: nfd.openshift.io
  scope: Namespaced
  names: {{kind: {0}, plural: {1}}}
  versions: [{{name: {2}, served: true, storage: true, schema: {{openAPIV3Schema: {{type: object, x-kubernetes-preserve-unknown-fields: true}}}}}}])",
                               kind, plural, version)));
    ASSERT_TRUE(Eventually([path = fmt::format("/apis/nfd.openshift.io/{}/{}", version, plural), this] {
      return cluster_->Find(path).has_value();
    }));
  }
  const std::string operands = fmt::format("/apis/nfd.openshift.io/v1/namespaces/{}/nodefeaturediscoveries", space_);
  const Value operand =
      cluster_->Create(operands, Yaml("{apiVersion: nfd.openshift.io/v1, kind: NodeFeatureDiscovery, metadata: {name: "
                                      "nfd-instance, finalizers: [nfd.openshift.io/wait]}}"));
  std::vector<Value> made = {
      Workload("Deployment", "nfd-master", "containers: [{command: [nfd-master], args: [--enable-taints]}]"),
      Workload("DaemonSet", "nfd-worker", R"(
affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
  {matchExpressions: [{key: node-role.kubernetes.io/master, operator: DoesNotExist}]}]}}}
containers: [{command: [nfd-worker], volumeMounts: [{name: conf, mountPath: /etc/kubernetes/node-feature-discovery}]}]
volumes: [{name: conf, configMap: {name: nfd-worker, items: [{key: nfd-worker-conf, path: nfd-worker.conf}]}}])")};
  for (Value& object : made) {
    object.At("metadata").At("ownerReferences") =
        Yaml(fmt::format("[{{apiVersion: nfd.openshift.io/v1, kind: NodeFeatureDiscovery, name: nfd-instance, uid: "
                         "'{}', controller: true}}]",
                         kube::UidOf(operand)));
  }
  Make(made);
  Make({ConfigMap("nfd-worker", {{"nfd-worker-conf", kGpuOperatorsWorkerConfig}}),
        Workload("Deployment", "nfd-controller-manager", "containers: [{command: [/manager]}]",
                 {{"operators.coreos.com/nfd.openshift-nfd", ""}}),
        Yaml("{apiVersion: nfd.openshift.io/v1alpha1, kind: NodeFeatureRule, metadata: {name: copied}, spec: {rules: "
             "[{name: a, labels: {x.io/a: '1'}}]}}")});
  ApplyRules("twice", "[]");
  Make(
      {Yaml("{apiVersion: nfd.openshift.io/v1alpha1, kind: NodeFeatureRule, metadata: {name: twice}, spec: {rules: "
            "[{name: b}]}}")});
  ReportAsWorker(node_, "nfd.openshift.io");
  StringMap labels = LabelsUnder(kGpuOperatorsWorkerConfig);
  labels["x.io/a"] = "1";
  LabelAsMaster(node_, labels);

  const Value report = MigrateAsJson();
  EXPECT_TRUE(report["safe"].is_true() && report["compared"]["keys"].integer() == std::ssize(labels)) << ToYaml(report);
  EXPECT_EQ(report["nfd"]["installer"]["tool"].text(), "operator");
  EXPECT_EQ(report["values"]["affinity"], made[1]["spec"]["template"]["spec"]["affinity"]);
  EXPECT_THAT(report["steps"].items().at(2)["commands"].ToStrings(),
              ElementsAre(HasSubstr("--selector operators.coreos.com/nfd.openshift-nfd")));
  RunStep(report, "| kubectl apply");
  const std::string copy = fmt::format("{}/copied", kRulesPath);
  EXPECT_TRUE(IsYaml(cluster_->Get(copy)["spec"], "rules: [{name: a, labels: {x.io/a: '1'}}]"));
  cluster_->Delete(copy);
  EXPECT_THAT(cluster_->Get(fmt::format("{}/twice", kRulesPath))["spec"]["rules"].items(), IsEmpty());
  EXPECT_THAT(report["notes"].ToStrings(), Contains(HasSubstr("NodeFeatureRule twice that is unlike")));
  RunStep(report, "patch nodefeaturediscoveries");
  RunStep(report, "delete nodefeaturediscoveries");
  EXPECT_FALSE(cluster_->Find(operands + "/nfd-instance"));
}

}  // namespace
}  // namespace assay::test::migration
