#include <gmock/gmock.h>

#include "tests/lab/registry/real_registry.h"
#include "tests/support/fake_machine.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// `home` stands for the user's own Docker directory.
ProcessResult AssayImage(const Tree& home, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {BuildPath("bin/assay"), "image"});
  return Must(RunProcess({.arguments = std::move(arguments), .environment = {{"DOCKER_CONFIG", home.root()}}}));
}

TEST(ImageCommand, ReadsIndexesListsAndSingleManifestsFromARealRegistry) {
  REQUIRE_REGISTRY();
  RealRegistry server(RealRegistry::Access::kPlain);
  const Tree home;
  const auto platforms = [&home](const std::string& image) {
    const ProcessResult result = AssayImage(home, {image, "--plain-http", "-o", "json"});
    return result.exit_code == 0 ? Yaml(result.output)["platforms"].ToStrings() : std::vector{result.errors};
  };
  for (const ImageFormat format : {ImageFormat::kOci, ImageFormat::kDocker}) {
    const std::string multi = server.Push(
        "multi:1", IndexedImage({"linux/arm64/v8", "linux/amd64", "linux/arm/v7", "unknown/unknown"}, format));
    EXPECT_THAT(platforms(multi), ElementsAre("linux/amd64", "linux/arm/v7", "linux/arm64"));
    EXPECT_THAT(platforms(multi + "@" + SingleImage("linux/amd64", format).top().digest), ElementsAre("linux/amd64"));
    EXPECT_THAT(platforms(server.Push("v3:1", SingleImage("linux/amd64/v3", format))), ElementsAre("linux/amd64/v3"));
  }
  EXPECT_THAT(platforms(server.Push("no-os:1", SingleImage("/amd64"))), ElementsAre("linux/amd64"));
  EXPECT_THAT(platforms(server.Push("bare:1", IndexedImage({"?linux/s390x"}))), ElementsAre("linux/s390x"));
  EXPECT_THAT(platforms(server.address() + "/multi:2"), ElementsAre(HasSubstr("not found")));
  EXPECT_THAT(AssayImage(home, {server.address() + "/multi:1"}).errors, HasSubstr("give --plain-http"));
}

TEST(ImageCommand, LogsInWithAPasswordOverTlsWithAPrivateAuthority) {
  REQUIRE_REGISTRY();
  RealRegistry server(RealRegistry::Access::kPassword);
  const std::string image = server.Push("app:1", SingleImage("linux/arm64"));
  const Tree home;
  EXPECT_THAT(AssayImage(home, {image}).errors, HasSubstr("give its CA certificate with --ca"));
  const ProcessResult stranger = AssayImage(home, {image, "--ca", server.ca_path()});
  EXPECT_EQ(stranger.exit_code, 1);
  EXPECT_THAT(stranger.errors, HasSubstr("no login matches"));

  const std::string wrong = home.Write("wrong.json", DockerConfig(server.address(), "alice", "hunter2"));
  EXPECT_THAT(AssayImage(home, {image, "--ca", server.ca_path(), "--credentials", wrong}).errors,
              AllOf(HasSubstr("login was refused"), Not(HasSubstr("hunter2"))));
  home.Write("config.json", server.docker_config());
  EXPECT_EQ(AssayImage(home, {image, "--ca", server.ca_path()}).output, "linux/arm64\n");
}

TEST(ImageCommand, GetsTokensForPublicAndPrivateImages) {
  REQUIRE_REGISTRY();
  RealRegistry server(RealRegistry::Access::kTokens);
  const std::string open = server.Push("public/app:1", SingleImage("linux/amd64"));
  const std::string closed = server.Push("private/app:1", SingleImage("linux/arm64"));
  const Tree home;
  const std::string settings = "--image-config=" + home.Write("images.yaml", "lookup: " + server.LookupSettings());
  EXPECT_EQ(AssayImage(home, {open, settings}).output, "linux/amd64\n");
  EXPECT_THAT(AssayImage(home, {closed, settings}).errors, HasSubstr("no login matches"));
  home.Write("config.json", server.docker_config());
  EXPECT_EQ(AssayImage(home, {closed, settings}).output, "linux/arm64\n");
  EXPECT_EQ(server.ManifestRequests("private/app:1"), 1);
}

constexpr const char* kNfdArtifactType = "application/vnd.nfd.image-compatibility.v1alpha1";

// The real registry has no referrers API, so this does what oras does there.
class ImageCompatibility : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_REGISTRY();
    server_.emplace(RealRegistry::Access::kTokens);
    home_.Write("config.json", server_->docker_config());
    machine_.Write("/proc/modules", "vfio 1 0 - Live 0\n");
    machine_.AddNvidiaGpu("0000:01:00.0", 0);
  }

  void Attach(const ImagePart& subject, const std::vector<std::string>& documents) {
    std::vector<BuiltArtifact> artifacts;
    for (const std::string& document : documents) {
      const std::string created = fmt::format("202{}-01-01T00:00:00Z", artifacts.size());
      artifacts.insert(artifacts.begin(), ArtifactOf(subject, kNfdArtifactType, document, created));
    }
    server_->Push("private/app:sha256-" + subject.digest.substr(7), ReferrersIndex(artifacts));
  }

  ProcessResult Check(const std::string& image, std::vector<std::string> flags = {}) const {
    const std::string settings = home_.Write("images.yaml", "lookup: " + server_->LookupSettings());
    flags.insert(flags.end(),
                 {image, "--compat", "--image-config", settings, "--root", machine_.root(), "--node-name=a"});
    return AssayImage(home_, std::move(flags));
  }

  static std::string Needing(const std::string& term) {
    return "compatibilities: [{rules: [{name: r, matchFeatures: [{feature: " + term + "}]}]}]";
  }
  static std::string NeedingModule(const std::string& name) {
    return Needing("kernel.loadedmodule, matchExpressions: {" + name + ": {op: Exists}}");
  }

  std::optional<RealRegistry> server_;
  const Tree home_;
  const FakeMachine machine_;
};

TEST_F(ImageCompatibility, NamesEachTermThatFailsAndSaysSoInItsExitCode) {
  const BuiltImage built = SingleImage("linux/amd64");
  const std::string image = server_->Push("private/app:1", built);
  EXPECT_THAT(Check(image).errors, HasSubstr("has no compatibility artifact"));

  Attach(built.top(), {NeedingModule("outdated"), R"(version: v1alpha1
compatibilities:
- description: Fast
  tag: preferred
  weight: 10
  rules:
  - name: kernel
    matchFeatures:
    - {feature: kernel.loadedmodule, matchExpressions: {ice: {op: Exists}, rdma: {op: Exists}, vfio: {op: Exists}}}
    - {feature: kernel.version, matchExpressions: {major: {op: Gt, value: ["6"]}}}
- tag: fallback
  rules: [{name: gpu, matchFeatures: [{feature: pci.device, matchExpressions: {vendor: {op: In, value: [10de]}}}]}])"});
  const ProcessResult either = Check(image);
  EXPECT_EQ(either.exit_code, 0) << either.errors;
  EXPECT_EQ(either.output, image + "@" + built.top().digest + R"(

== a: compatible
platform: linux/amd64
set 1 "Fast" (tag preferred, weight 10): incompatible
  rule "kernel" does not match
    matchFeatures[0] (kernel.loadedmodule): ice is absent, wanted Exists; rdma is absent, wanted Exists
    matchFeatures[1] (kernel.version): major is "6", wanted Gt ["6"]
set 2 (tag fallback): compatible
  rule "gpu" matches

the image can run on a
)");
  const ProcessResult preferred = Check(image, {"--tags", "preferred,other", "-o", "json"});
  EXPECT_EQ(preferred.exit_code, 1);
  const Value report = Yaml(preferred.output);
  EXPECT_EQ(report["result"].text(), "incompatible");
  const Value& group = report["groups"].items().at(0);
  EXPECT_EQ(group["artifact"]["subject"].text(), built.top().digest);
  ASSERT_EQ(group["sets"].items().size(), 1U);
  EXPECT_EQ(group["sets"].items()[0]["rules"].items().at(0)["terms"].items().size(), 2U);
  EXPECT_THAT(Check(image, {"--tags", "x"}).errors, HasSubstr(R"(it has "preferred", "fallback")"));

  const std::string no_pci = home_.Write("worker.yaml", "core: {featureSources: [all, -pci]}");
  EXPECT_THAT(Check(image, {"--nfd-config", no_pci}).output, HasSubstr("== a: unknown"));
  Attach(built.top(), {Needing("kernel.config, matchExpressions: {BPF: {op: Exists}}")});
  EXPECT_THAT(Check(image).output, HasSubstr("== a: unknown")) << "this machine has no file of the kernel's options";
  Attach(built.top(), {NeedingModule("vfio"), "compatibilities: {"});
  const ProcessResult invalid = Check(image);
  EXPECT_EQ(invalid.exit_code, 1);
  EXPECT_THAT(invalid.errors, AllOf(HasSubstr("artifact sha256:"), HasSubstr("invalid YAML")));
}

TEST_F(ImageCompatibility, TakesTheArtifactOfTheIndexOrOfTheBuildThatTheMachineWouldRun) {
  const BuiltImage index = IndexedImage({"linux/arm64", "linux/amd64"});
  const std::string image = server_->Push("private/app:1", index);
  Attach(SingleImage("linux/amd64").top(), {NeedingModule("for_amd64")});
  Attach(SingleImage("linux/arm64").top(), {NeedingModule("vfio")});
  EXPECT_THAT(Check(image).output, HasSubstr("for_amd64 is absent"));
  Attach(index.top(), {NeedingModule("for_all")});
  EXPECT_THAT(Check(image).output, HasSubstr("for_all is absent"));
  EXPECT_THAT(Check(image, {"--platform", "linux"}).output, HasSubstr("for_amd64 is absent"));

  const ProcessResult foreign = Check(image, {"--platform", "linux/arm64/v8"});
  EXPECT_EQ(foreign.exit_code, 1);
  EXPECT_THAT(foreign.output, AllOf(HasSubstr("none of the builds linux/arm64\n"), HasSubstr("set 1: compatible")));
  EXPECT_THAT(Check(image, {"--platform", "linux/s390x"}).errors, HasSubstr("it has linux/amd64, linux/arm64"));
  EXPECT_EQ(Check(image, {"--platform", "windows/amd64:10"}).exit_code, 2);
  EXPECT_EQ(AssayImage(home_, {image, "--all"}).exit_code, 2);
}

}  // namespace
}  // namespace assay::test
