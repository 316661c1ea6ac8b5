#include <csignal>

#include "lib/base/json.h"
#include "lib/base/yaml.h"
#include "tests/lab/running_webhook.h"
#include "tests/scheduling/fixture.h"
#include "tests/support/paths.h"

namespace assay::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kSpace = "/api/v1/namespaces/placing";

// The chart is installed, and what its pods would run is run here with their arguments, files and service account.
class Installed : public PlacementTest {
 protected:
  void TearDown() override {
    extender_.reset();
    if (cluster_ != nullptr) {
      cluster_->StopScheduler();
      cluster_->Helm({"uninstall", "assay", "--namespace=placing", "--ignore-not-found"});
      // Or the next scheduler would wait for this one's to run out.
      cluster_->Delete("/apis/coordination.k8s.io/v1/namespaces/placing/leases");
    }
    PlacementTest::TearDown();
  }

  // A test that asks for the webhook must run it.
  void Install(const std::string& values, bool with_webhook = false) const {
    cluster_->Helm(
        {"upgrade", "--install", "assay", SourcePath("daemonset/chart"), "--namespace=placing", "--create-namespace",
         fmt::format("--set=crds.install=false,admission.enabled={0},images.inExtender={0}", with_webhook),
         "--values=-"},
        values);
  }
  std::string Token() const {
    return cluster_
        ->Create(fmt::format("{}/serviceaccounts/assay-extender/token", kSpace), Value::Map())["status"]["token"]
        .text();
  }
  std::string Kubeconfig() const { return cluster_->WriteKubeconfig(Value::Map({{"token", Token()}})); }
  void Mount(const std::string& secret, const std::string& directory) const {
    const Value object = cluster_->Get(fmt::format("{}/secrets/{}", kSpace, secret));
    for (const auto& [name, data] : object["data"].members()) {
      files_.Write(fmt::format("{}/{}", directory, name), DecodeBase64(data.text()).value());
    }
  }
  void RunExtenderOf(const std::string& deployment) {
    const Value object = cluster_->Get("/apis/apps/v1/namespaces/placing/deployments/" + deployment);
    std::vector<std::string> arguments =
        object["spec"]["template"]["spec"]["containers"].items().at(0)["args"].ToStrings();
    for (std::string& argument : arguments) {
      if (const size_t path = argument.find("=/"); path != std::string::npos) argument.insert(path + 1, files_.root());
    }
    extender_.emplace(Kubeconfig(), std::move(arguments));
  }
  // With the shipped configuration, but for where the extender and the API server are.
  Service RunScheduler(const std::string& config_map, std::string_view scheme, const std::string& kubeconfig) const {
    const Value object = cluster_->Get(fmt::format("{}/configmaps/{}", kSpace, config_map));
    Value configuration = Yaml(object["data"]["scheduler.yaml"].text());
    EXPECT_EQ(configuration["apiVersion"].text(), "kubescheduler.config.k8s.io/v1");
    configuration.At("clientConnection").At("kubeconfig") = kubeconfig;
    std::vector<Value> entries = configuration["extenders"].items();
    for (Value& entry : entries) entry.At("urlPrefix") = fmt::format("{}://127.0.0.1:{}/v1", scheme, extender_->port());
    configuration.At("extenders") = entries;
    return {{"kube-scheduler", "--secure-port=0", "--config=" + files_.Write("scheduler.yaml", ToYaml(configuration))},
            files_.Path("scheduler.log")};
  }
  std::string Doctor() const { return Assay({"doctor"}).output; }

  Tree files_;
  std::optional<RunningExtender> extender_;
};

TEST_F(Installed, ASecondSchedulerPlacesAndRequeuesPodsUnderTheChartsAccount) {
  Install("scheduler: {enabled: true}");
  AddNode({"n", WithHolder(VacantReport({4, 4}), "other", {2, 2})});
  RunExtenderOf("assay-scheduler");
  const Service scheduler = RunScheduler("assay-scheduler", "http", Kubeconfig());
  Value pod = PodObject({"p", 3, "numa"});
  pod.At("spec").At("schedulerName") = "assay";
  AddPod(pod);
  ASSERT_THAT(AwaitRefusal("p"), HasSubstr("too few free cores")) << scheduler.LogTail();
  SetReport("n", VacantReport({4, 4}));
  EXPECT_EQ(AwaitNodeOf("p"), "n");
  EXPECT_THAT(extender_->Log(), Not(HasSubstr("warning")));

  const auto patch = [&](std::string_view change) {
    return cluster_->Call({"PATCH", "/api/v1/namespaces/default/pods/p", Yaml(change), "", Token()});
  };
  EXPECT_TRUE(patch("metadata: {annotations: {assay.node/woken: now}}").ok());
  for (const char* change :
       {"metadata: {annotations: {other: x}}", "metadata: {labels: {a: b}}",
        "metadata: {annotations: {assay.node/cores-alignment: null}}", "spec: {activeDeadlineSeconds: 1}"}) {
    EXPECT_THAT(patch(change).body["message"].text(), HasSubstr("may change nothing")) << change;
  }

  // Beside the default scheduler it evicts nobody: that one would put the victim's replacement in the same room.
  cluster_->CreatePriorityClass(Yaml("{metadata: {name: urgent}, value: 9}"));
  Value urgent = PodObject({"urgent", 8});
  urgent.At("spec").At("schedulerName") = "assay";
  urgent.At("spec").At("priorityClassName") = "urgent";
  AddPod(urgent);
  EXPECT_THAT(AwaitRefusal("urgent"), testing::AllOf(HasSubstr("Insufficient"), Not(HasSubstr("preemption"))));
  EXPECT_EQ(Pod("urgent")["status"]["nominatedNodeName"].text(), "");
  EXPECT_EQ(NodeOf("p"), "n");
}

TEST_F(Installed, WithAllPodsTheSecondSchedulerHonoursMarkedPodsAndPreemptsWithoutOverbooking) {
  Install("scheduler: {enabled: true, allPods: true}", true);
  const RunningWebhook webhook(*cluster_, "placing");
  AddNode({"cores", VacantReport({2}), {"runc"}});
  AddNode({.name = "kata", .handlers = {"kata"}});
  cluster_->Create("/apis/node.k8s.io/v1/runtimeclasses", Yaml("{metadata: {name: kata}, handler: kata}"));
  cluster_->CreatePriorityClass(Yaml("{metadata: {name: first}, value: 9}"));
  RunExtenderOf("assay-scheduler");
  const Service scheduler = RunScheduler("assay-scheduler", "http", Kubeconfig());
  cluster_->StartScheduler();
  extender_->AwaitServing();
  // As users write them: with no marker, and for the default scheduler.
  const auto add = [this](const PodSketch& sketch, int cpus, const std::string& more = "{}") {
    Value pod = PodObject(sketch);
    pod.At("spec").At("containers") = Value::List({ContainerObject("app", 0, cpus)});
    const Value fields = Yaml(more);
    for (const auto& [key, value] : fields.members()) pod.At("spec").At(key) = value;
    AddPod(pod);
  };
  add({.name = "modest", .best_effort = 2}, 4);
  add({.name = "sandboxed", .runtime_class = "kata"}, 1);
  EXPECT_EQ(AwaitNodeOf("modest"), "cores") << scheduler.LogTail();
  EXPECT_EQ(AwaitNodeOf("sandboxed"), "kata");

  const std::string on_one_node = "nodeSelector: {kubernetes.io/hostname: kata}";
  add({"victim"}, 500, "{" + on_one_node + "}");
  ASSERT_EQ(AwaitNodeOf("victim"), "kata");
  add({"preemptor"}, 500, "{priorityClassName: first, " + on_one_node + "}");
  ASSERT_TRUE(Eventually([this] { return !client_->Get(kube::Pods().InNamespace("default"), "victim"); }));
  add({"replacement"}, 500, "{" + on_one_node + "}");
  EXPECT_EQ(AwaitNodeOf("preemptor"), "kata");
  EXPECT_THAT(AwaitRefusal("replacement"), HasSubstr("Insufficient cpu"));
  EXPECT_EQ(Pod("replacement")["spec"]["schedulerName"].text(), "assay");
  EXPECT_EQ(extender_->Metric("assay_extender_calls_total", "filter"), 2);

  // Not even a webhook that is down hands a replacement to the default scheduler.
  webhook.process().Stop(SIGKILL);
  const auto try_out = [this](const std::string& space) {
    cluster_->CreateNamespace(space);
    return cluster_->Call({"POST", "/api/v1/namespaces/" + space + "/pods?dryRun=All",
                           Yaml("{metadata: {name: late}, spec: {containers: [{name: app, image: none}]}}")});
  };
  EXPECT_THAT(try_out("default").body["message"].text(), HasSubstr("scheduler.assay.node"));
  EXPECT_TRUE(try_out("kube-system").ok());
  EXPECT_TRUE(try_out("placing").ok());
}

TEST_F(Installed, DoctorNoticesAnExtenderThatIsNeverCalledUntilTheSchedulerIsConfigured) {
  // Doctor reads every extender's record, and other tests have bound pods without a filter call.
  cluster_->Delete("/apis/coordination.k8s.io/v1/namespaces/default/leases");
  const std::string values = fmt::format("extender: {{enabled: true, schedulerTlsDir: '{}'}}", files_.Path("client"));
  Install(values);
  AddNode({"n", VacantReport({4, 4})});
  RunExtenderOf("assay-extender");
  extender_->AwaitServing();
  Mount("assay-extender-client", "client");
  // The scheduler's copy must outlive an upgrade, and the loss of the Secret that it was taken from.
  cluster_->Delete(fmt::format("{}/secrets/assay-extender-client", kSpace));
  extender_.reset();
  RunExtenderOf("assay-extender");
  extender_->AwaitServing();
  Install(values);
  const auto data_of = [this](const char* name) {
    return cluster_->Get(fmt::format("{}/secrets/{}", kSpace, name))["data"];
  };
  // A new client is made, and the server comes to trust both.
  ASSERT_TRUE(Eventually(
      [&] { return data_of("assay-extender-client")["ca.crt"] == data_of("assay-extender-tls")["ca.crt"]; }));
  EXPECT_GT(extender_->Metric("assay_extender_certificate_expiry_timestamp_seconds"), 0);
  EXPECT_THAT(Doctor(), Not(HasSubstr("no filter call")));

  cluster_->StartScheduler();
  // A pod's time of creation is kept to the second.
  Wakeup().Wait(std::chrono::seconds(1));
  AddPod(PodSketch{"ordinary"});
  ASSERT_EQ(AwaitNodeOf("ordinary"), "n");
  AddPod({"unaided", 1});
  ASSERT_EQ(AwaitNodeOf("unaided"), "n");
  EXPECT_TRUE(Eventually([this] { return testing::Value(Doctor(), HasSubstr("gets no filter call")); }));
  EXPECT_THAT(Doctor(), HasSubstr("default/unaided required cores, and the extender did not place them"));
  EXPECT_THAT(Doctor(), HasSubstr("no replica of assay-extender is ready"));
  EXPECT_EQ(extender_->Metric("assay_extender_missed_pods"), 1) << "the ordinary pod needed no call";

  const auto patch_status = [&](std::string_view change) {
    return cluster_->Call(
        {"PATCH", "/api/v1/namespaces/default/pods/ordinary/status?dryRun=All", Yaml(change), "", Token()});
  };
  EXPECT_TRUE(
      patch_status("{metadata: {annotations: {assay.node/nominated-node: a}}, status: {nominatedNodeName: a}}").ok());
  for (const char* change : {"status: {phase: Failed}", "status: {conditions: null}", "metadata: {labels: {a: b}}"}) {
    EXPECT_THAT(patch_status(change).body["message"].text(), HasSubstr("may change nothing")) << change;
  }

  cluster_->StopScheduler();
  const Service scheduler = RunScheduler("assay-extender", "https", cluster_->kubeconfig());
  AddPod({"aided", 4, "numa"});
  ASSERT_EQ(AwaitNodeOf("aided"), "n") << scheduler.LogTail();
  EXPECT_EQ(PlacementOf("aided").size(), 1);
  EXPECT_TRUE(Eventually([this] { return !testing::Value(Doctor(), HasSubstr("no filter call")); }));
}

TEST_F(Installed, ASchedulerKeepsItsCertificateFromTheFirstReleaseThroughUpgradesAndARollback) {
  const std::string values = fmt::format(
      "{{extender: {{enabled: true, schedulerTlsDir: '{}'}}, gate: {{enabled: true}}, deviceClasses: {{install: "
      "false}}, "
      "images: {{nodes: {{registries: [example.com]}}}}}}",
      files_.Path("client"));
  const auto contents = [this] {
    std::vector<Value> data;
    for (const char* name : {"extender-tls", "extender-client", "images-server", "images-client"}) {
      data.push_back(cluster_->Get(fmt::format("{}/secrets/assay-{}", kSpace, name))["data"]);
    }
    return data;
  };
  cluster_->Helm({"install", "assay", SourcePath("tests/released/4da9c69/chart.tgz"), "--namespace=placing",
                  "--create-namespace", "--set=crds.install=false", "--values=-"},
                 values);
  const std::vector<Value> released = contents();
  Mount("assay-extender-client", "client");

  Install(values);
  Install(values);
  AddNode({"n", VacantReport({4, 4})});
  RunExtenderOf("assay-extender");
  extender_->AwaitServing();
  const Service scheduler = RunScheduler("assay-extender", "https", cluster_->kubeconfig());
  AddPod({"aided", 4, "numa"});
  ASSERT_EQ(AwaitNodeOf("aided"), "n") << scheduler.LogTail();
  EXPECT_EQ(PlacementOf("aided").size(), 1);
  EXPECT_TRUE(contents() == released);

  extender_.reset();
  cluster_->Helm({"rollback", "assay", "1", "--namespace=placing"});
  EXPECT_TRUE(contents() == released);

  // Once revoked as the manual says, no rollback brings them back.
  for (const char* name : {"tls", "client"})
    cluster_->Delete(fmt::format("{}/secrets/assay-extender-{}", kSpace, name));
  Install(values);
  EXPECT_THROW(cluster_->Helm({"rollback", "assay", "1", "--namespace=placing"}), std::runtime_error);
  EXPECT_TRUE(contents().front().is_null());
}

TEST_F(Installed, WithOnlyRequiredCoresOtherPodsCostNoCallAndAreNotMissed) {
  Install("{scheduler: {enabled: true}, extender: {onlyRequiredCores: true}}");
  AddNode({"apart", WithHolder(VacantReport({4, 4}), "other", {2, 2})});
  AddNode({"empty", VacantReport({4, 4})});
  AddNode({"half", WithHolder(VacantReport({4, 4}), "another", {4, 0})});
  RunExtenderOf("assay-scheduler");
  const Service scheduler = RunScheduler("assay-scheduler", "http", Kubeconfig());
  extender_->AwaitServing();
  const auto place = [this](const PodSketch& sketch) {
    Value pod = PodObject(sketch);
    pod.At("spec").At("schedulerName") = "assay";
    AddPod(pod);
    return AwaitNodeOf(sketch.name);
  };
  ASSERT_NE(place({.name = "modest", .best_effort = 1}), "") << scheduler.LogTail();
  EXPECT_EQ(extender_->Metric("assay_extender_calls_total"), 0);
  EXPECT_EQ(extender_->Metric("assay_extender_missed_pods"), 0);
  DeletePod("modest");
  AwaitKnown(*extender_, "pods_with_cores", 0);
  EXPECT_EQ(place({"aligned", 3, "numa"}), "half") << "it is scored as well as filtered";
  EXPECT_EQ(PlacementOf("aligned").size(), 1);
}

}  // namespace
}  // namespace assay::test
