#include <random>

#include "extender/claims/claim_metrics.h"
#include "extender/options.h"
#include "extender/scheduler/extender_metrics.h"
#include "extender/scheduler/routes.h"
#include "lib/base/json.h"
#include "tests/extender/view_fixture.h"

namespace assay::extender {
namespace {

using test::ErrorOf;
using test::Must;
using testing::ElementsAre;
using testing::HasSubstr;

std::string FilterReply(const ExtenderArgs& args, const std::vector<NodeStatus>& statuses) {
  return FormatResult(ToFilterResult(args, statuses));
}

std::string PrioritizeReply(const ExtenderArgs& args, const std::vector<uint8_t>& scores) {
  return FormatResult(ToHostPriorityList(args, scores));
}

NodeStatus ResolvableFailure() {
  static constexpr FailureReason kFull = {.resolvable = true};
  return std::make_shared<FilterFailure>(kFull, "full");
}

TEST(ExtenderApi, FilterTellsResolvableFromUnresolvable) {
  const ExtenderArgs args = Must(ParseExtenderArgs(R"({"pod":{},"nodes":null,"nodenames":["a","b","c"]})"));
  EXPECT_EQ(
      FilterReply(args, {nullptr, ResolvableFailure(), std::make_shared<FilterFailure>(kWaiting, "a \"b\"")}),
      R"({"NodeNames":["a"],"FailedNodes":{"b":"full"},"FailedAndUnresolvableNodes":{"c":"a \"b\""},"Error":""})");
  EXPECT_TRUE(NoRoomFailure({}).reason().resolvable);
  EXPECT_EQ(PrioritizeReply(args, {3, 10, 3}), R"([{"Host":"b","Score":7}])");
  EXPECT_EQ(PrioritizeReply(args, {}), "[]");
}

TEST(ExtenderApi, EveryNodeGetsAReasonWhenNonePasses) {
  std::vector<std::string> names(1000);
  for (size_t i = 0; i < names.size(); ++i) names[i] = fmt::format("node-{}", i);
  const ExtenderArgs args = Must(ParseExtenderArgs(test::NodeCallBody(PodObject({"p"}), names)));
  std::vector<NodeStatus> statuses(names.size(), ResolvableFailure());
  const auto reasons = [&] { return Must(ParseJson(FilterReply(args, statuses), ""))["FailedNodes"].members().size(); };
  EXPECT_EQ(reasons(), names.size());
  statuses.back() = nullptr;
  EXPECT_EQ(reasons(), kMaxReasonsBesideFeasibleNodes);
}

TEST(ExtenderApi, WholeObjectsAreUnderstoodAndEchoed) {
  const std::string node = R"({"metadata":{"name":"a"},"spec":{"x":[1]}})";
  EXPECT_THAT(FilterReply(Must(ParseExtenderArgs(R"({"Pod":{},"Nodes":{"items":[)" + node + "]}}")), {nullptr}),
              HasSubstr(R"({"Nodes":{"items":[)" + node + "]}"));
  const ExtenderPreemptionArgs args = Must(ParseExtenderPreemptionArgs(
      R"({"Pod":{},"NodeNameToVictims":{"a":{"Pods":[{"metadata":{"uid":"u"}}],"NumPDBViolations":2},"b":{}}})"));
  EXPECT_EQ(FormatResult(ExtenderPreemptionResult{{{args.node_names.at(0), args.victims.at(0)}}}),
            R"({"NodeNameToMetaVictims":{"a":{"Pods":[{"UID":"u"}],"NumPDBViolations":2}}})");
}

TEST(ExtenderApi, NamesWhatIsWrongWithACall) {
  const auto list = [](size_t count, std::string_view item) {
    return "[" + Join(std::vector<std::string_view>(count, item), ",") + "]";
  };
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "not JSON"},
      {"{\"Pod\":{},\"NodeNames\":[\"\xff\"]}", "not JSON"},
      {"[]", "Pod"},
      {R"({"Pod":{}})", "NodeNames"},
      {R"({"Pod":{},"NodeNames":["a",7]})", "item 1"},
      {R"({"Pod":{},"NodeNames":["a\"b"]})", "item 0"},
      {R"({"Pod":{},"NodeNames":["a-name-of-more-than-sixteen-bytes\n"]})", "item 0"},
      {std::string(65, '[') + std::string(65, ']'), "deeper than 64"},
      {list(kCallLimits.values + 100, "1"), "more than 500000"},
      {R"({"Pod":{"x":)" + list(kMaxPodValues, "1") + "}}", "Pod: has more than"},
      {R"({"Pod":{"spec":{"containers":)" + list(257, "{}") + "}}}", "256 containers"}};
  for (const auto& [body, error] : cases) {
    EXPECT_THAT(ErrorOf(ParseExtenderArgs(body)), HasSubstr(error)) << Quoted(body);
  }
  EXPECT_THAT(ErrorOf(ParseExtenderPreemptionArgs(R"({"Pod":{},"NodeNameToMetaVictims":{"a":{},"a":{}}})")),
              testing::HasSubstr("a is given twice"));
  EXPECT_THAT(ErrorOf(ParseExtenderPreemptionArgs(R"({"Pod":{},"NodeNameToMetaVictims":{"a":{"Pods":[1]}}})")),
              HasSubstr("UID"));
  EXPECT_THAT(ErrorOf(ParseExtenderBindingArgs(R"({"PodName":"../x","PodNamespace":"a","PodUID":"u","Node":"n"})")),
              HasSubstr("PodName"));
}

using CorruptedCalls = ViewTest;

TEST_F(CorruptedCalls, AnyCallThatIsReadGetsAReplyInJson) {
  PutNode({"n", VacantReport({4, 4})});
  const std::string sound = test::NodeCallBody(PodObject({"p", 3, "numa"}), {"n", "a-name-of-more-than-sixteen-bytes"});
  constexpr std::string_view kBytes = "\"\\{}[],:-9eu \x01\xc3";
  std::mt19937 random(5);
  int read = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string body = sound;
    for (unsigned i = random() % 3; i < 3; ++i) body[random() % body.size()] = kBytes[random() % kBytes.size()];
    const auto args = ParseExtenderArgs(body);
    if (!args) continue;
    ++read;
    const PodInfo pod = ToPodInfo(args->pod);
    ASSERT_TRUE(ParseJson(FilterReply(*args, view_.Filter(pod, args->node_names, now_)), "")) << body;
    ASSERT_TRUE(ParseJson(PrioritizeReply(*args, view_.Score(pod, args->node_names, now_)), "")) << body;
  }
  EXPECT_GT(read, 300);
}

TEST(ExtenderMetrics, TheReferenceIsCurrent) {
  test::ExpectGenerated(
      "docs/reference/extender-metrics.md",
      "# The extender's metrics\n\n`assay-extender` serves these at `/metrics`, with the `process_*` "
      "series of the [daemon](metrics.md).\n`./dev generate` writes this page from the code.\n\n" +
          metrics::DescribeMetrics({kExtenderMetrics.begin(), kExtenderMetrics.end()}) +
          "\nThe controller for [immediate allocation](immediate-allocation.md) serves these.\n\n" +
          metrics::DescribeMetrics({claims::kImmediateClaimMetrics.begin(), claims::kImmediateClaimMetrics.end()}));
}

TEST(ExtenderOptions, NameTheFlagThatIsWrongOrMissing) {
  EXPECT_THAT(ErrorOf(ParseOptions({"--strategy=tight"})), HasSubstr("pack or spread"));
  EXPECT_THAT(ErrorOf(ParseOptions({"--tls-cert=a"})), HasSubstr("--tls-key"));
  EXPECT_THAT(ErrorOf(ParseOptions({"--require-client-cert"})), HasSubstr("--client-ca"));
  EXPECT_THAT(ErrorOf(ParseOptions({"--tls-secret=a"})), HasSubstr("--client-secret"));
  EXPECT_THAT(ErrorOf(ParseOptions(
                  {"--tls-secret=a", "--client-secret=b", "--tls-name=c", "--tls-directory=d", "--client-ca=e"})),
              HasSubstr("not both"));
  EXPECT_THAT(ErrorOf(ParseOptions({"--lease=a/b/c"})), HasSubstr("NAMESPACE/NAME"));
  EXPECT_THAT(Must(ParseOptions({"--usual-handler=crun"})).service.policy.usual_handlers, ElementsAre("crun"));
}

}  // namespace
}  // namespace assay::extender
