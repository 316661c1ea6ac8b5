#include <gmock/gmock.h>

#include "lib/base/json.h"
#include "tests/lab/control_plane.h"
#include "tests/lab/registry/published_release.h"
#include "tests/support/fake_machine.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::StartsWith;

class Release : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_REGISTRY();
    REQUIRE_CLUSTER();
  }

  static const PublishedRelease& Published() {
    static const PublishedRelease kRelease;
    return kRelease;
  }

  // As krew installs it: a link on the PATH into the unpacked archive.
  void InstallArchive() const {
    home_.MakeDirectory("my tools");
    MustRun({"tar", "-xzf", Published().files().Path(Published().archive_name() + ".tar.gz"), "--strip-components=1",
             "-C", home_.Path("my tools")});
    home_.Link("bin/kubectl-assay", home_.Path("my tools/assay"));
  }

  ProcessResult KubectlAssay(std::vector<std::string> arguments, StringMap environment = {}) const {
    arguments.insert(arguments.begin(), {"kubectl", "assay"});
    environment.merge(IsolatedEnvironment());
    environment["PATH"] = home_.Path("bin") + ":" + Environment("PATH").value_or("");
    environment["DOCKER_CONFIG"] = home_.root();
    return Must(RunProcess({.arguments = std::move(arguments), .environment = std::move(environment)}));
  }

  const Tree home_;
};

TEST_F(Release, ChartInstallsFromTheRegistryWithTheImageBesideIt) {
  const ControlPlane cluster;
  cluster.Helm({"install", "assay", Published().chart(), "--version", Published().version(), "--plain-http",
                "--namespace=assay", "--create-namespace"});
  const Value daemon_set = cluster.Get("/apis/apps/v1/namespaces/assay/daemonsets/assay");
  const std::string image = daemon_set["spec"]["template"]["spec"]["containers"].items().at(0)["image"].text();
  EXPECT_EQ(image, Published().image());
  InstallArchive();
  EXPECT_THAT(KubectlAssay({"image", image, "--plain-http"}).output, StartsWith("linux/"));
}

TEST_F(Release, ChecksumsCoverEveryFileAndTheKrewManifestNamesTheArchive) {
  const Tree& files = Published().files();
  const std::string name = Published().archive_name();
  const std::string listed = MustRun({"sh", "-ec", R"(cd "$0"; sha256sum --check SHA256SUMS | sort)", files.root()});
  EXPECT_EQ(listed, MustRun({"sh", "-ec", R"(ls "$0" | sed '/SHA256SUMS/d; s/$/: OK/' | sort)", files.root()}));

  const Value plugin = Yaml(files.Read("assay.yaml"))["spec"];
  EXPECT_EQ(plugin["version"].text(), "v" + Published().version());
  const Value& platform = plugin["platforms"].items().at(0);
  EXPECT_EQ(platform["uri"].text(), fmt::format("{}/{}.tar.gz", PublishedRelease::kDownloadUrl, name));
  EXPECT_THAT(files.Read("SHA256SUMS"), HasSubstr(fmt::format("{}  {}.tar.gz\n", platform["sha256"].text(), name)));
  const std::string members = MustRun({"tar", "-tvzf", files.Path(name + ".tar.gz")});
  EXPECT_THAT(members, HasSubstr(fmt::format(" {}/{}\n", name, platform["bin"].text())));
  for (const std::string_view member : Lines(members)) {
    EXPECT_TRUE(member.starts_with('-') || member.starts_with('d')) << "krew cannot unpack " << member;
  }
}

TEST_F(Release, SbomListsLinkedAndCompiledInLibrariesWithTheirVersions) {
  const Value sbom = Yaml(Published().files().Read(Published().archive_name() + ".cdx.json"));
  EXPECT_EQ(sbom["metadata"]["component"]["version"].text(), Published().version());
  StringMap versions;
  for (const Value& component : sbom["components"].items()) {
    versions[component["name"].text()] = component["version"].text();
  }
  StringMap installed;
  for (const char* package : {"libc6", "libhwloc15", "libssl3", "nlohmann-json3-dev"}) {
    installed[package] = MustRun({"dpkg-query", "--show", "--showformat=${Version}", package});
  }
  EXPECT_THAT(versions, IsSupersetOf(installed));
}

TEST_F(Release, ArchiveGivesTheSameLabelsAndBringsItsOwnProductNames) {
  InstallArchive();
  const FakeMachine machine;
  machine.AddFunction({"0000:01:00.0", 0x0302, 0x10DE, 0x1EB8, "vfio-pci", 0});
  const std::vector<std::string> labels = {"labels", "--root", machine.root()};
  EXPECT_THAT(KubectlAssay(labels).output, AllOf(RunAssay(labels).output, HasSubstr("product=Tesla-T4")));
  home_.Write("my tools/share/pci.ids", "10de  NVIDIA\n\t1eb8  Renamed\n");
  EXPECT_THAT(KubectlAssay(labels).output, HasSubstr("product=Renamed"));
}

TEST_F(Release, ArchiveTrustsTheAuthoritiesThatTheEnvironmentNames) {
  InstallArchive();
  RealRegistry server(RealRegistry::Access::kTokens);
  const std::string image = server.Push("app:1", SingleImage("linux/arm64"));
  EXPECT_THAT(KubectlAssay({"image", image}).errors, HasSubstr("--ca"));
  EXPECT_EQ(KubectlAssay({"image", image}, {{"SSL_CERT_FILE", server.ca_path()}}).output, "linux/arm64\n");
}

TEST(ReleaseOptions, AWrongTagOrRegistryStopsItBeforeAnythingIsBuilt) {
  const Tree output;
  const auto refusal = [&output](const std::string& option) {
    const ProcessResult result = Must(RunProcess({.arguments = {SourcePath("tools/release"), option, "--from-build",
                                                                output.root(), "--output", output.root()}}));
    EXPECT_EQ(result.exit_code, 2) << option;
    return result.errors;
  };
  EXPECT_THAT(refusal("--tag=v0.0.1"), HasSubstr("CMakeLists.txt has version"));
  for (const char* place : {"team", "http://localhost/team", "localhost/Team", "localhost/a|b", "localhost/team:1"}) {
    EXPECT_THAT(refusal(fmt::format("--push={}", place)), HasSubstr("give REGISTRY/PATH"));
  }
}

}  // namespace
}  // namespace assay::test
