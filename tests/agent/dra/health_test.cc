#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <random>
#include <utility>

#include "agent/health/health_monitor.h"
#include "lib/base/json.h"
#include "publisher/slices.h"
#include "tests/support/fake_machine.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Key;

constexpr std::chrono::seconds kDampingDelay(30);

TEST(FaultDamper, AnySignalIsReportedAtOnceAndCostsABoundedNumberOfChanges) {
  constexpr auto kReasons = std::to_array({FaultReason::kMissing, FaultReason::kPortDown, FaultReason::kLost});
  for (unsigned seed = 0; seed < 12; ++seed) {
    std::mt19937 random(seed);
    const unsigned seconds_between_signals = 20U << (seed % 6);
    agent::FaultDamper damper;
    DeviceFaults before;
    int changes = 0;
    for (std::chrono::seconds time(0); time < std::chrono::hours(4); time += std::chrono::seconds(10)) {
      DeviceFaults signals;
      if (random() % seconds_between_signals < 10) signals["a"] = {kReasons.at(random() % 3), std::to_string(random())};
      const DeviceFaults faults = damper.Update(signals, kDampingDelay, SteadyClock::time_point(time));
      ASSERT_GE(faults.size(), signals.size()) << "seed " << seed;
      changes += std::exchange(before, faults) != faults ? 1 : 0;
    }
    // Nine episodes until the longest hold, and then at most two changes in each such hold.
    EXPECT_LE(changes, 2 * 9 + 2 * (4 * 60 / 32)) << "seed " << seed;
  }
}

TEST(FaultDamper, HoldsFromTheThirdTimeAndForgetsAfterALongWhile) {
  agent::FaultDamper damper;
  SteadyClock::time_point now;
  // How long the fault outlasts its signal.
  const auto episode = [&] {
    damper.Update({{"a", {}}}, kDampingDelay, now);
    if (damper.Update({}, kDampingDelay, now).empty()) return std::chrono::seconds(0);
    const auto start = std::exchange(now, damper.deadline().value());
    EXPECT_THAT(damper.Update({}, kDampingDelay, now), IsEmpty());
    return std::chrono::duration_cast<std::chrono::seconds>(now - start);
  };
  for (const int seconds : {0, 0, 30, 60, 120, 240, 480, 960, 1920, 1920}) EXPECT_EQ(episode().count(), seconds);
  now += std::chrono::minutes(64);
  EXPECT_EQ(episode().count(), 0);
}

TEST(SickDevices, NoSliceWithATaintHasMoreThan64) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    std::mt19937 random(seed);
    std::vector<kube::Device> devices(1 + random() % 300);
    for (size_t i = 0; i < devices.size(); ++i) devices[i].name = std::to_string(i);
    DeviceFaults faults;
    for (unsigned i = 0; i < seed % 4; ++i) faults[devices[random() % devices.size()].name] = {};
    TaintSickDevices(faults, devices);
    const std::vector<kube::ResourceSlice> slices = MakeSlices("n", "", devices);
    std::vector<kube::Device> listed;
    for (const kube::ResourceSlice& slice : slices) {
      const bool tainted = std::ranges::any_of(slice.devices, [](const auto& each) { return !each.taints.empty(); });
      EXPECT_LE(slice.devices.size(), tainted ? 64 : 128) << "seed " << seed;
      listed.insert(listed.end(), slice.devices.begin(), slice.devices.end());
    }
    EXPECT_EQ(listed, devices) << "seed " << seed;
    FitSickDevices(slices, true, devices);
    EXPECT_TRUE(SamePool(slices, MakeSlices("n", "", devices))) << "seed " << seed;
  }
}

TEST(SickDevices, AnXidOfAMigInstanceHitsOnlyThatInstanceAndItsShares) {
  const auto part = [](const std::string& name, std::string_view path) {
    return Device{.slice = {.name = name},
                  .hardware_paths = {fmt::format("0000:3b:00.0/{}", path)},
                  .pci_addresses = {"0000:3b:00.0"}};
  };
  const std::vector<Device> catalog = {part("a", "mig-1-0"), part("b", "mig-1-1/share-2"), part("c", "mig-13-0")};
  HealthSignals signals{.gpu_errors = {{.address = "0000:3b:00.0", .xid = 95, .gpu_instance = 1}}};
  EXPECT_THAT(AttributeSignals(catalog, {}, signals).faults, ElementsAre(Key("a"), Key("b")));
  signals.gpu_errors[0].gpu_instance.reset();
  EXPECT_EQ(AttributeSignals(catalog, {}, signals).faults.size(), 3);
}

TEST(SickDevices, AGpuThatNvmlCallsLostIsNotOfferedWithoutATaint) {
  const FakeMachine machine;
  machine.AddNvidiaGpu("0000:3b:00.0", 0);
  machine.AddNvidiaGpu("0000:af:00.0", 1);
  machine.Write(kNvmlAnswersPath, R"json({"pciAddress":"0000:3b:00.0","error":"GPU is lost (error 15)"}
{"pciAddress":"0000:af:00.0","memoryBytes":85899345920})json");
  const std::vector<std::string> arguments = {"slices", "--root", machine.root(), "--node-name", "n"};
  const Value slices = AssayJson(arguments);
  StringMap taints;
  for (const Value& device : slices["items"].items().at(0)["spec"]["devices"].items()) {
    taints[device["name"].text()] = ToJson(device["taints"]);
  }
  EXPECT_EQ(taints,
            (StringMap{{"gpu-0000-3b-00-0", R"([{"key":"assay.node/unhealthy","value":"Lost","effect":"NoSchedule"}])"},
                       {"gpu-0000-af-00-0", "null"}}));
  EXPECT_THAT(RunAssay(arguments).output, testing::ContainsRegex("gpu-0000-3b-00-0 +Lost +NVML says"));
}

TEST(SickDevices, APartOrShareThatGoesWhileItsCardStaysHasNotVanished) {
  const auto device = [](const std::string& name, std::vector<std::string> paths) {
    return Device{.slice = {.name = name}, .family = "gpu.nvidia", .hardware_paths = std::move(paths)};
  };
  agent::VanishedDevices devices;
  devices.Observe({device("a", {"a/share-0"}), device("a-share-1", {"a/share-1"}), device("b-mig-1-0", {"b/mig-1-0"}),
                   device("c-mig-1-0", {"c/mig-1-0"}), device("d-vf-e", {"d/e", "e"}), device("d-vf-f", {"d/f", "f"})});
  EXPECT_THAT(
      devices.Observe({device("a", {"a/share-0"}), device("b-mig-2-0", {"b/mig-2-0"}), device("d-vf-f", {"d/f", "f"})}),
      ElementsAre(Key("c-mig-1-0"), Key("d-vf-e")));
}

TEST(HealthRecord, HoldsForOneBootAndOneVersion) {
  const DeviceFault xid{FaultReason::kXid, "Xid 79"};
  const HealthRecord record{{{{"gpu-0", xid}}, {{"0000:af:00.0", {FaultReason::kNarrowLink, "x8"}}}},
                            {{"0000:3b:00.0", xid, 79, 2, UINT64_MAX, 77}}};
  const std::string text = FormatHealthRecord(record, "boot");
  EXPECT_EQ(Must(ParseHealthRecord(text, "f", "boot")), record);
  EXPECT_EQ(Must(ParseHealthRecord(text, "f", "next")), HealthRecord());
  EXPECT_THAT(ErrorOf(ParseHealthRecord(R"({"version":2})", "f", "boot")), HasSubstr("only version 1"));
}

TEST(HealthRecord, TheAnnotationIsBoundedAndListsHeldDevicesFirst) {
  HealthSummary summary;
  for (int i = 1000; i < 2000; ++i) summary.faults[std::to_string(i)] = {FaultReason::kLost, std::string(kKiB, 'x')};
  const std::string text = FormatHealthAnnotation(summary, {"1999"});
  EXPECT_LT(text.size(), 20 * kKiB);
  EXPECT_TRUE(Must(ParseHealthAnnotation(text)).faults.contains("1999"));
}

TEST(Maintenance, OnlyHeldGpusStayOpenInItAndNeverThoseOfAnotherPlugin) {
  const FakeMachine machine;
  for (const int minor : {0, 1, 2}) machine.AddNvidiaGpu(fmt::format("0000:0{}:00.0", minor + 1), minor);
  Inventory inventory;
  ProbeMachine(machine.Host(), {}, inventory, {ProbeId::kPci});
  std::vector<Device> catalog = DeviceCatalog(inventory);
  for (Device& device : catalog) {
    if (device.slice.name != "gpu-0000-01-00-0") device.withheld = "another plugin offers them";
  }
  agent::HealthMonitor::Inputs inputs{std::make_shared<const Config>(),
                                      std::make_shared<const Inventory>(inventory),
                                      std::make_shared<const std::vector<Device>>(catalog),
                                      {"gpu-0000-02-00-0"}};
  for (const GpuUse idle : {GpuUse::kOffered, GpuUse::kOutOfService}) {
    inputs.watch_idle_gpus = idle == GpuUse::kOffered;
    EXPECT_THAT(agent::PlanGpuWatch(machine.Host(), inputs, HealthTargetsOf(catalog, inputs.held)).gpus,
                ElementsAre(testing::Pair("0000:01:00.0", idle), testing::Pair("0000:02:00.0", GpuUse::kHeld)));
  }
}

TEST(Maintenance, IsACordonOrAPauseOfNvidiasOperator) {
  kube::Node node;
  node.labels["nvidia.com/gpu.deploy.dcgm"] = "true";
  EXPECT_FALSE(agent::InMaintenance(node));
  node.labels["nvidia.com/gpu.deploy.dcgm"] = "paused-for-mig-change";
  EXPECT_TRUE(agent::InMaintenance(node));
  node.labels.clear();
  node.spec.unschedulable = true;
  EXPECT_TRUE(agent::InMaintenance(node));
}

}  // namespace
}  // namespace assay::test
