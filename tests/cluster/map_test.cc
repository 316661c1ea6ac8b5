// The page of assay map, in a real browser.
#include <gmock/gmock.h>

#include <algorithm>
#include <memory>

#include "lib/http/url.h"
#include "tests/cluster/daemon_fixture.h"
#include "tests/cluster/map_fleets.h"
#include "tests/lab/browser.h"
#include "tests/support/paths.h"
#include "tests/support/recorded_machine.h"

namespace assay::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class MapPage : public testing::Test {
 protected:
  void SetUp() override {
    if (!Browser::IsInstalled()) {
      if (Environment("CI")) GTEST_FAIL() << "needs chromedriver";
      GTEST_SKIP() << "needs chromedriver";
    }
    if (!browser) browser = std::make_unique<Browser>();
    browser->SetScreen({});
  }
  void TearDown() override {
    if (!browser) return;
    EXPECT_THAT(browser->TakeErrors(), IsEmpty());
  }
  static void TearDownTestSuite() { browser.reset(); }

  static std::vector<std::string> ShownNodes() {
    std::vector<std::string> names = browser->Attributes("[role=option]", "aria-label");
    for (std::string& name : names) name.resize(std::min(name.find(' '), name.size()));
    return names;
  }
  static std::vector<std::string> Search(const std::string& text) {
    browser->Type("#search", text);
    return ShownNodes();
  }
  static std::string Tile(const std::string& node) { return fmt::format("[role=option][aria-label^='{}']", node); }
  static bool Holds(const std::string& condition) { return browser->Evaluate(condition).is_true(); }
  static bool HasFocus(const std::string& css) { return browser->Count(css + ":focus-visible") == 1; }

  static inline std::unique_ptr<Browser> browser;
};

TEST_F(MapPage, SumsUpTheFleetAndOpensANodeIntoItsParts) {
  browser->Open(MapPageOf(EightNodes()));
  EXPECT_THAT(browser->Text("#figures"),
              AllOf(HasSubstr("8 in 3 groups"), HasSubstr("182 free of 472"), HasSubstr("13 free of 36"),
                    HasSubstr("32 cores on gpu-3"), HasSubstr("4 GPUs + 32 cores on gpu-3")));
  EXPECT_THAT(browser->Text("#attention"),
              AllOf(HasSubstr("1 unhealthy device"), HasSubstr("2 stranded accelerators"), HasSubstr("1 odd one out")));
  EXPECT_THAT(browser->Attributes("[role=listbox]", "aria-label"), ElementsAre("training", "general", "serving"));

  EXPECT_THAT(browser->Text("#detail"), AllOf(testing::StartsWith("gpu-2"), HasSubstr("Xid 79"),
                                              HasSubstr("2 free GPUs, but NUMA node 0 has no free core")));
  EXPECT_EQ(browser->Count(".package .numa .cache"), 8);
  EXPECT_EQ(browser->Count(".cache .cell"), 64);
  EXPECT_EQ(browser->AccessibleName(".cache .cells"), "1 core shared, 7 cores held by data/tokenizer");
  EXPECT_EQ(browser->Text(".cache .held"), "A");
  EXPECT_EQ(browser->Count(".device.stranded .mark"), 2);
  browser->Click(".holder[title^='ml/finetune-0']");
  EXPECT_EQ(browser->Count(".cache .lit"), 16);
  EXPECT_EQ(browser->Count(".device.lit"), 2);

  browser->Click("#concern-odd");
  EXPECT_THAT(ShownNodes(), ElementsAre("gpu-3"));
  EXPECT_THAT(browser->Text(".findings"), HasSubstr("is nvidia 535.183.01, where 3"));
  browser->Click("#concern-odd");
  browser->Click(Tile("arm-2"));
  EXPECT_THAT(browser->Text("#detail"), AllOf(HasSubstr("db/postgres-1"), HasSubstr("27 cores on one NUMA node")));
  browser->Reload();
  EXPECT_EQ(browser->Text("#detail-name"), "arm-2");
}

TEST_F(MapPage, IsSearchedByNodePodAndSelector) {
  browser->Open(MapPageOf(EightNodes()));
  EXPECT_THAT(Search("SERVE"), ElementsAre("serve-1", "serve-2"));
  EXPECT_THAT(browser->Text("#figures"), HasSubstr("1 free of 4"));
  EXPECT_THAT(Search("distill"), ElementsAre("gpu-4"));
  EXPECT_EQ(browser->Count(".spotlight .cache .lit"), 8);
  EXPECT_THAT(Search("zone=b,pool in (general)"), ElementsAre("arm-2"));
  EXPECT_EQ(browser->Text("#search-status"), "Showing 1 of 8 nodes.");
  browser->Type("#search", "zone in (a");
  EXPECT_THAT(browser->Text("#search-status"), HasSubstr("Not a label selector: expected a comma or “)” after “a”"));
  EXPECT_THAT(browser->Attributes("#search", "aria-invalid"), ElementsAre("true"));
  EXPECT_THAT(Search("zz"), IsEmpty());
  EXPECT_THAT(browser->Text("#search-status"), HasSubstr("No node matches"));
  browser->Press({Browser::kEscape});
  EXPECT_EQ(ShownNodes().size(), 8U);
}

TEST_F(MapPage, WorksByKeyboardInTheDarkAndOnANarrowScreen) {
  browser->Open(MapPageOf(EightNodes()));
  browser->Press({"/"});
  EXPECT_TRUE(HasFocus("#search"));
  // Past the theme, two links and three concerns.
  browser->Press(std::vector<std::string>(7, Browser::kTab));
  EXPECT_TRUE(HasFocus(Tile("gpu-2")));
  browser->Press({Browser::kDown, Browser::kLeft, Browser::kEnter});
  EXPECT_TRUE(HasFocus("#detail-name"));
  EXPECT_EQ(browser->Text("#detail-name"), "gpu-3");
  browser->Press({Browser::kEscape, Browser::kEnd, Browser::kRight, " ", Browser::kTab});
  EXPECT_EQ(browser->Text("#detail-name"), "arm-1");
  EXPECT_TRUE(HasFocus(Tile("serve-1")));

  const auto background = [] { return browser->Evaluate("getComputedStyle(document.body).backgroundColor").text(); };
  const std::string light = background();
  browser->SetScreen({.width = 360, .height = 740, .dark = true});
  browser->Open(MapPageOf(EightNodes()));
  EXPECT_NE(background(), light);
  browser->Click("#theme");
  EXPECT_EQ(background(), light);
  EXPECT_EQ(browser->Text("#detail"), "");
  browser->Click(Tile("gpu-2"));
  EXPECT_EQ(browser->Count("#overview[inert]"), 1);
  EXPECT_TRUE(
      Holds("document.documentElement.scrollWidth <= 360 && document.getElementById('detail').scrollWidth <= 360"));
  browser->Press({Browser::kEscape});
  EXPECT_EQ(browser->Text("#detail"), "");
  EXPECT_TRUE(HasFocus(Tile("gpu-2")));
}

TEST_F(MapPage, DrawsManyNodesAsDotsAndManyGroupsByThePage) {
  browser->Open(MapPageOfLargeFleet(300));
  EXPECT_EQ(browser->Count(".dots [role=option]"), 300);
  browser->Click(Tile("general-299"));
  EXPECT_THAT(browser->Text("#detail"), HasSubstr("team/job-299-0"));

  std::vector<SketchedNode> unlike;
  unlike.reserve(70);
  for (int i = 0; i < 70; ++i) unlike.emplace_back(fmt::format("n-{}", i), ServerModel{.pool = std::to_string(i)});
  browser->Open(MapPageOf(unlike));
  EXPECT_EQ(ShownNodes().size(), 60U);
  browser->Click(".more");
  EXPECT_EQ(ShownNodes().size(), 70U);

  browser->Open(MapPageOf({}));
  EXPECT_EQ(browser->Text("#search-status"), "The cluster has no nodes.");
}

TEST_F(MapPage, ShowsAnyTextAsTextAndMayLoadNothing) {
  const std::string markup = "</script><!--<script><img src=x onerror=alert(1)>{data}\"'&amp;";
  const std::string right_to_left = {'\xe2', '\x80', '\xae'};
  const std::string hostile = markup + right_to_left + "\xff" + std::string(1, '\0') + std::string(5000, 'W');
  SketchedNode node("n", {.pool = hostile, .cpu = hostile, .gpus_per_node = 1, .gpu = hostile});
  node.node.name += markup;
  node.node.labels = {{"__proto__", markup}, {markup, "x"}};
  node.HoldCores(hostile, 0, 2);
  node.HoldGpus("a/" + hostile, 0, 1);
  node.SetFault(1, {FaultReason::kXid, markup});
  node.devices.push_back({.driver = hostile, .name = hostile, .kind = "__proto__", .taint = hostile});
  node.plugin_resources = {{hostile, 1'000'000, {{hostile, 999'999}}}};
  browser->Open(MapPageOf({node}));
  browser->Click("#detail details:last-child summary");
  for (const char* css : {".group h2", ".tile", "#attention", "#detail-name", ".device", ".holder", ".plugin-pool"}) {
    EXPECT_THAT(browser->Text(css), HasSubstr(markup)) << css;
  }
  EXPECT_THAT(browser->Text("body"), AllOf(HasSubstr("\\u202e"), Not(HasSubstr(right_to_left))));
  EXPECT_EQ(browser->Count("img"), 0);
  EXPECT_EQ(browser->Count("script"), 2);
  EXPECT_TRUE(Holds("document.documentElement.scrollWidth <= innerWidth"));
  browser->Type("#search", "a=\"b\"");
  EXPECT_THAT(browser->Text("#search-status"), HasSubstr("“\"b\"” is not a valid value"));
  EXPECT_THAT(browser->TakeErrors(), IsEmpty());

  EXPECT_TRUE(Holds("performance.getEntriesByType('resource').length === 0"));
  EXPECT_TRUE(Holds("fetch('data:,x').then(() => false, () => true)"));
  EXPECT_THAT(browser->TakeErrors(), testing::Contains(HasSubstr("Content Security Policy")));
}

// Nodes in the shared cluster that are this test's alone.
class MapNodes {
 public:
  static constexpr const char* kSelector = "map-test";

  MapNodes() { cluster.InstallCrds(); }
  MapNodes(const MapNodes&) = delete;
  MapNodes& operator=(const MapNodes&) = delete;
  ~MapNodes() {
    for (const std::string& path : made_) cluster.Call({"DELETE", path + "?gracePeriodSeconds=0"});
  }

  Value Create(const std::string& collection, const Value& object) {
    made_.push_back(collection + "/" + object["metadata"]["name"].text());
    return cluster.Create(collection, object);
  }
  void Add(const std::string& name, StringMap labels = {}) {
    labels[kSelector] = "";
    cluster.CreateNode(name, labels);
    made_.push_back("/api/v1/nodes/" + name);
  }
  std::vector<std::string> Command() const { return {"map", "-l", kSelector, "--kubeconfig", cluster.kubeconfig()}; }

  ControlPlane& cluster = ControlPlane::Shared();

 private:
  std::vector<std::string> made_;
};

TEST_F(MapPage, ReadsSelectorsAsTheApiServerDoes) {
  REQUIRE_CLUSTER();
  MapNodes nodes;
  nodes.Add("map-1", {{"a", "x"}, {"n", "8"}, {"example.com/k", "in"}, {"kubernetes.io/hostname", "one"}});
  nodes.Add("map-2", {{"a", ""}, {"n", "9223372036854775807"}, {"in", "y"}});
  nodes.Add("map-3", {{"n", "many"}});
  browser->Open(RunAssay(nodes.Command()).output);
  const std::string selectors =
      "a=x|a == x|a!=x|a=|a!=|a=,n|!a|! a,n|a,n|a in (x,y)|a in(x)|a notin (x)|a in ()|a in (,x)|a in (x,)|a notin ()|"
      "n>8|n<9|n>9223372036854775806|n>007|example.com/k=in|in in (y)|kubernetes.io/hostname=one|constructor!=x|"
      "=x|a=x,|,a|a=x y|a=x=y|!a=x|!|a in|a in x|a in (x|a in (x y)|(a)|n>|n>x|n>-1|n>=1|n>9223372036854775808|"
      "a=-x|A.B/c=x|a/b/c=x|/a=x|a=" +
      std::string(64, 'x');
  for (const std::string_view selector : Split(selectors, '|')) {
    SCOPED_TRACE(selector);
    const ApiReply reply =
        nodes.cluster.Call({.path = "/api/v1/nodes?labelSelector=" +
                                    http::UrlEscape(fmt::format("{},{}", MapNodes::kSelector, selector))});
    const bool refused = browser
                             ->Evaluate(
                                 "[document.getElementById('search')].map((box) => { box.value = arguments[0];"
                                 "box.dispatchEvent(new Event('input')); return box.ariaInvalid === 'true'; })[0]",
                                 {selector})
                             .is_true();
    EXPECT_EQ(refused, !reply.ok());
    if (refused) continue;
    std::vector<std::string> expected;
    for (const Value& node : reply.body["items"].items()) expected.push_back(kube::KeyOf(node));
    EXPECT_EQ(ShownNodes(), expected);
  }
}

TEST_F(MapPage, ShowsARealClusterWithAnotherDriversClaimAndBadInventories) {
  REQUIRE_CLUSTER();
  MapNodes nodes;
  ControlPlane& cluster = nodes.cluster;
  const FakeMachine machine;
  for (const int i : {1, 2}) machine.AddNvidiaGpu(fmt::format("0000:0{}:00.0", i), i);
  machine.Write("/proc/driver/nvidia/gpus/0000:01:00.0/information", "Model: <b>A100</script>\nDevice Minor: 1\n");
  const HostFs host = machine.Host();
  const RecordInputs inputs = RecordInputsOf(host, "map-good");
  const NodeInventory inventory = RecordMachine(host, inputs, {}, WallClock::now()).inventory;
  nodes.Add("map-missing");
  for (const auto& [name, damage] : StringMap{{"map-good", "{}"},
                                              {"map-corrupt", "spec: {sections: {topology: AAAA}}"},
                                              {"map-newer", "spec: {version: 2}"}}) {
    nodes.Add(name);
    nodes.Create(kInventoriesPath, ToValue({.name = name}, inventory));
    cluster.MergePatch(fmt::format("{}/{}", kInventoriesPath, name), Yaml(damage));
  }
  cluster.CreateNamespace("map");
  nodes.Create(kSlicesPath, Yaml(R"({metadata: {name: map-good}, spec: {driver: gpu.example.com, nodeName: map-good,
      pool: {name: map-good, generation: 1, resourceSliceCount: 1}, devices: [
        {name: gpu-0, attributes: {resource.kubernetes.io/pciBusID: {string: '0000:01:00.0'}}},
        {name: gpu-1, attributes: {resource.kubernetes.io/pciBusID: {string: '0000:02:00.0'}}}]}})"));
  const std::string claims = "/apis/resource.k8s.io/v1/namespaces/map/resourceclaims";
  nodes.Create(claims,
               Yaml("{metadata: {name: c}, spec: {devices: {requests: [{name: r, exactly: {deviceClassName: c}}]}}}"));
  const Value pod = nodes.Create(
      "/api/v1/namespaces/map/pods",
      Yaml("{metadata: {name: trainer}, spec: {nodeName: map-good, containers: [{name: c, image: none}]}}"));
  Value status = Yaml(
      "status: {allocation: {devices: {results: [{request: r, driver: gpu.example.com, pool: map-good, device: "
      "gpu-0}]}}}");
  status.At("status")
      .At("reservedFor")
      .Append(Value::Map({{"resource", "pods"}, {"name", "trainer"}, {"uid", kube::UidOf(pod)}}));
  cluster.MergePatch(claims + "/c/status", status);
  const CoreMap map = CoreLayout(ToCpuTopology(*inputs.plan.inventory->topology.value), {}).map();
  Value patch;
  patch.At("metadata").At("annotations").At(kCoresAnnotation) =
      FormatCoreReport({.map = map, .free = {3, 0}, .pods = {{kube::UidOf(pod), {{0, 4}, {0, 0}}}}});
  cluster.MergePatch("/api/v1/nodes/map-good", patch);

  const ProcessResult result = RunAssay(nodes.Command());
  ASSERT_EQ(result.exit_code, 0) << result.errors;
  browser->Open(result.output);
  EXPECT_THAT(browser->Text("#attention"), AllOf(HasSubstr("1 stranded accelerator"), HasSubstr("3 nodes without")));
  EXPECT_THAT(browser->Text(".device.held"), AllOf(HasSubstr("<b>A100</script>"), HasSubstr("map/trainer")));
  EXPECT_THAT(browser->Attributes(".holder", "title"), ElementsAre("map/trainer · 1 GPU, 4 cores · claim map/c"));
  for (const std::string state : {"missing", "corrupt", "newer"}) {
    browser->Click(Tile("map-" + state));
    EXPECT_THAT(browser->Text(".findings"), HasSubstr("inventory is " + state));
  }

  const Value findings = AssayJson(nodes.Command())["nodes"];
  EXPECT_EQ(findings["map-good"], Yaml(R"({inventory: present, largest: {cores: 3, numa: 3, cache: 3},
      stranded: {count: 1, reasons: ["1 free GPU, but NUMA node 1 has no free core"]}})"));
  EXPECT_EQ(findings["map-newer"]["inventory"].text(), "newer");

  const Tree directory;
  const std::string line =
      fmt::format("cd {} && {} {}", directory.root(), BuildPath("bin/assay"), Join(nodes.Command(), " "));
  EXPECT_THAT(MustRun({"script", "--quiet", "--return", "--command", line, "/dev/null"}),
              AllOf(HasSubstr("/assay-map.html"), Not(HasSubstr("<html"))));
  EXPECT_THAT(directory.Read("assay-map.html"), HasSubstr("map/trainer"));
}

// For people to look at. docs/internals/development.md says how to run it.
TEST_F(MapPage, DISABLED_Pictures) {
  const std::string directory = BuildPath("map-pictures");
  Must(MakeDirectories(directory));
  for (const auto& [name, page] : StringMap{{"8", MapPageOf(EightNodes())}, {"5000", MapPageOfLargeFleet(5000)}}) {
    Must(ReplaceFile(fmt::format("{}/{}.html", directory, name), page));
    const std::map<std::string, Browser::Screen> screens = {
        {"light", {1440, 1080, 1.5}}, {"dark", {1440, 1080, 1.5, true}}, {"narrow", {390, 1080, 1.5}}};
    for (const auto& [look, screen] : screens) {
      browser->SetScreen(screen);
      browser->Open(page);
      Must(ReplaceFile(fmt::format("{}/{}-{}.png", directory, name, look), browser->ScreenshotPng()));
    }
  }
}

}  // namespace
}  // namespace assay::test
