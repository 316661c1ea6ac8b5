#include <gmock/gmock.h>

#include "tests/lab/registry/real_registry.h"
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

}  // namespace
}  // namespace assay::test
