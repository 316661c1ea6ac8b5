#include "tests/cluster/daemon_fixture.h"

#include <algorithm>

#include "probes/nfd/local_files.h"

namespace assay::test {

ControlPlane& DaemonTest::Cluster() {
  static bool has_crds = false;
  if (!std::exchange(has_crds, true)) ControlPlane::Shared().InstallCrds();
  return ControlPlane::Shared();
}

void DaemonTest::SetUp() {
  REQUIRE_CLUSTER();
  static int serial = 0;
  cluster_ = &Cluster();
  node_ = fmt::format("daemon-{}", ++serial);
  cluster_->CreateNode(node_);
}

void DaemonTest::TearDown() {
  daemon_.reset();
  if (cluster_ == nullptr) return;
  for (const std::string& path : made_) cluster_->Delete(path);
  cluster_->Delete(NodePath());
  cluster_->Delete(fmt::format("{}/{}", kInventoriesPath, node_));
}

RunningDaemon& DaemonTest::Start(const std::string& kubeconfig) {
  daemon_.reset();
  daemon_ = std::make_unique<RunningDaemon>(node_, machine_.root(),
                                            kubeconfig.empty() ? cluster_->DaemonKubeconfig(node_) : kubeconfig,
                                            std::vector<std::string>{"--config", config_path_});
  return *daemon_;
}

RunningDaemon& DaemonTest::StartReady(const std::string& kubeconfig) {
  Start(kubeconfig).AwaitReady();
  return *daemon_;
}

void DaemonTest::WriteFeatures(std::string_view file, std::string_view content) const {
  machine_.Write(fmt::format("{}/{}", kFeaturesDirectory, file), content);
}

void DaemonTest::Put(const std::string& collection, const Value& object) {
  const std::string path = collection + "/" + object["metadata"]["name"].text();
  made_.insert(path).second ? cluster_->Create(collection, object) : cluster_->MergePatch(path, object);
}

void DaemonTest::ApplyRules(const std::string& name, std::string_view rules) {
  Value object = Yaml(
      fmt::format("{{apiVersion: nfd.k8s-sigs.io/v1alpha1, kind: NodeFeatureRule, metadata: {{name: {}}}}}", name));
  object.At("spec").At("rules") = Yaml(rules);
  Put(kRulesPath, object);
}

void DaemonTest::ApplyNodeFeature(const std::string& name, std::string_view spec) {
  Value object =
      Yaml(fmt::format("{{apiVersion: nfd.k8s-sigs.io/v1alpha1, kind: NodeFeature, "
                       "metadata: {{name: {}, labels: {{nfd.node.kubernetes.io/node-name: {}}}}}}}",
                       name, node_));
  object.At("spec") = Yaml(spec);
  Put(kNodeFeaturesPath, object);
}

ProcessResult DaemonTest::Assay(std::vector<std::string> arguments) const {
  arguments.insert(arguments.end(), {"--kubeconfig", cluster_->kubeconfig(), "--node-name", node_, "--root",
                                     machine_.root(), "--config", config_path_});
  return RunAssay(std::move(arguments));
}

testing::AssertionResult DaemonTest::LabelBecomes(const std::string& key,
                                                  const std::optional<std::string>& value) const {
  std::optional<std::string> seen;
  const bool reached = Eventually([&] {
    const StringMap labels = Labels();
    seen = labels.contains(key) ? std::optional(labels.at(key)) : std::nullopt;
    return seen == value;
  });
  return reached ? testing::AssertionSuccess()
                 : testing::AssertionFailure() << key << " is " << seen.value_or("absent");
}

Value DaemonTest::ReadyCondition() const {
  const Value node = Node();
  for (const Value& condition : node["status"]["conditions"].items()) {
    if (condition["type"].text() == "AssayReady") return condition;
  }
  return Value();
}

std::vector<Value> DaemonTest::Slices() const {
  return cluster_->Get(fmt::format("{}?fieldSelector=spec.nodeName={}", kSlicesPath, node_))["items"].items();
}

testing::AssertionResult DaemonTest::EventSays(const std::vector<std::string>& parts) const {
  std::vector<std::string> notes;
  const bool said = Eventually([&] {
    const Value events = cluster_->Get("/api/v1/namespaces/default/events?fieldSelector=involvedObject.name=" + node_);
    notes.clear();
    for (const Value& event : events["items"].items()) notes.push_back(event["message"].text());
    return std::ranges::any_of(notes, [&parts](const std::string& note) {
      return std::ranges::all_of(parts,
                                 [&note](const std::string& part) { return note.find(part) != std::string::npos; });
    });
  });
  return said ? testing::AssertionSuccess() : testing::AssertionFailure() << "the events are:\n" << Join(notes, "\n");
}

std::string DaemonTest::DoctorOnThisNode() const {
  const Value report = Yaml(Assay({"doctor", "-o", "json"}).output);
  std::string lines;
  for (const Value& finding : report["findings"].items()) {
    if (!finding["problem"].text().starts_with(node_ + ":")) continue;
    lines += fmt::format("{} {} ({})\n", finding["severity"].text(), finding["problem"].text(), finding["cure"].text());
  }
  return lines;
}

size_t DaemonTest::Writes() const {
  return static_cast<size_t>(std::ranges::count_if(cluster_->WritesOf(node_), [](const AuditRecord& write) {
    return write.resource != "events" && write.resource != "nodeinventories";
  }));
}

// Problems are counted at the end of a pass, and a bad reload is one that changes nothing else.
void DaemonTest::AwaitAnotherPass() const {
  const std::string good = files_.Read("assay.yaml");
  for (const double problems : {1, 0}) {
    Configure(problems == 1 ? "broken: true" : good);
    ASSERT_TRUE(Eventually([&] { return daemon_->Metric(R"(assay_problems{origin="config")") == problems; }));
  }
}

void DaemonTest::AwaitInventory() const {
  ASSERT_TRUE(Eventually([this] {
    const Value inventory = cluster_->Find(fmt::format("{}/{}", kInventoriesPath, node_)).value_or(Value());
    return inventory["spec"]["sections"].Has("offer") && daemon_->Metric("assay_inventory_published") == 1;
  }));
}

}  // namespace assay::test
