#include "tests/images/image_fixture.h"

namespace assay::test {

void ImageTest::SetUp() {
  REQUIRE_CLUSTER();
  REQUIRE_REGISTRY();
  static MixedCluster shared;
  static const std::vector<std::string> kImages = {
      shared.registry.Push("amd64:1", SingleImage("linux/amd64", ImageFormat::kDocker)),
      shared.registry.Push("arm64:1", SingleImage("linux/arm64")),
      shared.registry.Push("multi:1", IndexedImage({"linux/amd64", "linux/arm64", "unknown/unknown"}))};
  cluster_ = &shared;
  amd64_ = kImages[0];
  arm64_ = kImages[1];
  multi_ = kImages[2];
  shared.control.StartScheduler();
  space_ = NewNamespace();
}

void ImageTest::TearDown() {
  if (cluster_ == nullptr) return;
  if (HasFailure()) std::cerr << cluster_->running().Log();
  cluster_->faulty.SetFault(nullptr);
  cluster_->control.Delete(PodsPath());
  cluster_->Configure();
}

std::string ImageTest::NewNamespace(const std::string& prefix) {
  static int serial = 0;
  std::string name = fmt::format("{}-{}", prefix, ++serial);
  cluster_->control.CreateNamespace(name);
  return name;
}

void ImageTest::AddPullSecret(const std::string& name, const std::string& config) const {
  Value secret = Yaml("{type: kubernetes.io/dockerconfigjson, metadata: {name: " + name + "}}");
  secret.At("stringData").At(".dockerconfigjson") = config;
  cluster_->control.Create("/api/v1/namespaces/" + space_ + "/secrets", secret);
}

std::string ImageTest::ArchitectureOf(const std::string& name) const {
  std::string node;
  Eventually([&] { return !(node = Pod(name)["spec"]["nodeName"].text()).empty(); });
  return node.substr(0, node.find('-'));
}

testing::AssertionResult ImageTest::StaysPending(const std::string& name, std::string_view words) const {
  Value condition;
  const bool refused = Eventually([&] {
    const Value pod = Pod(name);
    for (const Value& each : pod["status"]["conditions"].items()) condition = each;
    return condition["reason"].text() == "Unschedulable" &&
           condition["message"].text().find(words) != std::string::npos;
  });
  if (refused) return testing::AssertionSuccess();
  return testing::AssertionFailure() << condition["reason"].text() << ": " << condition["message"].text();
}

std::string ImageTest::EventOf(const std::string& name, const std::string& reason) const {
  const std::string path =
      fmt::format("/api/v1/namespaces/{}/events?fieldSelector=involvedObject.name={},reason={}", space_, name, reason);
  Value events;
  if (!Eventually([&] { return !(events = cluster_->control.Get(path))["items"].items().empty(); })) return "no event";
  return events["items"].items().front()["message"].text();
}

}  // namespace assay::test
