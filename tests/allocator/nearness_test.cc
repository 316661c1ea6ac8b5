#include <gmock/gmock.h>

#include "allocator/cores/near_targets.h"
#include "tests/allocator/simulated_node.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr int64_t kHugePageBytes = 2 << 20;

// Core k has the CPUs k and k + 8. Left to itself, a small request goes to NUMA node 0, which has the cores 1 to 3.
class Nearness : public testing::Test {
 protected:
  Nearness() {
    node.policy = {CoreLayout(MakeMachine(), {}), {}};
    daemon.Start();
  }

  static ContainerSpec WithPages(std::string name, int pages) {
    ContainerSpec container = Required(std::move(name), 1);
    container.huge_pages = {{kHugePageBytes, pages * kHugePageBytes}};
    return container;
  }
  // In pages.
  void SetPools(int total_on_0, int total_on_1, int free_on_1) {
    daemon.manager().SetHugePagePools({{0, kHugePageBytes, total_on_0 * kHugePageBytes, total_on_0 * kHugePageBytes},
                                       {1, kHugePageBytes, total_on_1 * kHugePageBytes, free_on_1 * kHugePageBytes}});
  }
  // "CPUS on MEMORY_NODES"
  std::string Created(const std::string& uid, const std::string& container = "app") {
    Must(daemon.Create(uid, container));
    return Placed(uid + "/" + container);
  }
  std::string Placed(const std::string& id) const {
    return fmt::format("{} on {}", node.CpusOf(id), node.containers.at(id).cpuset.memory_nodes.ToString());
  }
  void Locate(const std::string& uid, const std::string& container, int numa_node) {
    daemon.manager().AddNearness(node.sandboxes.at(uid), {.devices = {{container, {numa_node}}}});
  }
  static StringMap Hint(int numa_node, int cores) {
    return {{"assay.node/cores-placement",
             fmt::format(R"({{"v":1,"containers":{{"app":[{{"numa":{0},"cache":{0},"threads":2,"cores":{1}}}]}}}})",
                         numa_node, cores)}};
  }

  const StringMap bound = {{"assay.node/cores-bind-memory", "true"}};
  SimulatedNode node;
  SimulatedDaemon daemon{node};
};

TEST(NearTargets, AreInterfacesAddressesAndNodes) {
  EXPECT_EQ(ParseNearTargets("bond0.100, 3B:00.1,10000:01:00.0 ,1,enP2s0"),
            (NearTargets{{1}, {"0000:3b:00.1", "10000:01:00.0"}, {"bond0.100", "enP2s0"}}));
  for (const char* text : {"", "eth0,", "../eth0", "eth0 eth1", "-1", "12345", "3b:00.8", "0:3b:00.0", "numa:1",
                           "a-name-of-16-byt", "0,1,2,3,4,5,6,7,8"}) {
    EXPECT_EQ(ParseNearTargets(text), std::nullopt) << text;
  }
  EXPECT_THAT(ReadPodRequest({{"assay.node/cores-near", "eth0 eth1"}}, {}).malformed.value_or(""),
              HasSubstr(R"(assay.node/cores-near is "eth0 eth1"; write up to 8 interfaces)"));
}

TEST(NearPlacement, PrefersTwoCachesBesideTheDeviceToOneFarFromIt) {
  const CoreLayout layout(MakeMachine({.cores = 16, .threads = 1, .cores_per_node = 8}), {});
  const CoreCounts free = layout.Free(Cpus("8-9,12-13"));
  EXPECT_EQ(layout.Pick(*PlaceCores(layout.map(), free, {.cores = 4, .near = {1}}), Cpus("8-9,12-13")).ToString(),
            "10-11,14-15");
  EXPECT_EQ(layout.map().NumaNodes(*PlaceCores(layout.map(), free, {4, Alignment::kCache, std::nullopt, {1}})),
            CpuSet{0});
}

TEST_F(Nearness, EachContainerFollowsItsOwnDevicesAndAnInitContainerThoseAfterIt) {
  daemon.AddPod("pod", {Required("init", 2, ContainerRole::kInit), Required("app", 1)});
  Locate("pod", "app", 1);
  EXPECT_EQ(Created("pod", "init"), "4-5,12-13 on ");
  daemon.AddPod("two", {Required("a", 1), Required("b", 1)});
  Locate("two", "a", 1);
  Locate("two", "b", 0);
  EXPECT_EQ(Created("two", "a"), "6,14 on ");
  EXPECT_EQ(Created("two", "b"), "1,9 on ");
  EXPECT_THAT(daemon.Events(CoreEvent::Kind::kDistant), IsEmpty());

  EXPECT_EQ(daemon.Run("far", Required("app", 2), {{"assay.node/cores-near", "1"}}), "2-3,10-11");
  EXPECT_THAT(daemon.Events(CoreEvent::Kind::kDistant),
              ElementsAre(HasSubstr("on NUMA node 0, and its devices or cores-near on node 1")));
}

TEST_F(Nearness, ANearerPlaceReplacesTheExtendersButTakesNothingThatItPromisedToOthers) {
  daemon.AddPod("promised", {Required("app", 3)}, Hint(1, 3));
  for (const char* uid : {"first", "second"}) {
    daemon.AddPod(uid, {Required("app", 1)}, Hint(0, 1));
    Locate(uid, "app", 1);
  }
  EXPECT_EQ(Created("first"), "4,12 on ");
  EXPECT_EQ(Created("second"), "1,9 on ");
  EXPECT_EQ(Created("promised"), "5-7,13-15 on ");
}

TEST_F(Nearness, BoundMemoryGoesWhereTheHugePagesAreAndCountsThoseNotYetTouched) {
  SetPools(2, 8, 8);
  daemon.AddPod("a", {WithPages("app", 6)}, bound);
  Locate("a", "app", 0);
  EXPECT_EQ(Created("a"), "4,12 on 1");
  daemon.AddPod("unbound", {WithPages("app", 6)});
  EXPECT_EQ(Created("unbound"), "1,9 on ");
  daemon.AddPod("b", {WithPages("app", 3)}, bound);
  EXPECT_EQ(Created("b"), "2,10 on ");
  EXPECT_THAT(daemon.Events(CoreEvent::Kind::kMemoryNotBound), ElementsAre(HasSubstr("lacks the huge pages")));

  SetPools(2, 8, 2);
  daemon.Stop("a/app");
  EXPECT_EQ(Created("a"), "4,12 on 1") << "its own volume holds the pages";
  for (const bool api_server_answers : {false, true}) {
    daemon.Start(api_server_answers);
    EXPECT_EQ(Placed("a/app"), "4,12 on 1");
    EXPECT_EQ(Placed("b/app"), "2,10 on ");
  }
}

TEST_F(Nearness, PagesThatOthersHaveTouchedOrThatASiblingNeedsAreNotCountedOn) {
  SetPools(4, 8, 1);
  daemon.AddPod("a", {WithPages("app", 5)}, bound);
  EXPECT_EQ(Created("a"), "1,9 on ");
  SetPools(4, 4, 4);
  daemon.AddPod("two", {WithPages("a", 3), WithPages("b", 3)}, bound);
  EXPECT_EQ(Created("two", "a"), "2,10 on 0");
  EXPECT_EQ(Created("two", "b"), "4,12 on 1");
}

TEST(HugePageRequests, AreReadFromTheContainerOrElseThePod) {
  const PodRequest request = ReadPodRequest(kube::ParsePod(Yaml(R"(
metadata: {annotations: {assay.node/cores-bind-memory: "true"}}
spec:
  resources: {limits: {hugepages-1Gi: 2Gi}}
  containers: [{name: a, resources: {limits: {hugepages-2Mi: 4Mi, hugepages-1Gi: "0"}}}, {name: b}])")));
  EXPECT_EQ(request.huge_pages.at("a"), (HugePages{{kHugePageBytes, 2 * kHugePageBytes}}));
  EXPECT_EQ(request.huge_pages.at("b"), (HugePages{{1 << 30, int64_t{2} << 30}}));
}

}  // namespace
}  // namespace assay::test
