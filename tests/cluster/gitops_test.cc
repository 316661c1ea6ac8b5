// What Argo CD and Flux need: the same manifests each time, which the cluster then goes on matching.
#include <gmock/gmock.h>

#include <filesystem>

#include "extender/certificates/mutual_tls_plan.h"
#include "lib/base/json.h"
#include "tests/cluster/rendered_chart.h"
#include "tests/lab/running_webhook.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr const char* kValuesWithCertificates = R"(
extender: {enabled: true}
immediateAllocation: {enabled: true}
images: {nodes: {registries: [example.com]}}
networkPolicy: {enabled: true}
commonLabels: {team: platform}
serviceAccount: {name: discovery})";

TEST_F(ChartTest, TheOutputIsTheSameEachTimeAndHoldsNoSecretData) {
  const Rendered chart(kValuesWithCertificates, "");
  EXPECT_EQ(chart.text(), Template(kValuesWithCertificates, "").output);
  EXPECT_THAT(chart.text(), Not(HasSubstr("caBundle")));
  EXPECT_EQ(chart.All("Secret").size(), 5);
  for (const Value& secret : chart.All("Secret")) EXPECT_FALSE(secret.Has("data") || secret.Has("type"));

  // For every other combination of values: no template has a function whose result varies.
  constexpr const char* kVarying =
      R"(\{\{[^}]*\b(gen[A-Z]|rand[A-Z]|uuidv4|now\b|shuffle|htpasswd|bcrypt|encryptAES|getHostByName))"
      R"(|\.Release\.(Revision|IsInstall|IsUpgrade))";
  const ProcessResult found = Must(RunProcess({{"grep", "-rnE", kVarying, Chart() + "/templates"}}));
  EXPECT_EQ(found.exit_code, 1) << found.output << found.errors;
}

TEST_F(ChartTest, HelmsOwnDefaultVersionCostsNoDeviceClassAndNoWebhook) {
  // The second is the default of a Helm that was built without its version flags.
  for (const char* version : {"", "v1.20.0"}) {
    const Rendered chart("", version);
    EXPECT_FALSE(chart.Object("DeviceClass", "cores.assay.node").is_null()) << version;
    EXPECT_THAT(ToJson(chart.Object("MutatingWebhookConfiguration", "assay-gate")), HasSubstr("cores.assay.node"));
  }
  EXPECT_THAT(Rendered("", "v1.33.4").All("DeviceClass"), IsEmpty());
  const Rendered told("{kubeVersionOverride: v1.33.0-gke.1, scheduler: {enabled: true}}", "");
  EXPECT_THAT(told.All("DeviceClass"), IsEmpty());
  EXPECT_THAT(told.text(), testing::AllOf(HasSubstr("kube-scheduler:v1.33.0\""), HasSubstr("kind: ResourceQuota")));
  // As Argo CD calls Helm for a cluster that has turned the API off.
  EXPECT_THAT(
      MustRun({"helm", "template", "assay", Chart(), "--kube-version=1.34", "--api-versions=apps/v1/Deployment"}),
      Not(HasSubstr("kind: DeviceClass")));
}

TEST_F(ChartTest, NoToolPrunesTheCrdsAndThoseOfNfdCanBeLeftToIt) {
  const std::vector<Value> crds = Rendered("").All("CustomResourceDefinition");
  ASSERT_GE(crds.size(), 3);
  for (const Value& crd : crds) {
    EXPECT_TRUE(Includes(crd["metadata"]["annotations"], Yaml(R"(
helm.sh/resource-policy: keep
argocd.argoproj.io/sync-options: Prune=false,Delete=false
kustomize.toolkit.fluxcd.io/prune: disabled)")));
  }
  EXPECT_TRUE(Includes(Rendered("crds: {nfd: false}").All("CustomResourceDefinition"),
                       Yaml("[{metadata: {name: nodeinventories.assay.node}}]")));
}

TEST_F(ChartTest, AppliedManifestsStayInSyncOnceTheProgramsHaveMadeTheirCertificates) {
  ControlPlane cluster;
  cluster.CreateNamespace("assay");
  const Rendered chart(kValuesWithCertificates, "");
  cluster.Kubectl({"apply", "--server-side", "--filename=-"}, chart.text());
  cluster.AwaitPolicy("assay", "discovery");
  const auto identity = [&cluster](const std::string& name) {
    return certificates::TlsIdentityFrom(cluster.Get("/api/v1/namespaces/assay/secrets/" + name)["data"].ToStringMap());
  };
  {
    const Tree files;
    const std::string settings =
        files.Write("images.yaml", "{ignore: ['*'], nodes: {tlsDirectory: " + files.root() + "}}");
    RunningWebhook webhook(cluster, "assay", "assay-gate", settings);
    const auto second_replica = webhook.NewReplica();
    EXPECT_TRUE(Eventually([&] {
      const certificates::TlsIdentity client = identity("assay-images-client");
      const certificates::TlsIdentity server = identity("assay-images-server");
      return std::filesystem::exists(files.Path("tls.crt")) && files.Read("tls.crt") == client.pair.certificate &&
             certificates::VerifyCertificate(server.trusted, client.pair.certificate, {"assay-extender"}) &&
             certificates::VerifyCertificate(files.Read("ca.crt"), server.pair.certificate, {"assay-node"});
    })) << webhook.process().Log();
    EXPECT_EQ(webhook.process().Metric("assay_gate_ready"), 1);
  }

  const auto live_objects = [&] {
    return Yaml(cluster.Kubectl({"get", "--output=json", "--filename=-"}, chart.text()))["items"];
  };
  const Value live = live_objects();
  EXPECT_TRUE(Includes(live, chart.objects())) << "the API server or a program has rewritten a field";
  EXPECT_THAT(ToJson(live), HasSubstr("caBundle"));

  // As Flux applies them, and then as Argo CD does.
  cluster.Kubectl({"apply", "--server-side", "--force-conflicts", "--filename=-"}, chart.text());
  cluster.Kubectl({"apply", "--filename=-"}, chart.text());
  const Value synced = live_objects();
  for (size_t i = 0; i < live.items().size(); ++i) {
    for (const char* part : {"data", "webhooks", "spec"}) {
      EXPECT_EQ(synced.items().at(i)[part], live.items()[i][part]) << live.items()[i]["metadata"]["name"].text();
    }
  }
}

}  // namespace
}  // namespace assay::test
