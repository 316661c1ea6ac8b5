#include <gmock/gmock.h>

#include "lib/base/json.h"
#include "tests/lab/guest_daemon.h"
#include "tests/support/run.h"
#include "tests/support/running_claim_controller.h"

namespace assay::test {
namespace {

// The card is a network adapter in the spare slot: unlike a display it can be unplugged, and its driver recovers from
// bus errors.
class NodeWithDeviceGates : public testing::Test {
 protected:
  static constexpr const char* kPods = "/api/v1/namespaces/default/pods";
  static constexpr const char* kClaims = "/apis/resource.k8s.io/v1/namespaces/default/resourceclaims";
  static constexpr const char* kPlugCard = "device_add e1000e,id=card,bus=spare,romfile=";
  static constexpr std::string_view kConfig = R"({devices: {health: {interval: 1s, recoveryDelay: 8s}, declared: [
      {name: display, pci: {vendor: 1af4, device: "1050"}}, {name: card, pci: {vendor: "8086", device: 10d3}}]}})";

  void SetUp() override {
    node_.InstallChartWithoutDaemon(fmt::format(R"(
config: {}
deviceClasses: {{extendedResources: {{example.com/display: display.declared}}}}
immediateAllocation: {{enabled: true, nodeSelector: {{kubernetes.io/hostname: none}}}})",
                                                kConfig));
    daemon_.emplace(node_);
    daemon_->Start(std::string(kConfig));
  }
  void TearDown() override {
    if (HasFailure()) std::cerr << node_.Diagnosis() << node_.TryRun("dmesg | tail -n 25").output;
    node_.cluster().Kubectl({"delete", "pods", "--all", "--timeout=2m"});
    node_.cluster().Delete(kClaims);
    daemon_.reset();
    node_.UninstallChart();
  }

  // The pod's entry has the claim's name, as the kubelet of 1.34 needs in order to report health.
  void StartWithClaim(std::string_view pod, std::string_view claim) {
    node_.cluster().Create(kPods, Yaml(fmt::format(R"(
metadata: {{name: {0}}}
spec:
  terminationGracePeriodSeconds: 1
  resourceClaims: [{{name: {1}, resourceClaimName: {1}}}]
  containers: [{{name: app, image: "{2}", resources: {{claims: [{{name: {1}}}]}}}}])",
                                                   pod, claim, NodeMachine::kBusyboxImage)));
    node_.AwaitPodReady(std::string(pod));
  }
  Value CreateClaim(std::string_view name, std::string_view metadata = "") {
    return node_.cluster().Create(kClaims, Yaml(fmt::format(R"(
metadata: {{name: {0}, {1}}}
spec: {{devices: {{requests: [{{name: it, exactly: {{deviceClassName: {0}.declared.assay.node}}}}]}}}})",
                                                            name, metadata)));
  }
  // "HEALTH in its pod, STATE in the slice", where the state is a taint's value, "offered" or "absent".
  testing::AssertionResult CardBecomes(std::string_view wanted) {
    std::string seen;
    const auto matches = [&] {
      const Value pod = node_.Pod("holder");
      std::string health;
      for (const Value& claim : pod["status"]["containerStatuses"].items().at(0)["allocatedResourcesStatus"].items()) {
        health = claim["resources"].items().at(0)["health"].text();
      }
      std::string state = "absent";
      const Value slices = node_.cluster().Get("/apis/resource.k8s.io/v1/resourceslices");
      for (const Value& slice : slices["items"].items()) {
        for (const Value& device : slice["spec"]["devices"].items()) {
          if (!device["name"].text().starts_with("card-")) continue;
          state = device.Has("taints") ? device["taints"].items().at(0)["value"].text() : "offered";
        }
      }
      seen = fmt::format("{} in its pod, {} in the slice", health, state);
      return seen == wanted;
    };
    return Eventually(matches, kNodeTimeout / 3) ? testing::AssertionSuccess() : testing::AssertionFailure() << seen;
  }

  NodeMachine& node_ =
      NodeMachine::Shared({.feature_gates = "DRADeviceTaints=true,DRAExtendedResource=true,ResourceHealthStatus=true"});
  std::optional<GuestDaemon> daemon_;
};

TEST_F(NodeWithDeviceGates, ABusErrorAndAnUnplugShowInThePodsStatusAndClearAgain) {
  constexpr std::string_view kWell = "Healthy in its pod, offered in the slice";
  node_.Monitor(kPlugCard);
  CreateClaim("card");
  StartWithClaim("holder", "card");
  ASSERT_TRUE(CardBecomes(kWell));

  // A malformed packet, which is fatal by default.
  ASSERT_THAT(node_.Monitor("pcie_aer_inject_error card MALF_TLP"), testing::HasSubstr("OK"));
  EXPECT_TRUE(CardBecomes("Unhealthy in its pod, PcieError in the slice"));
  ASSERT_TRUE(CardBecomes(kWell));

  node_.Monitor("device_del card");
  ASSERT_TRUE(CardBecomes("Unhealthy in its pod, absent in the slice"));
  ASSERT_TRUE(Eventually([&] { return node_.Monitor(kPlugCard).find("Error") == std::string::npos; }));
  EXPECT_TRUE(CardBecomes(kWell));
  const Value events = node_.cluster().Get("/api/v1/namespaces/default/events?fieldSelector=reason=DeviceRecovered");
  EXPECT_EQ(events["items"].items().size(), 2);
}

TEST_F(NodeWithDeviceGates, AnImmediateClaimOutlivesTwoPods) {
  const RunningClaimController controller(node_.cluster());
  const std::string path = fmt::format("{}/display", kClaims);
  const auto is_only_held = [&] {
    const Value consumers = node_.cluster().Get(path)["status"]["reservedFor"];
    return consumers.items().size() == 1 && consumers.items()[0]["name"].text().starts_with("assay-holder-");
  };
  CreateClaim("display", "annotations: {assay.node/allocate: immediate}");
  ASSERT_TRUE(Eventually(is_only_held, kNodeTimeout));
  const Value allocation = node_.cluster().Get(path)["status"]["allocation"];
  for (const char* pod : {"first", "second"}) {
    StartWithClaim(pod, "display");
    EXPECT_EQ(Trim(node_.Exec(pod, {"sh", "-c", "true <$ASSAY_IT_NODES && echo $ASSAY_IT_DEVICES"})),
              allocation["devices"]["results"].items().at(0)["device"].text());
    node_.cluster().Kubectl({"delete", "pod", pod, "--timeout=2m"});
    ASSERT_TRUE(Eventually(is_only_held));
    EXPECT_EQ(node_.cluster().Get(path)["status"]["allocation"], allocation);
  }
  node_.cluster().Kubectl({"delete", "resourceclaim", "display", "--timeout=1m"});
}

TEST_F(NodeWithDeviceGates, AnUnchangedPodGetsTheDeviceOfItsExtendedResource) {
  node_.cluster().Create(kPods, Yaml(fmt::format(R"(
metadata: {{name: unchanged}}
spec:
  terminationGracePeriodSeconds: 1
  containers: [{{name: app, image: "{}", resources: {{limits: {{example.com/display: 1}}}}}}])",
                                                 NodeMachine::kBusyboxImage)));
  std::string opened;
  const bool runs = Eventually(
      [&] {
        try {
          opened = node_.Exec("unchanged",
                              {"sh", "-c", "for node in /dev/dri/renderD*; do true <$node && echo $node; done"});
          return true;
        } catch (const std::runtime_error& error) {
          opened = error.what();
          return false;
        }
      },
      kNodeTimeout / 2);
  EXPECT_TRUE(runs) << opened;
  EXPECT_THAT(opened, testing::MatchesRegex("/dev/dri/renderD[0-9]+\n"));
}

}  // namespace
}  // namespace assay::test
