// The NodeInventory, and the commands that read it from the desk, against a real API server.
#include <algorithm>
#include <csignal>

#include "agent/inventory/section_codec.h"
#include "allocator/cores/core_report.h"
#include "labels/rules/compatibility.h"
#include "lib/oci/referrers.h"
#include "tests/cluster/daemon_fixture.h"
#include "tests/lab/registry/faulty_registry.h"
#include "tests/support/paths.h"
#include "tests/support/recorded_machine.h"

namespace assay::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

Value WithoutKeys(const Value& map, const StringSet& keys) {
  std::vector<Value::Member> members = map.members();
  std::erase_if(members, [&keys](const Value::Member& it) { return keys.contains(it.key); });
  return Value::Map(std::move(members));
}

// Of the output of `assay features`, all but the features that `desk` calls unknown in whole or in part.
Value KnownFeatures(const Value& features, const Value& desk) {
  StringSet unknown;
  for (const Value& name : desk["unknown"].items()) unknown.insert(name.text());
  for (const Value::Member& feature : desk["knownElements"].members()) unknown.insert(feature.key);
  Value known;
  for (const char* type : {"flags", "attributes", "instances"}) known.At(type) = WithoutKeys(features[type], unknown);
  return known;
}

class FromTheDesk : public DaemonTest {
 protected:
  void TearDown() override {
    for (const char* path : {"/api/v1/nodes", kInventoriesPath, kSlicesPath}) {
      if (cluster_ != nullptr) cluster_->Delete(fmt::format("{}?labelSelector={}", path, Selector()));
    }
    DaemonTest::TearDown();
  }

  ProcessResult Desk(std::vector<std::string> arguments, const std::string& kubeconfig = "") const {
    arguments.insert(arguments.end(), {"--kubeconfig", kubeconfig.empty() ? cluster_->kubeconfig() : kubeconfig});
    return RunAssay(std::move(arguments));
  }
  Value DeskJson(std::vector<std::string> arguments) const {
    arguments.insert(arguments.end(), {"--kubeconfig", cluster_->kubeconfig()});
    return AssayJson(std::move(arguments));
  }

  // Selector() selects these.
  std::string AddOther(const std::string& suffix) {
    const std::string name = node_ + "-" + suffix;
    cluster_->CreateNode(name, {{"desk", node_}});
    return name;
  }
  std::string Selector() const { return "desk=" + node_; }

  // A node with the inventory that a daemon would write for that machine, after `edit`.
  using Edit = std::function<void(NodeInventory&)>;
  std::string AddRecorded(const std::string& suffix, const HostFs& host, const Edit& edit = nullptr) {
    const std::string name = AddOther(suffix);
    NodeInventory inventory = RecordMachine(host, RecordInputsOf(host, name), {}, WallClock::now()).inventory;
    if (edit) edit(inventory);
    cluster_->Create(kInventoriesPath, ToValue({.name = name, .labels = {{"desk", node_}}}, inventory));
    return name;
  }
  std::string AddRecorded(const std::string& suffix, const Edit& edit = nullptr) {
    return AddRecorded(suffix, machine_.Host(), edit);
  }

  static std::string InventoryPath(const std::string& node) { return fmt::format("{}/{}", kInventoriesPath, node); }
  static bool HasPublishedInventory(const RunningDaemon& daemon) {
    return Eventually([&daemon] { return daemon.Metric("assay_inventory_published") == 1; });
  }
  auto InventoryWrites() const {
    return std::ranges::count(cluster_->WritesOf(node_), "nodeinventories", &AuditRecord::resource);
  }
  bool FactBecomes(const char* name, const std::string& value) const {
    return Eventually(
        [&] { return cluster_->Find(InventoryPath(node_)).value_or(Value())["spec"]["facts"][name].text() == value; });
  }
};

TEST_F(FromTheDesk, EachCommandGivesForEveryCorpusMachineWhatItGivesWithRoot) {
  REQUIRE_CORPUS();
  const Value expected = Must(ParseJson(Must(ReadFile(CorpusPath("machines/expected.json"), kMiB)), "expected.json"));
  StringMap roots;
  for (const auto& [machine, facts] : expected.members()) {
    const std::string root = CorpusMachine(machine);
    roots[AddRecorded(machine, Must(HostFs::Open(root)))] = root;
  }
  const std::string rules = files_.Write("rules.yaml", R"(
- {name: nic, labelsTemplate: "{{ range .pci.device }}nic-{{ .vendor }}={{ .device }}\n{{ end }}",
   matchFeatures: [{feature: pci.device, matchExpressions: {class: {op: In, value: ["0200"]}}}]}
- {name: numa, labels: {numa: "@memory.numa.node_count"}, matchFeatures: [{feature: memory.numa, matchExpressions: {is_numa: {op: IsTrue}}}]})");
  const std::string changed = files_.Write(
      "changed.yaml", "{cores: {keepShared: 2}, labels: {exclude: ['*numa*']}, devices: {offer: {gpu: never}}}");
  const std::vector<std::vector<std::string>> commands = {{"topology"},
                                                          {"features"},
                                                          {"labels"},
                                                          {"runtimes"},
                                                          {"slices"},
                                                          {"place", "--cores", "3", "--align", "numa"},
                                                          {"diff", "--config", changed},
                                                          {"rules", "test", "-f", rules}};
  for (const std::vector<std::string>& command : commands) {
    std::vector<std::string> arguments = command;
    arguments.insert(arguments.end(), {"-l", Selector()});
    const Value fleet = DeskJson(arguments);
    for (const auto& [node, root] : roots) {
      SCOPED_TRACE(command[0] + " on " + node);
      arguments = command;
      arguments.insert(arguments.end(), {"--root", root, "--node-name", node, "-o", "json"});
      const ProcessResult local = Desk(arguments);
      if (local.exit_code != 0) {
        EXPECT_EQ(command[0], "place") << local.errors;
        EXPECT_TRUE(fleet["errors"].Has(node));
        continue;
      }
      const Value on_node = Must(ParseJson(local.output, "the output"));
      const Value& desk = fleet["nodes"][node];
      if (command[0] == "features") {
        EXPECT_EQ(ToJson(KnownFeatures(desk, desk)), ToJson(KnownFeatures(on_node, desk)));
        EXPECT_LE(desk["unknown"].items().size(), 5U) << ToJson(desk["unknown"]);
      } else {
        EXPECT_EQ(ToJson(WithoutKeys(desk, {"unknown"})), ToJson(on_node)) << fleet["errors"][node].text();
      }
    }
  }
  const std::string sriov = node_ + "-xeon-gold-6230r-2s-sriov-vfs";
  EXPECT_EQ(Desk({"topology", "--node", sriov}).output, Desk({"topology", "--root", roots.at(sriov)}).output);
}

TEST_F(FromTheDesk, OnlyAChangeOfTheMachineIsWrittenAndItOutlastsARebootAndADeletion) {
  machine_.AddNvidiaGpu("0000:01:00.0", 0);
  machine_.Write("/sys/class/net/lo/operstate", "unknown");
  machine_.Write("/proc/modules", "nvidia 1 0\n");
  Configure(
      "{rescanInterval: 500ms, nfd: {rules: false}, pools: [{name: every, nodeSelector: {}, config: {cores: "
      "{keepShared: 3}}}]}");
  StartReady();
  ASSERT_TRUE(FactBecomes("driver/gpu.nvidia", "nvidia 550.107.02"));
  AwaitInventory();
  EXPECT_EQ(cluster_->Get(InventoryPath(node_))["metadata"]["ownerReferences"].items().at(0)["uid"],
            Node()["metadata"]["uid"]);
  EXPECT_THAT(cluster_->Kubectl({"get", "nodeinventory", node_}),
              ContainsRegex("every +8 +16 GiB +1 x nvidia .*A100.* 550.107.02 +6.1.0-1-amd64"));
  EXPECT_THAT(daemon_->Get("/metrics").body, AllOf(ContainsRegex("assay_accelerator_info.*550.107.02.*A100"),
                                                   ContainsRegex("assay_kernel_info.*6.1.0-1-amd64")));
  EXPECT_EQ(DeskJson({"labels", "--node", node_})["assay.node/cores.reservable"].text(), "5") << "the pool's settings";
  EXPECT_EQ(Desk({"diff", "node/" + node_}).output, "no changes\n");

  const auto writes = InventoryWrites();
  daemon_->Stop(SIGKILL);
  machine_.Write("/sys/class/net/veth1234/operstate", "up");
  machine_.Write("/proc/modules", "veth 1 0\nnvidia 1 0\n");
  ASSERT_TRUE(HasPublishedInventory(StartReady()));
  AwaitAnotherPass();
  daemon_->Stop(SIGTERM);
  EXPECT_EQ(InventoryWrites(), writes);

  machine_.Write("/proc/sys/kernel/osrelease", "6.8.0\n");
  StartReady();
  EXPECT_TRUE(EventSays({"kernel: 6.1.0-1-amd64 -> 6.8.0"}));
  cluster_->Delete(InventoryPath(node_));
  ASSERT_TRUE(FactBecomes("kernel", "6.8.0"));
  machine_.RemoveFunction("0000:01:00.0");
  EXPECT_TRUE(EventSays({"device/gpu/0000:01:00.0: nvidia", "-> none"}));
  EXPECT_THAT(
      Desk({"changes", "--since", "24h", "--node", node_}).output,
      ContainsRegex(" kernel +kernel +6.1.0-1-amd64 +6.8.0\n.* hardware +device/gpu/0000:01:00.0 +nvidia .* -\n"));
  EXPECT_EQ(Desk({"changes", "--since", "2200-01-01T00:00:00Z", "--node", node_}).output, "no changes\n");

  cluster_->Delete(NodePath());
  AwaitAnotherPass();
  const auto writes_without_node = InventoryWrites();
  cluster_->Delete(InventoryPath(node_));
  AwaitAnotherPass();
  EXPECT_EQ(InventoryWrites(), writes_without_node) << "the garbage collector would delete it again";
  cluster_->CreateNode(node_);
  ASSERT_TRUE(FactBecomes("kernel", "6.8.0"));

  daemon_->Stop(SIGTERM);
  EXPECT_THAT(Assay({"prune"}).output, HasSubstr("- NodeInventory\n"));
  Configure("instance: second");
  StartReady();
  AwaitAnotherPass();
  EXPECT_FALSE(cluster_->Find(InventoryPath(node_)));
  EXPECT_EQ(daemon_->Metric(R"(assay_api_requests_total{code="200",resource="nodeinventories")"), 0);
}

TEST_F(FromTheDesk, ADaemonMayWriteOnlyItsOwnInventory) {
  const std::string token = cluster_->DaemonToken(node_);
  const auto create = [&](const std::string& name) {
    return cluster_->Call({.method = "POST",
                           .path = fmt::format("{}?dryRun=All", kInventoriesPath),
                           .body = ToValue({.name = name}, NodeInventory()),
                           .token = token});
  };
  EXPECT_TRUE(Eventually([&] { return create(node_).ok(); }));
  EXPECT_THAT(create("other").body["message"].text(), HasSubstr("only the NodeInventory of the Node"));
  const std::string other = InventoryPath(AddRecorded("other"));
  EXPECT_EQ(cluster_->Call({.method = "PUT", .path = other, .body = cluster_->Get(other), .token = token}).code, 403);
  EXPECT_EQ(cluster_->Call({.method = "DELETE", .path = other, .token = token}).code, 403);
}

TEST_F(FromTheDesk, OneCommandTellsWhichNodesARuleMatchesAndWhatAConfigurationChanges) {
  machine_.Write("/boot/config-6.1.0-1-amd64", "CONFIG_BPF=y\n");
  const std::string plain = AddRecorded("plain");
  machine_.AddNvidiaGpu("0000:01:00.0", 0);
  for (const char* suffix : {"gpu-a", "gpu-b"}) AddRecorded(suffix);
  const std::string rules = files_.Write("rules.yaml", R"(
- {name: gpu, labels: {gpu: "1"}, matchFeatures: [{feature: assay.accelerator, matchExpressions: {vendor: {op: In, value: [nvidia]}}}]}
- {name: bpf, labels: {bpf: "1"}, matchFeatures: [{feature: kernel.config, matchExpressions: {BPF: {op: Exists}}}]})");
  EXPECT_THAT(Desk({"rules", "test", "-f", rules, "-l", Selector()}).output,
              ContainsRegex("/gpu\n  matches 2 nodes .*gpu-b.\n  does not match " + plain +
                            "\n.*there are no instances\n"
                            ".*/bpf\n  is unknown on 3 nodes"));
  const std::string saved = files_.Write("features.json", Desk({"features", "--node", plain, "-o", "json"}).output);
  EXPECT_EQ(AssayJson({"rules", "test", "-f", rules, "--features", saved})["rules"].items().at(1)["result"].text(),
            "undecided");

  const std::string config =
      files_.Write("new.yaml", "{nfd: {rules: false}, devices: {declared: [{name: a, path: /dev/a}]}}");
  const ProcessResult diff = Desk({"diff", "-l", Selector(), "--config", config, "--rules", rules});
  EXPECT_THAT(
      diff.output,
      ContainsRegex(
          "== 2 nodes .*\\+ label feature.node.kubernetes.io/gpu=1\n.*/bpf is unknown.*\\? slices is unknown.*== " +
          plain));
  const std::string as_claims = files_.Write("claims.yaml", "cores: {offerAs: claims}");
  EXPECT_THAT(Desk({"diff", "--node", plain, "--config", as_claims}).output,
              AllOf(HasSubstr("+ label"), testing::Not(HasSubstr("slices is unknown"))));
  EXPECT_EQ(Yaml(Desk({"runtimes", "-l", Selector(), "-o", "yaml"}).output), DeskJson({"runtimes", "-l", Selector()}));
  EXPECT_THAT(Desk({"labels", "--node", "no-such"}).errors, HasSubstr("there is no Node no-such"));
}

TEST_F(FromTheDesk, ARuleIsTriedAmongTheInstalledRulesAndNodeFeatures) {
  const std::string card = AddRecorded("card");
  const std::string plain = AddRecorded("plain");
  Put(kNodeFeaturesPath,
      Yaml(fmt::format("{{apiVersion: nfd.k8s-sigs.io/v1alpha1, kind: NodeFeature, metadata: {{name: {0}, labels: "
                       "{{nfd.node.kubernetes.io/node-name: {0}}}}}, spec: {{labels: {{reported: '1'}}, features: "
                       "{{flags: {{vendor.card: {{elements: {{fast: {{}}}}}}}}}}}}}}",
                       card)));
  ApplyRules("desk-a",
             "[{name: base, labels: {base: '1'}, matchFeatures: [{feature: vendor.card, matchExpressions: {fast: {op: "
             "Exists}}}]}]");
  ApplyRules("desk-b", "[{name: replaced, vars: {stale: '1'}}]");
  ApplyRules("desk-c", "[{name: last, labels: {taken: theirs}}]");
  const std::string rules = files_.Write("rules.yaml", R"(
apiVersion: nfd.k8s-sigs.io/v1alpha1
kind: NodeFeatureRule
metadata: {name: desk-b}
spec:
  rules:
  - {name: fast, labels: {fast: "1"}, matchFeatures: [{feature: vendor.card, matchExpressions: {fast: {op: Exists}}}]}
  - {name: later, labels: {later: "1", taken: ours}, matchFeatures: [{feature: rule.matched, matchExpressions: {base: {op: Exists}, stale: {op: DoesNotExist}}}]})");
  const ProcessResult all = Desk({"rules", "test", "-f", rules, "-l", Selector()});
  const std::string outcome = fmt::format("\n  matches {}\n  does not match {}\n", card, plain);
  EXPECT_THAT(all.output,
              AllOf(HasSubstr("desk-b/fast" + outcome), HasSubstr("desk-b/later" + outcome), Not(HasSubstr("desk-a"))));
  EXPECT_THAT(all.errors, HasSubstr("is overridden by rule/desk-c/last"));
  EXPECT_THAT(
      DeskJson({"rules", "test", "-f", rules, "--node", card})["labels"].ToStringMap(),
      ElementsAre(testing::Key("feature.node.kubernetes.io/fast"), testing::Key("feature.node.kubernetes.io/later")));
}

TEST_F(FromTheDesk, NamesThePodsThatHoldCoresAndCallsACorruptReportUnknown) {
  cluster_->CreateNamespace(node_);
  // More than are asked for, or unpacked, at once.
  constexpr int kNodes = 18;
  for (int i = 0; i < kNodes; ++i) {
    const std::string node = AddOther(std::to_string(i));
    Value pod =
        Yaml(fmt::format("{{metadata: {{name: holder-{}}}, spec: {{containers: [{{name: c, image: none}}]}}}}", i));
    pod.At("spec").At("nodeName") = node;
    const std::string uid = kube::UidOf(cluster_->Create(fmt::format("/api/v1/namespaces/{}/pods", node_), pod));
    Value patch;
    patch.At("metadata").At("annotations").At(kCoresAnnotation) = FormatCoreReport(
        {.map = {.groups = {{.numa_node = 0}}, .reservable = {4}}, .free = {2}, .pods = {{uid, {{2}, {0}}}}});
    cluster_->MergePatch("/api/v1/nodes/" + node, patch);
  }
  const std::string corrupt = AddRecorded("corrupt");
  cluster_->MergePatch("/api/v1/nodes/" + corrupt, Yaml(R"(metadata: {annotations: {assay.node/cores: '{"v":1}'}})"));

  const std::string page = Desk({"map", "-l", Selector()}).output;
  for (int i = 0; i < kNodes; ++i) EXPECT_NE(page.find(fmt::format("holder-{}\"", i)), std::string::npos) << i;
  EXPECT_THAT(DeskJson({"map", "--node", corrupt})["nodes"][corrupt]["coresProblem"].text(),
              HasSubstr("malformed groups"));
  EXPECT_THAT(Desk({"nodes", "-l", Selector()}).output,
              AllOf(ContainsRegex("\n18 [^\n]* 36 "), ContainsRegex("\n1 [^\n]* unknown "),
                    HasSubstr("free cores are unknown:\n  " + corrupt + ": assay.node/cores: malformed groups")));
  EXPECT_THAT(Desk({"topology", "--node", corrupt}).errors, HasSubstr("which pods hold cores is unknown"));
}

TEST_F(FromTheDesk, TellsWhichNodesCanRunAnImageAndNeverGuesses) {
  FaultyRegistry registry;
  const BuiltImage image = SingleImage("linux/amd64");
  const std::string name = registry.Push("app:1", image);
  registry.Push("app:" + oci::FallbackTagOf(image.top().digest),
                ReferrersIndex({ArtifactOf(image.top(), kCompatibilityArtifactType, R"(compatibilities:
- {tag: gpu, rules: [{name: g, matchFeatures: [{feature: pci.device, matchExpressions: {vendor: {op: In, value: [10de]}}}]}]}
- {tag: bpf, rules: [{name: b, matchFeatures: [{feature: kernel.config, matchExpressions: {BPF: {op: Exists}}}]}]})")}));
  const auto check = [&](std::vector<std::string> flags) {
    flags.insert(flags.begin(), {"image", name, "--plain-http", "--compat"});
    return Desk(std::move(flags));
  };
  machine_.Write("/boot/config-6.1.0-1-amd64", "CONFIG_BPF=y\n");
  machine_.AddFunction({"0000:02:00.0", 0x020000, 0x8086, 0x1572});
  const std::string plain = AddRecorded("plain");
  machine_.AddNvidiaGpu("0000:01:00.0", 0);
  const std::string gpu = AddRecorded("gpu-a");
  AddRecorded("gpu-b");
  const std::string bare = AddOther("bare");

  const ProcessResult all = check({"-l", Selector(), "--tags", "gpu"});
  EXPECT_EQ(all.exit_code, 0) << all.errors;
  EXPECT_THAT(all.output, ContainsRegex("== 2 nodes .*gpu-b.: compatible\n.*== " + plain +
                                        ": incompatible\n.*vendor is \"8086\".*== " + bare +
                                        ": unknown\n.*can run on 2 of 4 nodes; for 1 it is unknown"));
  EXPECT_EQ(check({"-l", Selector(), "--tags", "gpu", "--every-node"}).exit_code, 1);
  EXPECT_EQ(check({"--node", gpu, "--node", bare, "--every-node"}).exit_code, 1);
  EXPECT_EQ(check({"--node", "node/" + gpu, "--every-node"}).exit_code, 0);
  const ProcessResult unknown = check({"--node", plain, "-o", "json"});
  EXPECT_EQ(unknown.exit_code, 1);
  EXPECT_THAT(unknown.errors, HasSubstr("check on the node"));
  EXPECT_EQ(Yaml(unknown.output)["result"].text(), "unknown") << "no inventory has the kernel's options";
  EXPECT_EQ(check({"--root", machine_.root(), "--tags", "bpf"}).exit_code, 0);
}

TEST_F(FromTheDesk, ShowsWhatIsFreeWhoHoldsTheRestAndTheOddOneOut) {
  for (const int i : {1, 2, 3}) machine_.AddNvidiaGpu(fmt::format("0000:0{}:00.0", i), i);
  const std::string node = AddRecorded("a");
  AddRecorded("b");
  machine_.Write("/sys/module/nvidia/version", "535.1\n");
  const std::string odd = AddRecorded("c");
  cluster_->CreateNamespace(node_);
  const auto offer = [&](const std::string& driver, std::string_view devices) {
    cluster_->Create(kSlicesPath,
                     Yaml(fmt::format("{{metadata: {{generateName: s-, labels: {{desk: {3}}}}}, spec: {{driver: {0}, "
                                      "nodeName: {1}, pool: {{name: {1}, generation: 1, resourceSliceCount: 1}}, "
                                      "devices: {2}}}}}",
                                      driver, node, devices, node_)));
  };
  offer("assay.node",
        "[{name: gpu-0000-01-00-0, attributes: {kind: {string: gpu}}}, {name: gpu-0000-02-00-0, attributes: {kind: "
        "{string: gpu}}}]");
  offer("gpu.example.com", "[{name: gpu-7, attributes: {resource.kubernetes.io/pciBusID: {string: '0000:03:00.0'}}}]");
  const std::string claims = fmt::format("/apis/resource.k8s.io/v1/namespaces/{}/resourceclaims", node_);
  std::vector<std::string> consumers;
  for (const int i : {1, 2, 3, 4, 5}) consumers.push_back(fmt::format("{{resource: pods, name: t{0}, uid: u{0}}}", i));
  for (const auto& [driver, device] : StringMap{{"assay.node", "gpu-0000-02-00-0"}, {"gpu.example.com", "gpu-7"}}) {
    Put(claims, Yaml(fmt::format("{{metadata: {{name: {}}}, spec: {{devices: {{requests: [{{name: r, exactly: "
                                 "{{deviceClassName: c}}}}]}}}}}}",
                                 driver)));
    cluster_->MergePatch(
        fmt::format("{}/{}/status", claims, driver),
        Yaml(fmt::format(
            "status: {{allocation: {{devices: {{results: [{{request: r, driver: {}, pool: {}, device: {}}}]}}}}, "
            "reservedFor: [{}]}}",
            driver, node, device, Join(consumers, ", "))));
  }
  Value pod = Yaml(
      "{metadata: {name: holder}, spec: {containers: [{name: c, image: none, resources: {limits: {xilinx.com/fpga: "
      "3}}}]}}");
  pod.At("spec").At("nodeName") = node;
  const std::string uid = kube::UidOf(cluster_->Create(fmt::format("/api/v1/namespaces/{}/pods", node_), pod));
  const CoreReport cores{
      .map = {.groups = {{.numa_node = 1}}, .reservable = {4}}, .free = {2}, .pods = {{uid, {{2}, {0}}}}};
  Value patch =
      Yaml("status: {capacity: &all {xilinx.com/fpga: '4', volcano.sh/vgpu-memory: '81920'}, allocatable: *all}");
  patch.At("metadata").At("annotations").At(kCoresAnnotation) = FormatCoreReport(cores);
  patch.At("metadata").At("annotations").At(kHealthAnnotation) =
      FormatHealthAnnotation({.faults = {{"gpu-0000-01-00-0", {FaultReason::kXid, "Xid 79"}}}}, {});
  cluster_->MergePatch("/api/v1/nodes/" + node + "/status", patch);
  EXPECT_THAT(Desk({"slices", "--node", node}).output, ContainsRegex("UNHEALTHY.*gpu-0000-01-00-0 +Xid +Xid 79"));

  EXPECT_THAT(
      Desk({"nodes", "-l", Selector()}).output,
      AllOf(
          ContainsRegex(
              "\n2 [^\n]* 2 [^\n]* gpu:1/2,gpu.example.com:0/1,xilinx.com/fpga:1/4 +nvidia 550.107.02 +6.1.0-1-amd64"),
          HasSubstr(odd + "\n    driver/gpu.nvidia is nvidia 535.1, where 2 similar nodes have nvidia 550.107.02\n")));
  EXPECT_THAT(Desk({"nodes", "--node", odd, "-o", "wide"}).output,
              ContainsRegex("INVENTORY\n" + odd + " .*535.1.* present\n$"));
  EXPECT_THAT(Desk({"topology", "--node", node}).output,
              AllOf(ContainsRegex("GPU 0000:02:00.0[^\n]*\n[^\n]*gpu-0000-02-00-0: held by claim " + node_ +
                                  "/assay.node for pod t1, t2, t3, t4 and 1 more\n"),
                    ContainsRegex("GPU 0000:03:00.0[^\n]*\n[^\n]*gpu.example.com/gpu-7: held by claim"),
                    ContainsRegex("NUMA node 1.*2 reserved cores: pod " + node_ + "/holder, required"),
                    HasSubstr("3 of 4 xilinx.com/fpga: held by pod " + node_ + "/holder")));
}

TEST_F(FromTheDesk, ABadInventoryIsShownAsSuchAndNoTextOfANodeControlsTheTerminal) {
  const std::string hostile =
      "<b>\x1b[2J\xc2\x9b"
      "1m\xe2\x80\xae\xe2\x80\xac\nforged";
  const std::string good = AddRecorded("good", [&hostile](NodeInventory& inventory) {
    const auto put = [&inventory]<class T>(const char* name, T value) {
      inventory.sections[name] =
          *stored::PackSection(Probed<T>{{ProbeOutcome::kFound, {}, {"\x1b"}}, std::move(value)});
    };
    put("accelerators",
        Accelerators{{.vendor = hostile, .product = hostile, .pci_address = hostile, .driver = hostile}});
    put("runtimes", Runtime{.name = hostile, .handlers = {{.name = hostile, .reason = hostile}}});
    put("network", NetworkAdapters{{.pci_address = hostile, .interfaces = {hostile}}});
    put("nfd/usb", Features{.flags = {{hostile, {hostile}}}, .unknown = {hostile}});
    inventory.facts["kernel"] = hostile;
    inventory.changes = {{"2025-01-02T03:04:05Z", hostile, hostile, hostile, hostile}};
  });
  const std::string missing = AddOther("missing");
  const std::string corrupt = AddRecorded("corrupt");
  cluster_->MergePatch(InventoryPath(corrupt), Yaml("spec: {sections: {cpu: AAAA}}"));
  const std::string newer = AddRecorded("newer");
  cluster_->MergePatch(InventoryPath(newer), Yaml("spec: {version: 2, shape: [other]}"));
  const std::string huge =
      AddRecorded("huge", [](NodeInventory& it) { it.sections["pci"] = std::string(kMaxInventoryBytes, 'A'); });

  for (const char* command : {"nodes", "changes", "topology", "features", "labels", "runtimes", "slices", "diff"}) {
    for (const char* format : {"text", "json"}) {
      const ProcessResult result = Desk({command, "-l", Selector(), "-o", format});
      const std::string all = result.output + result.errors;
      EXPECT_EQ(result.exit_code, 0) << all;
      EXPECT_THAT(all, AllOf(HasSubstr(good), HasSubstr("is missing"), HasSubstr("is corrupt"), HasSubstr("is newer")))
          << command;
      for (const char* control : {"\x1b", "\xc2\x9b", "\x80\xae", "\nforged"})
        EXPECT_THAT(all, Not(HasSubstr(control))) << command << " " << format;
    }
  }
  EXPECT_THAT(Desk({"topology", "--node", good, "-o", "svg"}).output,
              AllOf(HasSubstr("&#60;b&#62;"), Not(HasSubstr("<b>"))));
  EXPECT_THAT(Desk({"topology", "--node", good, "-o", "yaml"}).output,
              AllOf(HasSubstr("<b>"), Not(HasSubstr("\x1b")), Not(HasSubstr("\xc2\x9b"))));
  const Value errors = DeskJson({"labels", "-l", Selector()})["errors"];
  EXPECT_THAT(errors.ToStringMap(),
              ElementsAre(testing::Pair(corrupt, HasSubstr("checksum")), testing::Pair(huge, HasSubstr("limit")),
                          testing::Key(missing), testing::Pair(newer, HasSubstr("version 2"))));
  EXPECT_EQ(Desk({"labels", "--node", missing}).exit_code, 1);
}

TEST_F(FromTheDesk, AMissingRightNamesTheRoleAndThatRoleIsEnough) {
  cluster_->InstallManifests();
  const std::string node = AddRecorded("a");
  const std::string person = cluster_->CertificateKubeconfig(node_, "people");
  EXPECT_THAT(Desk({"topology", "--node", node}, person).errors, HasSubstr("ClusterRole assay-viewer"));
  Put("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings",
      Yaml(fmt::format("{{metadata: {{name: {0}}}, roleRef: {{kind: ClusterRole, name: assay-viewer}}, subjects: "
                       "[{{kind: User, name: {0}}}]}}",
                       node_)));
  ASSERT_TRUE(Eventually([&] { return Desk({"topology", "--node", node}, person).exit_code == 0; }));
  for (const char* command : {"nodes", "changes", "topology", "diff"}) {
    const ProcessResult result = Desk({command, "-l", Selector()}, person);
    EXPECT_EQ(result.exit_code, 0) << command;
    EXPECT_THAT(result.errors, Not(HasSubstr("403"))) << command;
  }
}

}  // namespace
}  // namespace assay::test
