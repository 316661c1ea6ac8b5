#include <gmock/gmock.h>

#include <csignal>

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
  static constexpr const char* kAdapter = "e1000e,id=card,romfile=";
  static constexpr std::string_view kConfig = R"({devices: {health: {interval: 1s, recoveryDelay: 8s}, declared: [
      {name: display, pci: {vendor: 1af4, device: "1050"}}, {name: card, pci: {vendor: "8086", device: 10d3}},
      {name: rng, pci: {vendor: 1af4, device: "1044"}}]}})";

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
    if (HasFailure())
      std::cerr << node_.Diagnosis() << node_.TryRun("dmesg | grep -iE 'aer|_OSC'; dmesg | tail -n 10").output;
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
  // Its taint's value, "offered" or "absent".
  std::string StateInSlice(std::string_view declaration) const {
    const Value slices = node_.cluster().Get("/apis/resource.k8s.io/v1/resourceslices");
    for (const Value& slice : slices["items"].items()) {
      for (const Value& device : slice["spec"]["devices"].items()) {
        if (!device["name"].text().starts_with(declaration)) continue;
        return device.Has("taints") ? device["taints"].items().at(0)["value"].text() : "offered";
      }
    }
    return "absent";
  }
  // "HEALTH in its pod, STATE in the slice"
  testing::AssertionResult CardBecomes(std::string_view wanted) const {
    std::string seen;
    const auto matches = [&] {
      const Value pod = node_.Pod("holder");
      std::string health;
      for (const Value& claim : pod["status"]["containerStatuses"].items().at(0)["allocatedResourcesStatus"].items()) {
        health = claim["resources"].items().at(0)["health"].text();
      }
      seen = fmt::format("{} in its pod, {} in the slice", health, StateInSlice("card"));
      return seen == wanted;
    };
    return Eventually(matches) ? testing::AssertionSuccess() : testing::AssertionFailure() << seen;
  }
  bool Plug(std::string_view device) const {
    // The slot takes a while to become free.
    return Eventually([&] {
      return node_.Monitor(fmt::format("device_add {},bus=spare", device)).find("Error") == std::string::npos;
    });
  }

  NodeMachine& node_ =
      NodeMachine::Shared({.feature_gates = "DRADeviceTaints=true,DRAExtendedResource=true,ResourceHealthStatus=true"});
  std::optional<GuestDaemon> daemon_;
};

TEST_F(NodeWithDeviceGates, ABusErrorAndAnUnplugShowInThePodsStatusAndClearAgain) {
  constexpr std::string_view kWell = "Healthy in its pod, offered in the slice";
  ASSERT_TRUE(Plug(kAdapter));
  CreateClaim("card");
  StartWithClaim("holder", "card");
  ASSERT_TRUE(CardBecomes(kWell));

  // A malformed packet, which is fatal by default. QEMU's adapter cannot send errors, so its root port has this one.
  ASSERT_THAT(node_.Monitor("pcie_aer_inject_error spare MALF_TLP"), testing::HasSubstr("OK"));
  EXPECT_TRUE(CardBecomes("Unhealthy in its pod, PcieError in the slice"));
  ASSERT_TRUE(CardBecomes(kWell));

  node_.Unplug("card");
  ASSERT_TRUE(CardBecomes("Unhealthy in its pod, absent in the slice"));
  ASSERT_TRUE(Plug(kAdapter));
  EXPECT_TRUE(CardBecomes(kWell));
  const Value events = node_.cluster().Get("/api/v1/namespaces/default/events?fieldSelector=reason=DeviceRecovered");
  EXPECT_EQ(events["items"].items().size(), 2);
  node_.Unplug("card");
}

// Its driver has no handler for bus errors, and this kernel counts the card's own error only at the root port.
TEST_F(NodeWithDeviceGates, ACardThatIsLeftInResetStaysTaintedThroughARestartUntilItIsRebound) {
  const auto becomes = [this](std::string_view state) {
    return Eventually([&] { return StateInSlice("rng") == state; });
  };
  ASSERT_TRUE(Plug("virtio-rng-pci,id=rng,aer=on"));
  ASSERT_TRUE(becomes("offered"));
  // QEMU passes an error on only with SERR# enabled, which firmware does for the cards that it finds at boot.
  node_.Run(R"sh(cd /sys/bus/pci/devices/0000:01:00.0; byte=$(od -An -tu1 -j5 -N1 config)
printf "\\$(printf %o $((byte | 1)))" | dd of=config bs=1 seek=5 conv=notrunc)sh");
  ASSERT_THAT(node_.Monitor("pcie_aer_inject_error rng MALF_TLP"), testing::HasSubstr("OK"));
  ASSERT_TRUE(becomes("PcieError"));

  daemon_->Stop(SIGKILL);
  node_.Run("rm /var/lib/assay/health.json");
  daemon_->Start(std::string(kConfig));
  EXPECT_TRUE(
      Eventually([this] { return daemon_->Get("/metrics").find(R"(reason="PcieError"} 1)") != std::string::npos; }));
  node_.Run("cd /sys/bus/pci/drivers/virtio-pci; echo 0000:01:00.0 >unbind; echo 0000:01:00.0 >bind");
  EXPECT_TRUE(becomes("offered"));
  node_.Unplug("rng");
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
  node_.AwaitPodReady("unchanged");
  EXPECT_THAT(
      node_.Exec("unchanged", {"sh", "-c", "for node in /dev/dri/renderD*; do true <$node && echo $node; done"}),
      testing::MatchesRegex("/dev/dri/renderD[0-9]+\n"));
}

}  // namespace
}  // namespace assay::test
