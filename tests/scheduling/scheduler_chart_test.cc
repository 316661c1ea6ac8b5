#include <gmock/gmock.h>

#include "lib/base/json.h"
#include "lib/base/yaml.h"
#include "tests/lab/control_plane.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class SchedulerChart : public testing::Test {
 protected:
  void SetUp() override { REQUIRE_CLUSTER(); }

  // An empty version gives Helm none.
  static ProcessResult Render(const std::string& values, const std::string& kubernetes = "1.34.3") {
    ProcessSpec helm{.arguments = {"helm", "template", "assay", SourcePath("daemonset/chart"), "--values=-"},
                     .input = values,
                     .deadline = std::chrono::minutes(2)};
    if (!kubernetes.empty()) helm.arguments.push_back("--kube-version=" + kubernetes);
    return Must(RunProcess(helm));
  }
  static Value Configuration(const std::string& scheduler) {
    const ProcessResult rendered = Render("scheduler: {enabled: true, " + scheduler + "}");
    for (const Value& object : Must(ParseYaml(rendered.output, "the chart"))) {
      if (object["data"].Has("scheduler.yaml")) return Yaml(object["data"]["scheduler.yaml"].text());
    }
    throw std::runtime_error(rendered.errors);
  }
  static Value Profiles(const std::string& scheduler) { return Configuration(scheduler)["profiles"]; }
};

TEST_F(SchedulerChart, RefusesTwoExtenders) {
  EXPECT_THAT(Render("{extender: {enabled: true}, scheduler: {enabled: true}}").errors, HasSubstr("not both"));
}

TEST_F(SchedulerChart, TheSecondSchedulerPreemptsOnlyIfItSchedulesEveryPod) {
  EXPECT_EQ(Profiles("allPods: true"), Yaml("[{schedulerName: assay}]"));
  EXPECT_THAT(
      ToJson(Profiles("configuration: {profiles: [{schedulerName: assay}, {schedulerName: default-scheduler}]}")),
      Not(HasSubstr("DefaultPreemption")));
  EXPECT_EQ(Profiles("configuration: {profiles: [{schedulerName: a}, "
                     "{schedulerName: b, plugins: {multiPoint: {disabled: [{name: ImageLocality}]}}}]}"),
            Yaml(R"(
- {schedulerName: a, plugins: {multiPoint: {disabled: [{name: DefaultPreemption}]}}}
- {schedulerName: b, plugins: {multiPoint: {disabled: [{name: ImageLocality}, {name: DefaultPreemption}]}}})"));
}

TEST_F(SchedulerChart, AProfileWithoutANameGetsTheSchedulersName) {
  EXPECT_EQ(Profiles("allPods: true, name: own, configuration: {profiles: [{percentageOfNodesToScore: 50}]}"),
            Yaml("[{schedulerName: own, percentageOfNodesToScore: 50}]"));
  EXPECT_EQ(Profiles("configuration: {profiles: [{plugins: null}]}"),
            Yaml("[{schedulerName: assay, plugins: {multiPoint: {disabled: [{name: DefaultPreemption}]}}}]"));
}

TEST_F(SchedulerChart, OtherExtendersFollowAssaysAndEntriesForItsAddressReplaceThem) {
  const std::string other = "{urlPrefix: 'http://other.example', filterVerb: filter}";
  Value expected = Configuration("")["extenders"];
  ASSERT_EQ(expected.items().size(), 2);
  expected.Append(Yaml(other));
  EXPECT_EQ(Configuration("configuration: {extenders: [" + other + "]}")["extenders"], expected);
  const std::string all = "[{urlPrefix: 'http://127.0.0.1:8888/v1', bindVerb: bind}, " + other + "]";
  EXPECT_EQ(Configuration("configuration: {extenders: " + all + "}")["extenders"], Yaml(all));
}

TEST_F(SchedulerChart, AConfigurationThatWouldLeavePodsPendingIsRefused) {
  const StringMap mistakes = {{"allPods: true, configuration: {profiles: [{schedulerName: a}]}", "add that profile"},
                              {"configuration: {profiles: [{schedulerName: assay}, {}]}", "two are named"},
                              {"configuration: {extenders: [{urlPrefix: a, bindVerb: bind}]}", "remove the bindVerb"},
                              {"configuration: {leaderElection: {leaderElect: false}}", "leaderElection.leaderElect"}};
  for (const auto& [values, message] : mistakes) {
    EXPECT_THAT(Render("scheduler: {enabled: true, " + values + "}").errors, HasSubstr(message));
  }
  EXPECT_EQ(Configuration("configuration: {leaderElection: {leaseDuration: 30s}}")["leaderElection"],
            Yaml("{leaderElect: true, leaseDuration: 30s, resourceName: assay-scheduler, resourceNamespace: default}"));
}

TEST_F(SchedulerChart, TheSchedulersTagIsTheClustersVersionAndNeverHelmsOwn) {
  const std::string enabled = "scheduler: {enabled: true}";
  EXPECT_THAT(Render(enabled, "").errors, HasSubstr("set scheduler.image.tag"));
  EXPECT_THAT(Render("scheduler: {enabled: true, image: {tag: v1.33.2}}", "").output, HasSubstr("scheduler:v1.33.2"));
  EXPECT_THAT(Render(enabled, "v1.33.5-eks-113cf36").output, HasSubstr("scheduler:v1.33.5\""));
  const std::string oldest = Render(enabled, "1.30").output;
  EXPECT_THAT(oldest, HasSubstr("scheduler:v1.30.0"));
  // That scheduler answers 404 to these.
  EXPECT_THAT(oldest, Not(testing::ContainsRegex("/(livez|readyz), port: 10259")));
}

TEST_F(SchedulerChart, ClaimsForSeveralDevicesOfCoresAreRefusedOnlyWhereTheyMayCrashTheScheduler) {
  EXPECT_THAT(Render("{}", "1.34.3").output, HasSubstr("assay-core-claims"));
  EXPECT_THAT(Render("{}", "").output, HasSubstr("assay-core-claims"));
  EXPECT_THAT(Render("{}", "1.35.1").output, Not(HasSubstr("assay-core-claims")));
}

}  // namespace
}  // namespace assay::test
