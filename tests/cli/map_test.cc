// What assay map decides about a node, and what it puts into the page.
#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "cli/fleet/device_aliases.h"
#include "cli/map/page_data.h"
#include "lib/base/json.h"
#include "tests/support/run.h"
#include "tests/support/sketched_node.h"

namespace assay::test {
namespace {

using cli::fleet_map::CoreUse;
using cli::fleet_map::DeviceUse;
using cli::fleet_map::DeviceView;
using cli::fleet_map::NodeView;
using cli::fleet_map::ViewOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// 7 and 8 reservable cores in caches of 4, and two GPUs beside each.
const ServerModel kFourGpus = {.gpus_per_node = 2};

// A character for each core: "-" if shared, "." if free, the holder's letter, or "?". Caches are apart by a space.
std::string DrawnCores(const NodeView& view) {
  std::vector<std::string> caches;
  for (const auto& numa : view.numa_nodes) {
    for (const auto& cache : numa.caches) {
      std::string& text = caches.emplace_back();
      for (const auto& run : cache.runs) {
        char sign = '?';
        if (run.use == CoreUse::kShared) sign = '-';
        if (run.use == CoreUse::kFree) sign = '.';
        if (run.holder) sign = static_cast<char>((run.use == CoreUse::kHeld ? 'A' : 'a') + *run.holder);
        text.append(static_cast<size_t>(run.cores), sign);
      }
    }
  }
  return Join(caches, " ");
}

std::string LargestAsJson(const cli::FleetNode& node) {
  return ToJson(cli::fleet_map::LargestRequestValue(ViewOf(node).largest));
}

TEST(MapCores, AreDrawnInTheirCachesWithOneHolderForAPodAndItsClaims) {
  SketchedNode node("n", kFourGpus);
  node.HoldCores("a/one", 0, 3);
  node.HoldCores("a/two", 1, 2, false);
  node.HoldGpus("a/two", 2, 2);
  const NodeView view = ViewOf(node);
  EXPECT_EQ(DrawnCores(view), "-AAA .... bb.. ....");
  EXPECT_EQ(view.numa_nodes[1].packages, "Package 1");
  EXPECT_EQ(view.numa_nodes[1].caches[0].cpus, "CPUs 8-11,24-27");
  ASSERT_EQ(view.holders.size(), 2U);
  EXPECT_THAT(view.holders[1].amounts, ElementsAre(testing::Pair("GPU", 2), testing::Pair("core", 2)));
  EXPECT_THAT(view.devices[3].holders, ElementsAre(1));

  node.machine = {};
  EXPECT_EQ(DrawnCores(ViewOf(node)), "AAA .... bb.. ....");
}

TEST(MapCores, OfClaimsAreNamedOnlyWhereTheirCacheIsCertain) {
  SketchedNode node("n");
  node.ClaimCores("a/alone", 0, 7);
  node.ClaimCores("a/one", 1, 1);
  node.ClaimCores("a/two", 1, 2);
  EXPECT_EQ(DrawnCores(ViewOf(node)), "-AAA AAAA BCC. ....");
  node.ClaimCores("a/three", 1, 3);
  EXPECT_EQ(DrawnCores(ViewOf(node)), "-AAA AAAA ???. ???.");
}

TEST(MapCores, OfAReportThatCannotBeReadAreUnknownAndNotShared) {
  SketchedNode node("n");
  node.cores.reset();
  node.cores_problem = "malformed groups";
  const NodeView view = ViewOf(node);
  EXPECT_EQ(view.numa_nodes.at(0).caches.at(0).runs.at(0).use, CoreUse::kUnknown);
  EXPECT_THAT(view.notes, ElementsAre("Which cores are free is unknown: malformed groups"));
}

TEST(MapCapacity, CountsBestEffortCoresButNotThosePromisedToAClaim) {
  SketchedNode node("n");
  node.HoldCores("a/one", 1, 5);
  node.HoldCores("a/two", 0, 7, false);
  EXPECT_EQ(LargestAsJson(node), R"({"cores":10,"numa":7,"cache":4})");
  node.ClaimCores("a/waiting", 1, 2, false);
  EXPECT_EQ(LargestAsJson(node), R"({"cores":8,"numa":7,"cache":4})");
  EXPECT_EQ(ViewOf(node).numa_nodes[1].free, 1);
}

TEST(MapCapacity, TheLargestRequestIsPlacedAndOneCoreMoreIsNot) {
  std::minstd_rand random(1);
  for (int round = 0; round < 50; ++round) {
    SketchedNode node("n", {.numa_nodes = 1 + round % 3, .caches_per_node = 1 + round % 4});
    CoreReport& report = *node.cores;
    for (int& free : report.free) free = static_cast<int>(random() % static_cast<unsigned>(free + 1));
    const auto largest = *ViewOf(node).largest;
    for (const auto& [cores, alignment] :
         {std::pair(largest.anywhere, Alignment::kNone), std::pair(largest.in_numa_node, Alignment::kNuma),
          std::pair(largest.in_cache, Alignment::kCache)}) {
      EXPECT_TRUE(cores == 0 || PlaceCores(report.map, report.free, {cores, alignment})) << round;
      EXPECT_FALSE(PlaceCores(report.map, report.free, {cores + 1, alignment})) << round;
    }
  }
}

TEST(MapCapacity, AFreeGpuIsStrandedOnlyWithoutACoreBesideIt) {
  SketchedNode node("n", kFourGpus);
  node.HoldGpus("a/one", 0, 1);
  node.HoldCores("a/one", 1, 7);
  EXPECT_EQ(ViewOf(node).stranded.count, 0);
  EXPECT_THAT(LargestAsJson(node), HasSubstr(R"({"kind":"GPU","devices":2,"cores":1})"));

  SketchedNode at_best_effort = node;
  at_best_effort.HoldCores("a/two", 1, 1, false);
  EXPECT_EQ(ViewOf(at_best_effort).stranded.count, 0);

  node.HoldCores("a/two", 1, 1);
  EXPECT_THAT(ViewOf(node).stranded.texts, ElementsAre("2 free GPUs, but NUMA node 1 has no free core"));
  EXPECT_THAT(LargestAsJson(node), HasSubstr(R"({"kind":"GPU","devices":1,"cores":7})"));
  node.SetFault(3, {FaultReason::kXid, "79"});
  node.machine.inventory.accelerators.value->at(2).numa_node.reset();
  EXPECT_EQ(ViewOf(node).stranded.count, 0);
  node.HoldCores("a/three", 0, 7);
  EXPECT_EQ(ViewOf(node).stranded.count, 2);
}

TEST(MapCapacity, NothingIsStrandedOrFitsWhereThatIsUnknownOrNoPodMayGo) {
  SketchedNode full("n", kFourGpus);
  full.HoldCores("a/one", 1, 8);
  std::vector<SketchedNode> nodes(4, full);
  nodes[0].cores.reset();
  nodes[1].node.spec.unschedulable = true;
  nodes[2].node.status.conditions = {{"Ready", "Unknown"}};
  nodes[3].holders_known = false;
  for (const SketchedNode& node : nodes) {
    EXPECT_EQ(ViewOf(node).stranded.count, 0);
    EXPECT_EQ(LargestAsJson(node), node.holders_known ? "null" : R"({"cores":7,"numa":7,"cache":4})");
  }
  EXPECT_THAT(ViewOf(nodes[3]).device_counts, IsEmpty());
}

TEST(MapCapacity, OfAVendorsPluginCountsWhatHoldsWhicheverDevicesAreFree) {
  SketchedNode node("n", kFourGpus);
  node.devices.clear();
  node.HoldCores("a/one", 1, 8);
  node.plugin_resources = {{"nvidia.com/gpu", 4, {{"a/one", 1}}}};
  EXPECT_EQ(ViewOf(node).devices[0].use, DeviceUse::kPlugin);
  EXPECT_EQ(ViewOf(node).stranded.count, 1);
  EXPECT_THAT(LargestAsJson(node), HasSubstr(R"({"kind":"nvidia.com/gpu","devices":1,"cores":7})"));
  node.plugin_resources[0].holders["a/one"] = 2;
  EXPECT_EQ(ViewOf(node).stranded.count, 0);
  EXPECT_THAT(LargestAsJson(node), testing::Not(HasSubstr("withDevices")));
}

TEST(MapDevices, AreUnhealthyByATaintOrByTheAnnotationEvenOnceTheyAreGone) {
  SketchedNode node("n", kFourGpus);
  node.devices[0].taint = "example.com/broken=fan";
  node.SetFault(3, {FaultReason::kMissing, "gone"});
  node.devices.pop_back();
  EXPECT_THAT(ViewOf(node).unhealthy.texts,
              ElementsAre("GPU 0000:07:00.0: tainted example.com/broken=fan", "GPU 0000:5b:00.0: Missing: gone"));
  node.machine.inventory.accelerators.value->pop_back();
  const NodeView view = ViewOf(node);
  EXPECT_EQ(view.unhealthy.texts.at(1), "GPU gpu-0000-5b-00-0: Missing: gone");
  EXPECT_EQ(view.device_counts.at("GPU").free, 2);
  EXPECT_EQ(view.device_counts.at("GPU").total, 4);

  node.node.annotations[std::string(kHealthAnnotation)] = "{";
  EXPECT_THAT(ViewOf(node).notes, ElementsAre(HasSubstr("health of its devices is unknown")));
}

TEST(MapDevices, AVeryLongNameIsNotCopiedForEachOfItsParts) {
  const std::string name = "gpu" + std::string(2000, '-');
  EXPECT_LT(Join(cli::AliasesOf(cli::FleetDevice{.driver = "assay.node", .name = name}), "").size(), 4 * kKiB);
  SketchedNode node("n", kFourGpus);
  node.node.annotations[std::string(kHealthAnnotation)] =
      FormatHealthAnnotation({.faults = {{name, {FaultReason::kXid, "79"}}}}, {});
  EXPECT_THAT(ViewOf(node).notes, ElementsAre(HasSubstr("over the limit of 512 bytes")));
}

TEST(MapDevices, OfAnyDriverAreDrawnOnTheirCardOrElseByThemselves) {
  SketchedNode node("n");
  node.machine.network.value->front().virtual_functions = {{"0000:61:00.1"}, {"0000:61:00.2"}};
  node.devices = {{"net.example.com", "vf-1", "net.example.com", "0000:61:00.1"},
                  {"net.example.com", "vf-2", "net.example.com", "0000:61:00.2"},
                  {"gpu.nvidia.com", "gpu-0", "gpu.nvidia.com"}};
  node.devices[0].holders = {{"a/shared", {"one", "two"}}};
  for (int i = 0; i < 100; ++i) node.devices.push_back({"cpu.example.com", std::to_string(i), "cpu.example.com"});
  const NodeView view = ViewOf(node);
  const auto is = [](const char* kind, DeviceUse use, int parts) {
    return testing::AllOf(testing::Field(&DeviceView::kind, kind), testing::Field(&DeviceView::use, use),
                          testing::Field(&DeviceView::parts, parts));
  };
  EXPECT_THAT(view.devices,
              ElementsAre(is("NIC", DeviceUse::kPartlyHeld, 2), is("GPU", DeviceUse::kFree, 1),
                          is("cpu.example.com", DeviceUse::kFree, 100), is("NIC", DeviceUse::kNotOffered, 0)));
  EXPECT_EQ(view.device_counts.at("cpu.example.com").free, 100);
  EXPECT_TRUE(view.holders.at(0).is_claim);
  EXPECT_THAT(view.holders[0].amounts, ElementsAre(testing::Pair("NIC part", 1)));
  EXPECT_THAT(view.holders[0].related, ElementsAre("a/one", "a/two"));
}

TEST(MapDevices, ThatArePartsOfOneCardCountOnceWithoutAnInventoryToo) {
  SketchedNode node("n", {.numa_nodes = 1, .gpus_per_node = 1});
  node.devices.resize(20, node.devices.front());
  for (size_t i = 0; i < node.devices.size(); ++i) node.devices[i].name += fmt::format("-mig-{}", i);
  node.HoldGpus("a/one", 0, 1);
  for (const MachineRecord& machine : {node.machine, MachineRecord()}) {
    node.machine = machine;
    const NodeView view = ViewOf(node);
    EXPECT_EQ(view.devices.at(0).use, DeviceUse::kPartlyHeld);
    EXPECT_EQ(view.device_counts.at("GPU").free, 0);
    EXPECT_EQ(view.device_counts.at("GPU").total, 1);
  }
}

TEST(MapData, HasWhatNodesShareOnce) {
  cli::fleet_map::PageData data;
  for (int i = 0; i < 20; ++i) data.Add(SketchedNode(fmt::format("n-{}", i), kFourGpus));
  const Value page = Must(ParseJson(data.ToJsonText({}), "the data"));
  EXPECT_EQ(page["nodes"].items().size(), 20U);
  for (const auto& [table, rows] : {std::pair("labelSets", 1U), {"variants", 1U}, {"caches", 4U}, {"devices", 6U}}) {
    EXPECT_EQ(page[table].items().size(), rows) << table;
  }
}

TEST(MapData, HasANameForEveryHolder) {
  SketchedNode node("n", kFourGpus);
  node.plugin_resources = {{"nvidia.com/gpu", 4, {{"", 1}}}};
  cli::fleet_map::PageData data;
  data.Add(node);
  const Value page = Must(ParseJson(data.ToJsonText({}), "the data"));
  EXPECT_TRUE(page["nodes"].items().at(0)["holders"].items().at(0)["name"].is_scalar());
}

TEST(MapData, OfOneNodeIsBoundedWhateverItPublishes) {
  SketchedNode node("n", {.numa_nodes = 1, .caches_per_node = 300, .cores_per_cache = 1});
  const std::string text(1000, 'x');
  for (int i = 0; i < 1200; ++i) {
    const std::string name = std::to_string(i);
    node.node.labels[name] = "";
    node.devices.push_back({.driver = name, .name = text, .kind = name, .taint = text, .holders = {{name + text}}});
  }
  const NodeView view = ViewOf(node);
  EXPECT_EQ(view.unhealthy.count, 1200);
  EXPECT_EQ(view.numa_nodes.at(0).caches.at(0).title, "300 caches");
  cli::fleet_map::PageData data;
  data.Add(node);
  const std::string json = data.ToJsonText({});
  EXPECT_LT(json.size(), 400 * kKiB);
  EXPECT_THAT(Must(ParseJson(json, "the data"))["nodes"].items().at(0)["notes"].ToStrings(),
              ElementsAre(HasSubstr("512 holders"), HasSubstr("128 of 1201 devices"), HasSubstr("1000 of its 1202")));
}

}  // namespace
}  // namespace assay::test
