#include <random>

#include "tests/extender/view_fixture.h"

// The scheduler filters every pod of a gang before it binds any.
namespace assay::extender {
namespace {

using testing::IsEmpty;
using testing::Not;

class Gangs : public ViewTest {
 protected:
  static Value Member(const std::string& name, int cores, const std::string& group = "job") {
    Value pod = PodObject({name, cores, "numa"});
    pod.At("spec").At("schedulingGroup").At("podGroupName") = group;
    return pod;
  }
  std::vector<std::string_view> Passing(const Value& pod, const std::vector<std::string_view>& nodes) {
    const std::vector<NodeStatus> statuses = view_.Filter(InfoOf(pod), nodes, now_);
    std::vector<std::string_view> passing;
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (!statuses[i]) passing.push_back(nodes[i]);
    }
    return passing;
  }
};

TEST_F(Gangs, OfThreeAlignedPodsWhereTwoFitTheThirdFailsTheFilter) {
  PutNode({"n", VacantReport({5, 5})});
  EXPECT_TRUE(Fits(Member("a", 3)));
  EXPECT_TRUE(Fits(Member("b", 3)));
  EXPECT_THAT(FilterResult(Member("c", 3)), testing::StartsWith("no_room"));
  EXPECT_TRUE(Fits(Member("a", 3))) << "a pod is not in its own way";
  EXPECT_FALSE(Fits(Member("c", 3)));
}

TEST_F(Gangs, AWorkloadReferenceMakesAGangToo) {
  PutNode({"n", VacantReport({5})});
  const auto member = [](const std::string& name, const std::string& replica) {
    Value pod = PodObject({name, 3, "numa"});
    pod.At("spec").At("workloadRef") = StringMap{{"name", "w"}, {"podGroup", "g"}, {"podGroupReplicaKey", replica}};
    return pod;
  };
  EXPECT_TRUE(Fits(member("a", "0")));
  EXPECT_FALSE(Fits(member("b", "0")));
  EXPECT_TRUE(Fits(member("c", "1")));
}

TEST_F(Gangs, AGangThatNeverFitsKeepsNoOtherPodOut) {
  PutNode({"n", VacantReport({4})});
  ASSERT_TRUE(Fits(Member("a", 4)));
  ASSERT_FALSE(Fits(Member("b", 4)));
  EXPECT_TRUE(Fits(Member("rival", 4, "other-job")));
  EXPECT_THAT(Bind(PodObject({"alone", 4})), Not(IsEmpty()));
}

TEST_F(Gangs, ARefusedPodIsRequeuedWhenTheCoresOfTheOthersAreNoLongerHeld) {
  PutNode({"n", VacantReport({4})});
  ASSERT_TRUE(Fits(Member("a", 4)));
  ASSERT_FALSE(Fits(Member("b", 4)));
  now_ += std::chrono::minutes(4);
  EXPECT_THAT(Requeued(), IsEmpty());
  now_ += std::chrono::minutes(2);
  EXPECT_THAT(Requeued(), testing::ElementsAre("b"));
}

TEST_F(Gangs, EveryPodThatPassedIsBoundInWhateverOrderTheBindsCome) {
  std::mt19937 random(3);
  int refused = 0;
  for (int round = 0; round < 50; ++round) {
    const std::array names = {fmt::format("m{}", round), fmt::format("n{}", round)};
    const auto up_to = [&random](int most) { return 1 + static_cast<int>(random() % most); };
    for (const std::string& name : names) PutNode({name, VacantReport({up_to(6), up_to(6)})});
    std::vector<std::pair<Value, std::string_view>> placed;
    for (int i = 0; i < 6; ++i) {
      const Value pod = Member(fmt::format("p{}-{}", round, i), up_to(3), names[0]);
      const std::vector<std::string_view> passing = Passing(pod, {names[0], names[1]});
      ASSERT_LE(passing.size(), 1) << "or the extender cannot know where the pod goes";
      if (passing.empty()) ++refused;
      if (!passing.empty()) placed.emplace_back(pod, passing.front());
    }
    std::ranges::shuffle(placed, random);
    for (const auto& [pod, node] : placed) ASSERT_THAT(Bind(pod, node), Not(IsEmpty())) << "round " << round;
  }
  EXPECT_GT(refused, 10);
}

}  // namespace
}  // namespace assay::extender
