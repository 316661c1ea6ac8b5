#include <atomic>

#include "tests/images/image_fixture.h"

namespace assay::test {
namespace {

using testing::HasSubstr;

TEST_F(ImageTest, APodOutwaitsARegistrysPassingFailures) {
  const std::string image = cluster_->faulty.Push(space_ + ":1", SingleImage("linux/arm64"));
  // More than one lookup tries by itself.
  const std::vector<int> statuses = {500, 502, 503, 504, 408};
  const auto asked = std::make_shared<std::atomic<size_t>>(0);
  cluster_->faulty.SetFault([=](const SeenRequest&) {
    const size_t turn = (*asked)++;
    return turn < statuses.size() ? std::optional(ServedReply{statuses[turn]}) : std::nullopt;
  });
  Create(PodOf("held", {image}, kOnAmd64));
  Create(PodOf("app", {image}));
  EXPECT_EQ(ArchitectureOf("app"), "arm64");
  EXPECT_TRUE(StaysPending("held"));
}

TEST_F(ImageTest, AnExpiredAnswerServesWhileTheRegistryFailsOrIsSilent) {
  const std::string image = cluster_->faulty.Push(space_ + ":1", SingleImage("linux/arm64"));
  Create(PodOf("before", {image}));
  EXPECT_EQ(ArchitectureOf("before"), "arm64");
  cluster_->faulty.SetFault([](const SeenRequest&) { return ServedReply{503}; });
  // New settings make every answer expire.
  cluster_->Configure([](Value& settings) { settings.At("deadline") = "5m"; });
  Create(PodOf("failing", {image}, kOnAmd64));
  EXPECT_TRUE(StaysPending("failing"));

  const auto release = cluster_->faulty.Hang();
  cluster_->Configure([](Value& settings) { settings.At("deadline") = "1s"; });
  Create(PodOf("silent", {image}, kOnAmd64));
  EXPECT_TRUE(StaysPending("silent"));
  release->Raise();
}

TEST_F(ImageTest, AnUnreadableImageDrawsPodsToWhereAReadyPodRunsIt) {
  const ControlPlane& control = cluster_->control;
  const std::string image = cluster_->faulty.address() + "/" + space_;
  const auto run = [&](const std::string& name, const std::string& node, const std::string& ready) {
    Create(PodOf(name, {image + ":latest"}, "nodeName: " + node));
    control.MergePatch(PodsPath() + "/" + name + "/status",
                       Yaml("status: {phase: Running, conditions: [{type: Ready, status: '" + ready + "'}]}"));
  };
  run("crashing", "amd64-1", "False");
  run("ready", "arm64-1", "True");
  for (const char* name : {"a", "b", "c"}) Create(PodOf(name, {image}));
  Create(PodOf("mixed", {image, multi_}));
  Create(PodOf("side-loaded", {}, "containers: [{name: c, imagePullPolicy: Never, image: '" + image + "'}]"));
  Create(PodOf("insistent", {image}, kOnAmd64));
  for (const char* name : {"a", "b", "c", "mixed", "side-loaded"}) EXPECT_EQ(ArchitectureOf(name), "arm64") << name;
  EXPECT_EQ(ArchitectureOf("insistent"), "amd64");
  for (const char* name : {"a", "b", "c", "mixed", "insistent"}) {
    EXPECT_THAT(EventOf(name, "ImageNotRead"), HasSubstr("ready pods run it on arm64"));
  }
  control.Delete(PodsPath() + "/a");
  EXPECT_THAT(RunAssay({"doctor", "--kubeconfig", control.kubeconfig()}).output,
              HasSubstr("images: 4 pod(s) recently had an image that could not be read"));
}

}  // namespace
}  // namespace assay::test
