#include <gmock/gmock.h>

#include "lib/base/json.h"
#include "lib/base/yaml.h"
#include "tests/lab/control_plane.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class ImageChart : public testing::Test {
 protected:
  void SetUp() override { REQUIRE_CLUSTER(); }

  void Render(const std::string& values) {
    objects_ = Must(ParseYaml(MustRun({"helm", "template", "assay", SourcePath("daemonset/chart"), "--namespace=assay",
                                       "--values=-", "--kube-version=1.34.3"},
                                      values),
                              "the chart"));
  }

  // Those whose names match.
  std::vector<Value> All(std::string_view kind, std::string_view pattern) const {
    std::vector<Value> found;
    std::ranges::copy_if(objects_, std::back_inserter(found), [&](const Value& object) {
      return MatchesWildcard(kind, object["kind"].text()) &&
             MatchesWildcard(pattern, object["metadata"]["name"].text());
    });
    return found;
  }

  // What is mounted there in a workload's first container: the name of a Secret or ConfigMap.
  std::string MountedAt(std::string_view kind, std::string_view name, std::string_view path) const {
    const Value pod = All(kind, name).at(0)["spec"]["template"]["spec"];
    for (const Value& mount : pod["containers"].items().at(0)["volumeMounts"].items()) {
      for (const Value& volume : pod["volumes"].items()) {
        if (mount["mountPath"].text() != path || volume["name"] != mount["name"]) continue;
        return volume["secret"]["secretName"].text() + volume["configMap"]["name"].text();
      }
    }
    return "";
  }

  std::vector<Value> objects_;
};

TEST_F(ImageChart, GrantsNoRightToSecretsUntilAskedAndThenOnlyWhereAsked) {
  Render("{gate: {enabled: true}, scheduler: {enabled: true}}");
  EXPECT_THAT(ToJson(All("ClusterRole", "*")), Not(HasSubstr("secrets")));
  Render("{gate: {enabled: true}, images: {pullSecrets: {enabled: true, namespaces: [team]}}}");
  const std::vector<Value> bindings = All("*Binding", "*pull-secrets");
  ASSERT_EQ(bindings.size(), 1);
  EXPECT_EQ(bindings[0]["kind"].text(), "RoleBinding");
  EXPECT_EQ(bindings[0]["metadata"]["namespace"].text(), "team");
  EXPECT_THAT(All("ClusterRole", "*pull-secrets").at(0)["rules"].items().at(0)["verbs"].ToStrings(),
              ElementsAre("get"));
}

TEST_F(ImageChart, GivesTheWebhookItsFilesWithAnyOfItsUsersAndTheDaemonsNoLogin) {
  for (const std::string program : {"gate", "extender", "scheduler"}) {
    Render(program + ": {enabled: true}\nimages: {credentialSecrets: [login], nodes: {registries: [example.com]}}");
    EXPECT_EQ(MountedAt("Deployment", "assay-gate", "/etc/assay-images"), "assay-images");
    EXPECT_EQ(MountedAt("Deployment", "assay-gate", "/etc/assay-secrets/login"), "login");
    EXPECT_THAT(ToJson(All("Deployment", "assay-gate")), HasSubstr("--node-tls-secrets=assay-images"));
    EXPECT_THAT(ToJson(All("Deployment", "*")), HasSubstr("--image-config=/etc/assay-images/images.yaml"));
  }
  EXPECT_THAT(Yaml(All("ConfigMap", "assay-images").at(0)["data"]["images.yaml"].text())["lookup"]["credentialFiles"]
                  .ToStrings(),
              Contains("/etc/assay-secrets/login/.dockerconfigjson"));
  EXPECT_EQ(MountedAt("DaemonSet", "assay", "/etc/assay-node-tls"), "assay-images-server");
  EXPECT_EQ(MountedAt("DaemonSet", "assay", "/etc/assay-secrets/login"), "");
  Render("{gate: {enabled: true}, images: {nodes: {registries: [example.com], tlsSecrets: {server: s, client: c}}}}");
  EXPECT_EQ(MountedAt("Deployment", "assay-gate", "/etc/assay-node-tls"), "c");
  EXPECT_EQ(MountedAt("DaemonSet", "assay", "/etc/assay-node-tls"), "s");
  EXPECT_THAT(ToJson(objects_), AllOf(Not(HasSubstr("assay-images-client")), Not(HasSubstr("--node-tls-secrets"))));
  Render("{scheduler: {enabled: true}, images: {inExtender: false, nodes: {registries: [example.com]}}}");
  EXPECT_THAT(ToJson(objects_), Not(HasSubstr("assay-images")));
}

TEST_F(ImageChart, ValuesOfAnOlderReleaseRenderOrNameTheWayOut) {
  Render("{scheduler: {enabled: true}, admission: null, images: null}");
  EXPECT_THAT(All("ConfigMap", "assay-images"), IsEmpty());
  EXPECT_THAT([this] { Render("{scheduler: {enabled: true}, gate: null, images: {inExtender: true}}"); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("--reset-then-reuse-values")));
}

TEST_F(ImageChart, WithCertManagerTheGateTouchesNoSecretAndNoWebhook) {
  Render("gate: {enabled: true, certManager: {enabled: true}}");
  const Value certificate = All("Certificate", "assay-gate").at(0)["spec"];
  EXPECT_THAT(certificate["dnsNames"].ToStrings(), ElementsAre("assay-gate.assay.svc"));
  EXPECT_EQ(MountedAt("Deployment", "assay-gate", "/run/assay-gate"), certificate["secretName"].text());
  EXPECT_EQ(All("Issuer", certificate["issuerRef"]["name"].text()).at(0)["spec"]["ca"]["secretName"],
            All("Certificate", "assay-gate-ca").at(0)["spec"]["secretName"]);
  EXPECT_THAT(ToJson(All("MutatingWebhookConfiguration", "*")), HasSubstr(R"(inject-ca-from":"assay/assay-gate")"));
  EXPECT_THAT(All("Secret", "*"), IsEmpty());
  EXPECT_THAT(ToJson(All("*Role", "*")), AllOf(Not(HasSubstr("secrets")), Not(HasSubstr("webhook"))));
}

}  // namespace
}  // namespace assay::test
