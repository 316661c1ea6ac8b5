#include <gmock/gmock.h>

#include "lib/base/json.h"
#include "tests/lab/node_machine.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::HasSubstr;

// Other tests run the webhook and the claim controller on the host. Here they are pods, with the chart's restrictions.
class ChartPods : public testing::Test {
 protected:
  void TearDown() override {
    if (HasFailure()) std::cerr << node_.Diagnosis();
    node_.cluster().Delete("/api/v1/namespaces/default/pods");
    node_.UninstallChart();
  }

  Value AwaitReadyPodOf(std::string_view component) {
    const std::string path =
        fmt::format("/api/v1/namespaces/assay/pods?labelSelector=app.kubernetes.io/component={}", component);
    Value pods;
    Eventually([&] { return !(pods = node_.cluster().Get(path))["items"].items().empty(); });
    const std::string name = pods["items"].items().at(0)["metadata"]["name"].text();
    node_.AwaitPodReady(name, "assay");
    return node_.Pod(name, "assay");
  }

  // In place of the cluster's network, by which the API server would reach the pod.
  void ForwardToWebhook(const LoopbackPort& port, const Value& pod) {
    node_.Run(fmt::format("iptables -t nat -I PREROUTING -d 10.0.2.15 -p tcp --dport 8443 -j DNAT --to {}",
                          pod["status"]["podIP"].text()));
    node_.Monitor(fmt::format("hostfwd_add network tcp:{}-:8443", port.address()));
  }

  NodeMachine& node_ = NodeMachine::Shared();
};

TEST_F(ChartPods, TheWebhooksPodLatchesAndMarksPodsThatTheKubeletThenRuns) {
  node_.InstallChart("{immediateAllocation: {enabled: true}, extender: {enabled: true}, images: {inExtender: false}}");
  node_.cluster().Kubectl({"scale", "--namespace=assay", "deployment/assay-gate", "--replicas=1"});
  const LoopbackPort port;
  ForwardToWebhook(port, AwaitReadyPodOf("gate"));
  ASSERT_TRUE(node_.webhook().SetClientConfig(port.number()).ok());

  const Value required = Yaml(fmt::format(R"(
metadata: {{name: required}}
spec: {{containers: [{{name: app, image: "{}", resources: {{limits: {{cpu: 2, assay.node/reserved-cores: 1}}}}}}]}})",
                                          NodeMachine::kBusyboxImage));
  const auto reviews_on_the_host = [this] { return node_.webhook().process().Metric("assay_gate_reviews_total"); };
  ApiReply reply;
  ASSERT_TRUE(Eventually([&] {
    const double before = reviews_on_the_host();
    reply = node_.cluster().Call({"POST", "/api/v1/namespaces/default/pods?dryRun=All", required});
    return reply.ok() && reviews_on_the_host() == before;
  })) << ToJson(reply.body);

  EXPECT_THAT(ToJson(node_.cluster().Create("/api/v1/namespaces/default/pods", required)), HasSubstr("ASSAY_LATCH"));
  const Value marked =
      node_.cluster().Create("/api/v1/namespaces/default/pods", Yaml(fmt::format(R"(
metadata: {{name: marked, annotations: {{reserved-cores.assay.node/app: "1"}}}}
spec: {{containers: [{{name: app, image: "{}", resources: {{requests: {{cpu: 2}}}}}}]}})",
                                                                                 NodeMachine::kBusyboxImage)));
  EXPECT_EQ(marked["spec"]["containers"].items().at(0)["resources"]["limits"]["assay.node/placement"].text(), "0");
  for (const char* name : {"required", "marked"}) {
    node_.AwaitPodReady(name);
    EXPECT_THAT(node_.Exec(name, {"sh", "-c", "echo $ASSAY_RESERVED_CPUS"}), testing::AnyOf("2-3\n", "4-5\n", "6-7\n"));
  }
  AwaitReadyPodOf("extender");
  EXPECT_TRUE(node_.cluster().Get("/api/v1/namespaces/assay/secrets/assay-extender-client")["data"].Has("tls.key"));
  EXPECT_EQ(AwaitReadyPodOf("claims")["status"]["containerStatuses"].items().at(0)["restartCount"].integer(), 0);
}

}  // namespace
}  // namespace assay::test
