#include <gmock/gmock.h>

#include <random>

#include "extender/admission/add_node_affinity.h"
#include "extender/core/images/lookup_plan.h"
#include "extender/view/image_lookup/pull_secrets.h"
#include "lib/base/json.h"
#include "tests/support/run.h"
#include "tests/support/tree.h"

namespace assay::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<oci::Platform> PlatformsOf(std::string_view list) {
  std::vector<oci::Platform> platforms;
  for (const std::string_view word : Words(list)) platforms.push_back(oci::ParsePlatform(word).value());
  return platforms;
}

// The images are named a, b, ...
images::PodPlatforms PodPlatformsOf(const std::vector<std::string>& platform_lists) {
  images::PodPlatforms platforms;
  for (const std::string& list : platform_lists) {
    platforms.images.push_back({std::string(1, static_cast<char>('a' + platforms.images.size())), PlatformsOf(list)});
  }
  return platforms;
}

kube::PodSpec SpecOf(const std::string& yaml) { return kube::ParsePod(Value::Map({{"spec", Yaml(yaml)}})).spec; }

// With the cluster's nodes, if they are known. Each is named after its OS and its place in the list.
admission::AffinityUpdate AffinityAmong(const std::optional<std::vector<oci::NodePlatform>>& cluster,
                                        const kube::PodSpec& pod, const images::PodPlatforms& platforms,
                                        const images::GateSettings& settings = {}, const std::string& handler = "") {
  extender::NodeLabels nodes;
  int serial = 0;
  for (const oci::NodePlatform& node : cluster.value_or(std::vector<oci::NodePlatform>())) {
    nodes.Upsert({.name = fmt::format("{}-{}", node.os, serial++),
                  .labels = {{"pool", node.os},
                             {"kubernetes.io/os", node.os},
                             {"kubernetes.io/arch", node.architecture},
                             {"assay.node/cpu.variant", node.variant}}},
                 true);
  }
  if (cluster) nodes.EndList();
  return admission::AddNodeAffinity(pod, platforms, handler, settings, nodes);
}

bool Matches(const kube::NodeAffinity& affinity, const StringMap& labels) {
  const auto matches = [&labels](const kube::NodeSelectorTerm& term) { return term.Matches({.labels = labels}); };
  return affinity.required.empty() || std::ranges::any_of(affinity.required, matches);
}

TEST(PodPlatforms, MatchesEachImageAgainstTheNodeAndSaysWhichFails) {
  const images::PodPlatforms platforms =
      PodPlatformsOf({"linux/amd64 linux/arm/v6 linux/386", "linux/amd64/v3 linux/arm/v7"});
  EXPECT_EQ(platforms.Mismatch({"linux", "amd64", "v3"}), std::nullopt);
  EXPECT_EQ(platforms.Mismatch({"", "arm", "v7"}), std::nullopt);
  EXPECT_EQ(platforms.Mismatch({}), std::nullopt);
  EXPECT_EQ(platforms.Mismatch({"linux", "amd64", "v2"}), "image b needs a linux/amd64/v3 CPU");
  EXPECT_EQ(platforms.Mismatch({"windows", "amd64"}), "image a has no windows/amd64 build");
  EXPECT_THAT(platforms.Mismatch({"linux", "arm64", "v8"}).value(), HasSubstr("allow32Bit"));
  EXPECT_EQ(PodPlatformsOf({"linux/amd64", "linux/arm64"}).Mismatch({"linux", "s390x"}),
            "the images have no platform in common: a (linux/amd64) and b (linux/arm64)");
}

TEST(PodPlatforms, TheAffinityAdmitsExactlyTheNodesThatRunTheImages) {
  const std::vector<std::string> builds = {"linux/amd64",  "linux/amd64/v2", "linux/amd64/v4",
                                           "linux/arm64",  "linux/386",      "linux/s390x",
                                           "linux/arm/v6", "linux/arm/v7",   "linux/arm64/armv8"};
  const std::vector<oci::NodePlatform> nodes = {
      {"linux", "amd64", "v1"}, {"linux", "amd64", "v3"}, {"linux", "amd64", "v4"},
      {"linux", "amd64"},       {"linux", "arm64", "v8"}, {"linux", "arm", "v6"},
      {"linux", "arm", "v7"},   {"linux", "s390x"},       {"windows", "amd64"}};
  kube::PodSpec pod = SpecOf("{}");
  std::mt19937 random(8);
  for (int round = 0; round < 500; ++round) {
    std::vector<std::string> lists(1 + random() % 3);
    for (std::string& list : lists) {
      for (size_t count = 1 + random() % 5; count > 0; --count) list += builds[random() % builds.size()] + " ";
    }
    images::PodPlatforms platforms = PodPlatformsOf(lists);
    platforms.allow_32_bit = random() % 2 == 0;
    platforms.weights = {{"arm64", 50}};
    const images::GateSettings settings{.by_os = true, .by_variant = true};
    // Every other round, it may leave out what no node of the cluster needs.
    const auto cluster = round % 2 == 0 ? std::nullopt : std::optional(std::vector(nodes.begin(), nodes.end() - 2));
    pod.affinity.node_affinity = {};
    pod.affinity.node_affinity = AffinityAmong(cluster, pod, platforms, settings).affinity;
    for (const oci::NodePlatform& node : cluster.value_or(nodes)) {
      StringMap labels = {{"kubernetes.io/os", node.os}, {"kubernetes.io/arch", node.architecture}};
      if (!node.variant.empty()) labels["assay.node/cpu.variant"] = node.variant;
      EXPECT_EQ(Matches(pod.affinity.node_affinity, labels), !platforms.Mismatch(node))
          << Join(lists, "| ") << node.architecture;
    }
    EXPECT_EQ(AffinityAmong(cluster, pod, platforms, settings).affinity, pod.affinity.node_affinity)
        << "a second pass adds nothing";
  }
}

TEST(AddNodeAffinity, RequiresNothingOnlyIfNoNodeThatThereIsOrMayComeIsUnfit) {
  const auto requires_nodes = [](const std::string& builds, const std::vector<oci::NodePlatform>& nodes,
                                 const std::string& spec = "{}") {
    const kube::PodSpec pod = SpecOf(spec);
    return AffinityAmong(nodes, pod, PodPlatformsOf({builds}), {.by_os = true, .by_variant = true}).affinity !=
           pod.affinity.node_affinity;
  };
  const oci::NodePlatform amd64{"linux", "amd64", "v4"};
  const std::string both = "linux/amd64 linux/arm64";
  EXPECT_FALSE(requires_nodes(both, {amd64}));
  EXPECT_FALSE(requires_nodes(both, {}));
  EXPECT_TRUE(requires_nodes("linux/amd64", {amd64})) << "an autoscaler may add arm64";
  EXPECT_TRUE(requires_nodes("linux/amd64/v3 linux/arm64", {amd64})) << "or an older CPU";
  EXPECT_TRUE(requires_nodes(both, {amd64, {"linux", "s390x"}}));
  EXPECT_TRUE(requires_nodes(both, {amd64, {"windows", "amd64"}}));
  EXPECT_FALSE(requires_nodes(both + " windows/amd64", {amd64, {"windows", "amd64"}}));
  EXPECT_FALSE(requires_nodes(both, {amd64}, "nodeSelector: {kubernetes.io/arch: arm64}"));
  EXPECT_TRUE(requires_nodes(both, {amd64}, R"(
affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
  {matchExpressions: [{key: kubernetes.io/arch, operator: In, values: [amd64, ppc64le]}]}]}}})"));
}

TEST(AddNodeAffinity, AnImageForTwoSystemsGetsThatOfTheNodesWhichThePodSelects) {
  const oci::NodePlatform of_linux{"linux", "amd64"};
  const oci::NodePlatform of_windows{"windows", "amd64"};
  const auto systems = [](const std::vector<oci::NodePlatform>& nodes, const std::string& spec) {
    kube::PodSpec pod = SpecOf(spec);
    const images::PodPlatforms platforms = PodPlatformsOf({"linux/amd64 windows/amd64"});
    pod.affinity.node_affinity = AffinityAmong(nodes, pod, platforms, {.by_os = true}).affinity;
    EXPECT_EQ(AffinityAmong(nodes, pod, platforms, {.by_os = true}).affinity, pod.affinity.node_affinity);
    return pod.affinity.node_affinity.required.at(0).match_expressions.back().values;
  };
  EXPECT_THAT(systems({of_linux, of_windows}, "{}"), ElementsAre("linux"));
  EXPECT_THAT(systems({of_linux, of_windows}, "nodeSelector: {pool: windows}"), ElementsAre("windows"));
  EXPECT_THAT(systems({of_linux, of_windows}, R"(
affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
  {matchFields: [{key: metadata.name, operator: In, values: [windows-1]}]}]}}})"),
              ElementsAre("windows"));
  EXPECT_THAT(systems({of_linux}, "nodeSelector: {pool: windows}"), ElementsAre("linux", "windows"))
      << "scaled to zero";
}

TEST(AddNodeAffinity, TakesTheArchitecturesOfThePodsOwnSystem) {
  const auto required = [](const std::string& spec, const std::string& platforms) {
    return AffinityAmong(std::nullopt, SpecOf(spec), PodPlatformsOf({platforms}))
        .affinity.required.at(0)
        .match_expressions;
  };
  const kube::Requirement amd64{"kubernetes.io/arch", kube::Operator::kIn, {"amd64"}};
  const kube::Requirement arm64{"kubernetes.io/arch", kube::Operator::kIn, {"arm64"}};
  const kube::Requirement windows{"kubernetes.io/os", kube::Operator::kIn, {"windows"}};
  EXPECT_THAT(required("{}", "linux/arm64 windows/amd64"), ElementsAre(arm64));
  EXPECT_THAT(required("{}", "windows/amd64"), ElementsAre(amd64, windows));
  EXPECT_THAT(required("os: {name: windows}", "linux/arm64 windows/amd64"), ElementsAre(amd64, windows));
  EXPECT_THAT(required("nodeSelector: {kubernetes.io/os: windows}", "linux/arm64 windows/amd64"),
              ElementsAre(amd64, windows));
  EXPECT_THAT(AffinityAmong(std::nullopt, SpecOf("os: {name: windows}"), PodPlatformsOf({"linux/amd64"}))
                  .unschedulable_because.value(),
              HasSubstr("run only on linux/amd64"));
}

images::Resolution ResolutionOf(const std::string& pod_yaml, const StringMap& answers,
                                const images::Settings& settings = {}) {
  const images::PodImages pod = images::ToPodImages(kube::ParsePod(Yaml(pod_yaml)));
  images::LookupPlan plan = images::PlanLookups(pod, {}, settings);
  for (images::ImageLookup& image : plan.lookups) {
    image.result = std::make_shared<Result<oci::Image>>(oci::Image{"", PlatformsOf(answers.at(image.name))});
  }
  return images::CombineLookups(pod, plan, settings);
}

TEST(LookupPlan, PassesOverWhatNoRegistryOrCpuDecides) {
  const auto constraining = [](const std::string& spec, const images::Settings& settings = {}) {
    const StringMap answers = {{"app", "linux/arm64"}, {"wasm", "wasip1/wasm"}, {"both", "linux/amd64 wasi/wasm"}};
    return ResolutionOf("spec: " + spec, answers, settings).platforms.images.size();
  };
  EXPECT_EQ(constraining("{containers: [{image: app}, {image: app}, {image: both}]}"), 2);
  EXPECT_EQ(constraining("{containers: [{image: wasm}], volumes: [{image: {reference: app}}]}"), 0);
  EXPECT_EQ(constraining("{containers: [{image: both}], runtimeClassName: spin}"), 0);
  EXPECT_EQ(constraining("{containers: [{image: app, imagePullPolicy: Never}]}"), 0);
  EXPECT_EQ(constraining("{containers: [{image: app}]}", {.ignored_images = {"docker.io/library/*"}}), 0);
}

TEST(LookupPlan, WarnsOfBadNamesAndAnnotationsAndPrefersNothingOnAGuess) {
  const StringMap answers = {{"app", "linux/amd64 linux/arm64"}};
  const images::Settings settings{.preferred = {{"arm64", 50}}};
  const images::Resolution typo = ResolutionOf(
      "{metadata: {annotations: {assay.node/prefer-architectures: arm64=500}}, spec: {containers: [{image: app}]}}",
      answers, settings);
  EXPECT_THAT(typo.warnings.at(0).note, HasSubstr("\"500\" is not a weight"));
  EXPECT_EQ(typo.platforms.WeightOf("arm64"), 50);
  const images::Resolution guess =
      ResolutionOf("spec: {containers: [{image: app}, {image: 'No Name'}]}", answers, settings);
  EXPECT_THAT(guess.warnings.at(0).note, HasSubstr("\"No Name\" is not a valid image name"));
  EXPECT_THAT(guess.platforms.weights, IsEmpty());
  EXPECT_EQ(Must(images::ParseWeights(" aarch64 , amd64 = 20,")), (images::Weights{{"amd64", 20}, {"arm64", 100}}));
}

TEST(LookupPlan, APendingPodKeepsWhatItKnewWhileARegistryIsAway) {
  images::LookupPlan plan{{{"a"}, {"b"}, {"c"}}};
  plan.lookups[1].result = std::make_shared<Result<oci::Image>>(Unavailable("HTTP 503"));
  plan.lookups[2].result = std::make_shared<Result<oci::Image>>(Invalid("the login was refused"));
  images::UseLastKnownPlatforms(PodPlatformsOf({"linux/arm64", "linux/arm64", "linux/arm64"}), plan);
  EXPECT_EQ(images::CombineLookups({}, plan, {}).platforms, PodPlatformsOf({"linux/arm64", "linux/arm64"}));
}

TEST(AddNodeAffinity, AddsNoHandlerWhereTheNamespaceHasOptedOut) {
  const images::PodPlatforms platforms =
      images::CombineLookups({}, images::PlanLookups({}, {.opted_out = true}, {}), {}).platforms;
  EXPECT_EQ(AffinityAmong(std::nullopt, SpecOf("{}"), platforms, {}, "kata").affinity, kube::NodeAffinity());
}

TEST(PullSecrets, OfBothDockerTypesAreReadAndOthersAreNot) {
  const auto logins = [](const std::string& type, const std::string& key, const std::string& text) {
    const auto keyring = images::KeyringOfSecret({{}, type, {{key, EncodeBase64(text)}}});
    return keyring ? keyring->LoginsFor("example.com/app").at(0).username : keyring.error().message;
  };
  const std::string entries = R"({"example.com": {"username": "u", "password": "p"}})";
  EXPECT_EQ(logins("kubernetes.io/dockercfg", ".dockercfg", entries), "u");
  EXPECT_THAT(logins("Opaque", ".dockercfg", entries), HasSubstr("its type"));
  EXPECT_THAT(logins("kubernetes.io/dockercfg", ".dockercfg", entries + std::string(64 * kKiB, ' ')),
              HasSubstr("limit"));
}

TEST(ImageSettings, FaultsNameTheField) {
  const Tree tree;
  const auto error = [&tree](const char* text) {
    return ErrorOf(images::LoadSettings(tree.Write("images.yaml", text)));
  };
  EXPECT_EQ(error("# nothing yet\n"), "(no error)");
  EXPECT_THAT(error("mirrors: []"), HasSubstr("images.yaml:1: mirrors: unknown key"));
  EXPECT_THAT(error("deadline: 0"), HasSubstr("deadline: must be from 1s to 10m"));
  EXPECT_THAT(error("prefer: {arm64: 0}"), HasSubstr("prefer.arm64: \"0\" is not a weight"));
  EXPECT_THAT(error("nodes: {registries: [example.com/team]}"), HasSubstr("nodes.registries[0]: expected HOST"));
}

}  // namespace
}  // namespace assay::test
