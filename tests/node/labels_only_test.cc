#include <gmock/gmock.h>

#include "lib/base/json.h"
#include "tests/lab/node_machine.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kLabelsOnlyRule = "/apis/nfd.k8s-sigs.io/v1alpha1/nodefeaturerules/labels-only";

class LabelsOnly : public testing::Test {
 protected:
  void TearDown() override {
    if (HasFailure()) std::cerr << node_.Diagnosis();
    node_.cluster().Delete(kLabelsOnlyRule);
    node_.UninstallChart();
    node_.Run("rm -rf /etc/kubernetes/node-feature-discovery /linked-features");
  }

  bool Has(const std::string& name) const { return node_.Labels().contains("feature.node.kubernetes.io/" + name); }
  // Those of NFD and of the hardware.
  StringMap KeptLabels() const {
    StringMap labels = node_.Labels();
    std::erase_if(labels, [](const auto& label) {
      const std::string& key = label.first;
      const bool is_served = key.find("runtime") != std::string::npos || key.starts_with("assay.node/cores");
      return is_served || !(key.starts_with("feature.node.kubernetes.io/") || key.starts_with("assay.node/"));
    });
    return labels;
  }
  size_t Slices() { return node_.cluster().Get("/apis/resource.k8s.io/v1/resourceslices")["items"].items().size(); }
  std::string DaemonLog() const { return node_.Logs(node_.DaemonPod()["metadata"]["name"].text(), "assay"); }

  NodeMachine& node_ = NodeMachine::Shared();
};

TEST_F(LabelsOnly, ASwitchKeepsTheLabelsAndLeavesADaemonWithNoHoldOnTheHost) {
  Value values = Yaml(R"(
nfdController: {enabled: true}
config: {rescanInterval: "0", nfd: {gracePeriod: "0"}, devices: {declared: [{name: zero, path: /dev/zero}]}}
nfdWorkerConfig: {sources: {pci: {deviceClassWhitelist: ["02"]}}})");
  const std::string folder = "/etc/kubernetes/node-feature-discovery";
  node_.WriteFile(folder + "/features.d/site", "rack=12\n");
  node_.WriteFile(folder + "/custom.d/site.yaml", "[{name: from-file, labels: {from-file: 'true'}}]");
  node_.InstallChart(ToJson(values));
  node_.cluster().Create("/apis/nfd.k8s-sigs.io/v1alpha1/nodefeaturerules", Yaml(R"(
apiVersion: nfd.k8s-sigs.io/v1alpha1
kind: NodeFeatureRule
metadata: {name: labels-only}
spec:
  rules:
  - name: host
    labelsTemplate: |
      {{ range .network.device }}interface-{{ .name }}=true
      {{ end }}modules={{ len .kernel.enabledmodule }}
    labels: {swap: "@memory.swap.enabled", smp: "@kernel.config.SMP", console: "@assay.cmdline.console"}
    matchFeatures:
    - {feature: network.device, matchExpressions: {name: {op: Exists}}}
    - {feature: kernel.enabledmodule, matchName: {op: InRegexp, value: [^ext4$, ^tcp_cubic$, ^unix$]}})"));
  const auto offers_cores = [this] { return node_.Node()["status"]["capacity"].Has("assay.node/reserved-cores"); };
  ASSERT_TRUE(Soon([&] { return Has("smp") && Has("rack") && Has("from-file") && offers_cores() && Slices() > 0; }))
      << ToJson(node_.Labels()) << DaemonLog();
  const StringMap labels = KeptLabels();

  values.At("labelsOnly") = true;
  node_.InstallChart(ToJson(values));
  const size_t requests_before = node_.cluster().RequestsOf(NodeMachine::kName).size();
  EXPECT_TRUE(Soon([&] { return !offers_cores() && !node_.Labels().contains("runtime.assay.node/runc"); }));
  EXPECT_EQ(KeptLabels(), labels);
  EXPECT_THAT(DaemonLog(), Not(HasSubstr("feature.node.kubernetes.io"))) << "none was away even for a moment";
  EXPECT_THAT(ToJson(node_.Node()["status"]["conditions"]), HasSubstr(R"("reason":"LabelsOnly")"));
  EXPECT_FALSE(node_.cluster().Find("/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/assay-gate"));

  // The controller for NFD's objects is the same program.
  const std::string process(Trim(
      node_.Run("for id in $(pidof assayd); do if [ -d /proc/$id/root/host/sys ]; then echo /proc/$id; fi; done")));
  EXPECT_THAT(node_.Run("cat " + process + "/status"),
              testing::AllOf(HasSubstr("Uid:\t65532\t"), HasSubstr("CapBnd:\t0000000000000000")));
  EXPECT_EQ(node_.Run("cd " + process + "/root; find . -path ./proc -prune -o -type s -print"), "");
  // Of two mounts at one place, the later hides the earlier.
  EXPECT_EQ(node_.Run("awk '$5 ~ /^.host/ {flags[$5] = $6} END {for (at in flags) if (flags[at] !~ /^ro/) print at}' " +
                      process + "/mountinfo"),
            "");

  // It finds the labels itself, and has not merely kept them.
  Value removal;
  for (const auto& [key, value] : labels) removal.At("metadata").At("labels").At(key) = Value();
  node_.cluster().MergePatch(fmt::format("/api/v1/nodes/{}", NodeMachine::kName), removal);
  Soon([&] { return KeptLabels() == labels; });
  EXPECT_EQ(KeptLabels(), labels);

  node_.Monitor("device_add e1000e,id=card,bus=spare,romfile=");
  EXPECT_TRUE(Soon([this] { return Has("pci-0200_8086.present"); }));
  node_.Unplug("card");
  EXPECT_TRUE(Soon([this] { return !Has("pci-0200_8086.present"); }));
  // The kubelet removes the slices of a driver that has gone.
  EXPECT_TRUE(Soon([this] { return Slices() == 0; }));

  const ProcessResult doctor = RunAssay({"doctor", "--kubeconfig", node_.cluster().kubeconfig()});
  EXPECT_EQ(doctor.exit_code, 0) << doctor.output << doctor.errors;
  EXPECT_THAT(doctor.output + DaemonLog(), Not(HasSubstr("warning")));
  EXPECT_EQ(node_.DaemonPod()["status"]["containerStatuses"].items().at(0)["restartCount"].integer(), 0);
  const std::vector<AuditRecord> requests = node_.cluster().RequestsOf(NodeMachine::kName);
  for (size_t i = requests_before; i < requests.size(); ++i) EXPECT_NE(requests[i].code, 403) << requests[i].resource;

  // A file that it cannot see is no sign that the file has gone.
  node_.Run(fmt::format(
      "cp {0}/features.d/site /linked-features; ln -s /linked-features {0}/link; mv {0}/link {0}/features.d/site",
      folder));
  EXPECT_TRUE(Soon([this] { return testing::Value(DaemonLog(), HasSubstr("its target is not mounted")); }));
  EXPECT_TRUE(Has("rack"));
  node_.Run("rm " + folder + "/features.d/site");
  EXPECT_TRUE(Soon([this] { return !Has("rack"); }));
}

}  // namespace
}  // namespace assay::test
