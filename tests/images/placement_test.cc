#include <latch>

#include "lib/base/json.h"
#include "tests/images/image_fixture.h"

namespace assay::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

Value Annotated(Value pod, const std::string& key, const std::string& value) {
  pod.At("metadata").At("annotations").At(key) = value;
  return pod;
}

TEST_F(ImageTest, AnArm64OnlyImageLandsOnTheArm64NodeWhicheverContainerHasIt) {
  const std::string image = cluster_->registry.Push(space_ + ":1", SingleImage("linux/arm64"));
  for (int i = 0; i < 10; ++i) Create(PodOf(fmt::format("app-{}", i), {image}));
  Create(PodOf("init", {multi_}, "initContainers: [{name: i, image: '" + image + "'}]"));
  Create(PodOf("sidecar", {multi_}, "initContainers: [{name: i, restartPolicy: Always, image: '" + image + "'}]"));
  for (int i = 0; i < 10; ++i) EXPECT_EQ(ArchitectureOf(fmt::format("app-{}", i)), "arm64");
  EXPECT_EQ(ArchitectureOf("init"), "arm64");
  EXPECT_EQ(ArchitectureOf("sidecar"), "arm64");
  EXPECT_EQ(cluster_->registry.ManifestRequests(space_ + ":1"), 1);
}

TEST_F(ImageTest, AMultiPlatformImageLandsOnEitherUnlessADigestPinsIt) {
  constexpr std::string_view kOnArm64 = "nodeSelector: {kubernetes.io/arch: arm64}";
  Create(PodOf("a", {multi_}, kOnAmd64));
  Create(PodOf("b", {multi_}, kOnArm64));
  Create(PodOf("pinned", {multi_ + "@" + SingleImage("linux/amd64").top().digest}, kOnArm64));
  EXPECT_EQ(ArchitectureOf("a"), "amd64");
  EXPECT_EQ(ArchitectureOf("b"), "arm64");
  EXPECT_TRUE(StaysPending("pinned"));
  EXPECT_THAT(EventOf("pinned", "NoCommonPlatform"), HasSubstr("run only on linux/amd64"));
}

TEST_F(ImageTest, APreferredArchitectureDrawsPodsThatCanRunThere) {
  cluster_->Configure([](Value& settings) { settings.At("prefer").At("arm64") = 100; });
  for (const char* name : {"a", "b", "c", "d"}) Create(PodOf(name, {multi_}));
  Create(Annotated(PodOf("own", {multi_}), "assay.node/prefer-architectures", "amd64=90, arm64=10"));
  Create(PodOf("cannot", {amd64_}));
  for (const char* name : {"a", "b", "c", "d"}) EXPECT_EQ(ArchitectureOf(name), "arm64");
  EXPECT_EQ(ArchitectureOf("own"), "amd64");
  EXPECT_EQ(ArchitectureOf("cannot"), "amd64");
}

TEST_F(ImageTest, APrivateImageResolvesThroughItsPullSecretAndNotForANamespaceWithout) {
  const std::string image = cluster_->registry.Push("private/app:1", SingleImage("linux/arm64"));
  const ControlPlane& control = cluster_->control;
  const std::string wrong = DockerConfig(cluster_->registry.address(), "alice", "hunter2");
  AddPullSecret("login", cluster_->registry.docker_config());
  AddPullSecret("wrong", wrong);
  control.Create("/api/v1/namespaces/" + space_ + "/serviceaccounts",
                 Yaml("{metadata: {name: puller}, imagePullSecrets: [{name: login}]}"));
  Create(PodOf("own", {image}, "imagePullSecrets: [{name: wrong}, {name: login}]"));
  Create(PodOf("account", {image}, "serviceAccountName: puller"));
  Create(PodOf("held", {image}, std::string(kOnAmd64) + "\nimagePullSecrets: [{name: login}]"));
  Create(PodOf("refused", {image}, "imagePullSecrets: [{name: wrong}]"));
  EXPECT_EQ(ArchitectureOf("own"), "arm64");
  EXPECT_EQ(ArchitectureOf("account"), "arm64");
  EXPECT_TRUE(StaysPending("held"));
  EXPECT_THAT(EventOf("refused", "ImageNotRead"), HasSubstr("the login was refused"));

  control.Delete(PodsPath());
  space_ = NewNamespace();
  Create(PodOf("stranger", {image}, std::string(kOnAmd64) + "\nimagePullSecrets: [{name: login}]"));
  EXPECT_EQ(ArchitectureOf("stranger"), "amd64");
  EXPECT_THAT(EventOf("stranger", "ImageNotRead"), AllOf(HasSubstr(image), HasSubstr("login: it does not exist")));

  const std::string shown =
      cluster_->running().Log() + cluster_->running().Get("/metrics").body + ToJson(control.Get("/api/v1/events"));
  for (const std::string password : {RealRegistry::kPassword, "hunter2"}) {
    EXPECT_THAT(shown, AllOf(Not(HasSubstr(password)), Not(HasSubstr(EncodeBase64("alice:" + password)))));
  }
}

TEST_F(ImageTest, ClusterWideCredentialsServeEveryNamespace) {
  const std::string image = cluster_->registry.Push("private/shared:1", SingleImage("linux/arm64"));
  const Tree files;
  cluster_->Configure([&](Value& settings) {
    settings.At("lookup").At("credentialFiles").Append(files.Write("login", cluster_->registry.docker_config()));
  });
  Create(PodOf("held", {image}, kOnAmd64));
  Create(PodOf("app", {image}));
  EXPECT_EQ(ArchitectureOf("app"), "arm64");
  EXPECT_TRUE(StaysPending("held"));
  cluster_->Configure();
}

TEST_F(ImageTest, ImagesWithNothingInCommonLeaveThePodPendingAndAreNamed) {
  Create(PodOf("app", {amd64_, multi_, arm64_}));
  EXPECT_TRUE(StaysPending("app"));
  EXPECT_THAT(EventOf("app", "NoCommonPlatform"),
              AllOf(HasSubstr(amd64_ + " (linux/amd64)"), HasSubstr(arm64_ + " (linux/arm64)")));
}

TEST_F(ImageTest, AnImageThatCannotBeReadLeavesTheOthersInForceWithAWarning) {
  cluster_->faulty.SetFault([](const SeenRequest&) { return ServedReply{500}; });
  cluster_->Configure([](Value& settings) { settings.At("deadline") = "2s"; });
  const std::string broken = cluster_->faulty.address() + "/" + space_;
  Create(PodOf("held", {arm64_, broken}, kOnAmd64));
  Create(PodOf("app", {arm64_, broken}));
  EXPECT_EQ(ArchitectureOf("app"), "arm64");
  EXPECT_THAT(EventOf("app", "ImageNotRead"), AllOf(HasSubstr(broken), HasSubstr("HTTP 500")));
  EXPECT_TRUE(StaysPending("held"));
}

TEST_F(ImageTest, ARegistryThatHangsDelaysNoOtherPodAndItsOwnOnlyUntilTheDeadline) {
  const auto release = cluster_->faulty.Hang();
  const std::string stuck = cluster_->faulty.address() + "/" + space_;
  Create(PodOf("patient", {stuck}));
  Create(PodOf("other", {arm64_}));
  EXPECT_EQ(ArchitectureOf("other"), "arm64");
  EXPECT_EQ(Pod("patient")["spec"]["nodeName"].text(), "");

  cluster_->Configure([](Value& settings) { settings.At("deadline") = "1s"; });
  Create(PodOf("hurried", {stuck}, kOnAmd64));
  EXPECT_EQ(ArchitectureOf("hurried"), "amd64");
  EXPECT_THAT(EventOf("hurried", "ImageNotRead"), HasSubstr("before the deadline"));
  cluster_->faulty.SetFault(nullptr);
  release->Raise();
  EXPECT_NE(ArchitectureOf("patient"), "");
}

TEST_F(ImageTest, APodsImagesAreLookedUpAtTheSameTime) {
  // None is answered until all four have been asked for.
  const auto asked = std::make_shared<std::latch>(4);
  cluster_->faulty.SetFault([asked](const SeenRequest&) {
    asked->count_down();
    const bool together = Eventually([&] { return asked->try_wait(); }, std::chrono::seconds(20));
    return ServedReply{200, IndexedImage({together ? "linux/arm64" : "linux/amd64"}).top().bytes};
  });
  const std::string stem = cluster_->faulty.address() + "/" + space_;
  Create(PodOf("app", {stem + ":1", stem + ":2", stem + ":3", stem + ":4"}));
  EXPECT_EQ(ArchitectureOf("app"), "arm64");
}

TEST_F(ImageTest, APodAnImageOrANamespaceCanOptOut) {
  Create(Annotated(PodOf("pod", {arm64_}, kOnAmd64), "assay.node/check-images", "false"));
  Create(Annotated(PodOf("image", {arm64_, amd64_}), "assay.node/ignore-images", "example.com/x, */arm64"));
  EXPECT_EQ(ArchitectureOf("pod"), "amd64");
  EXPECT_EQ(ArchitectureOf("image"), "amd64");
  cluster_->control.MergePatch("/api/v1/namespaces/" + space_,
                               Yaml("metadata: {annotations: {assay.node/check-images: 'false'}}"));
  // Namespaces and pods come by watches of their own.
  cluster_->Configure([](Value& settings) { settings.At("deadline") = "1m"; });
  Create(PodOf("space", {arm64_}, kOnAmd64));
  EXPECT_EQ(ArchitectureOf("space"), "amd64");
}

TEST_F(ImageTest, APodThatComesBackUnderItsNameIsResolvedAfreshAndSeesAMovedTag) {
  cluster_->Configure([](Value& settings) { settings.At("lookup").At("tagLifetime") = "1s"; });
  const std::string image = cluster_->registry.Push(space_ + ":1", SingleImage("linux/amd64"));
  Create(PodOf("web-0", {image}));
  EXPECT_EQ(ArchitectureOf("web-0"), "amd64");
  cluster_->control.Delete(PodsPath() + "/web-0");
  cluster_->registry.Push(space_ + ":1", SingleImage("linux/arm64"));
  std::this_thread::sleep_for(std::chrono::seconds(1));
  Create(PodOf("web-0", {image}));
  EXPECT_EQ(ArchitectureOf("web-0"), "arm64");
}

TEST_F(ImageTest, SettingsThatCannotBeReadLeaveTheLastGoodOnesInForce) {
  cluster_->BreakSettings();
  ASSERT_TRUE(Eventually([&] { return cluster_->running().Log().find("the last good version") != std::string::npos; }));
  Create(PodOf("held", {cluster_->registry.Push(space_ + ":1", SingleImage("linux/arm64"))}, kOnAmd64));
  EXPECT_TRUE(StaysPending("held"));
}

TEST_F(ImageTest, ANewMirrorIsUsedByTheNextLookup) {
  const std::string image = cluster_->faulty.Push("arm64:1", SingleImage("linux/amd64"));
  Create(PodOf("before", {image}));
  EXPECT_EQ(ArchitectureOf("before"), "amd64");
  cluster_->Configure([&](Value& settings) {
    std::vector<Value> registries = settings["lookup"]["registries"].items();
    registries.back().At("mirrors").Append(cluster_->registry.url());
    settings.At("lookup").At("registries") = registries;
  });
  Create(PodOf("after", {image}));
  EXPECT_EQ(ArchitectureOf("after"), "arm64");
}

}  // namespace
}  // namespace assay::test
