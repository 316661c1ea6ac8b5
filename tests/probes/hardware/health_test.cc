#include <gmock/gmock.h>
#include <poll.h>

#include <csignal>
#include <filesystem>

#include "probes/health/gpu_watch.h"
#include "probes/health/sysfs_health.h"
#include "tests/support/fake_machine.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// A root port, a switch, and a card behind each of two of the switch's ports.
class CardsBehindASwitch : public testing::Test {
 protected:
  static constexpr const char* kRootPort = "0000:00:01.0";
  static constexpr const char* kSwitch = "0000:01:00.0";
  static constexpr const char* kLeftPort = "0000:02:00.0";
  static constexpr const char* kLeft = "0000:03:00.0";
  static constexpr const char* kRight = "0000:04:00.0";
  static constexpr std::chrono::seconds kQuietTime{30};

  CardsBehindASwitch() {
    for (const auto& [port, card] : {std::pair(kLeftPort, kLeft), std::pair("0000:02:01.0", kRight)}) {
      Plug({kRootPort, kSwitch, port, card});
    }
  }
  void Plug(const std::vector<std::string>& chain) {
    std::string directory = "/devices/pci0000:00";
    for (const std::string& address : chain) {
      directory += "/" + address;
      if (machine_.Host().Exists("/sys" + directory)) continue;
      machine_.MakeDirectory("/sys" + directory);
      machine_.Link("/sys/bus/pci/devices/" + address, "../../.." + directory);
      for (const char* file : {"max_link_width", "current_link_width"}) Set(address, file, "16\n");
    }
    targets_[chain.back()] = {};
  }
  void Set(const std::string& address, std::string_view file, std::string_view content) const {
    machine_.Write(fmt::format("/sys/bus/pci/devices/{}/{}", address, file), content);
  }
  // Configuration space with these registers, and zeros elsewhere.
  void SetRegisters(const std::string& address, const std::map<size_t, uint32_t>& registers) const {
    std::string bytes(4 * kKiB, '\0');
    for (const auto& [offset, value] : registers) {
      for (size_t i = 0; i < 4; ++i) bytes[offset + i] = static_cast<char>(value >> (8 * i));
    }
    Set(address, "config", bytes);
  }
  void SetPort(const std::string& address, int port, std::string_view state, std::string_view layer = "InfiniBand") {
    Set(address, fmt::format("infiniband/mlx5_0/ports/{}/state", port), state);
    Set(address, fmt::format("infiniband/mlx5_0/ports/{}/link_layer", port), layer);
    targets_[address].rdma = true;
  }
  // "ADDRESS REASON", faults first.
  std::vector<std::string> Look(std::chrono::seconds later = std::chrono::seconds(1)) {
    now_ += later;
    const SysfsSignals signals = health_.Read(machine_.Host(), targets_, kQuietTime, now_);
    std::vector<std::string> lines;
    for (const DeviceFaults* list : {&signals.faults, &signals.warnings}) {
      for (const auto& [address, fault] : *list) lines.push_back(fmt::format("{} {}", address, ToString(fault.reason)));
    }
    return lines;
  }

  Tree machine_;
  HealthTargets targets_;
  SysfsHealth health_;
  SteadyClock::time_point now_;
};

TEST_F(CardsBehindASwitch, ARiseOfFatalErrorsIsAFaultUntilTheyStopAndOldOnesAreNone) {
  Set(kLeft, "aer_dev_fatal", "Undefined 0\nMalfTLP 3\nTOTAL_ERR_FATAL 3\n");
  Set(kRight, "aer_dev_fatal", "garbled");
  EXPECT_THAT(Look(), IsEmpty());
  Set(kLeft, "aer_dev_fatal", "Undefined 0\nMalfTLP 4\nTOTAL_ERR_FATAL 4\n");
  EXPECT_THAT(Look(), ElementsAre("0000:03:00.0 PcieError"));
  EXPECT_THAT(Look(kQuietTime / 2), ElementsAre("0000:03:00.0 PcieError"));
  EXPECT_THAT(Look(kQuietTime / 2), IsEmpty());
  Set(kSwitch, "aer_dev_fatal", "TOTAL_ERR_FATAL 1\n");
  EXPECT_THAT(Look(), ElementsAre("0000:03:00.0 PcieError", "0000:04:00.0 PcieError"));
}

TEST_F(CardsBehindASwitch, AnErrorThatOnlyTheRootPortCountsGoesToItsSender) {
  Plug({"0000:00:02.0", "0000:05:00.0"});
  Look();
  Set(kRootPort, "aer_rootport_total_err_fatal", "1\n");
  EXPECT_THAT(Look(), IsEmpty()) << "without privilege the sender is unknown";
  // Another capability leads to that of AER. The sender is the second function of the right card.
  SetRegisters(kRootPort, {{0x100, 0x1481000B}, {0x148, 0x00010001}, {0x148 + 0x34, 0x04010000}});
  Set(kRootPort, "aer_rootport_total_err_fatal", "2\n");
  EXPECT_THAT(Look(), ElementsAre("0000:04:00.0 PcieError"));
  Set("0000:00:02.0", "aer_rootport_total_err_fatal", "1\n");
  EXPECT_THAT(Look(kQuietTime), ElementsAre("0000:05:00.0 PcieError"));
}

TEST_F(CardsBehindASwitch, ACardThatItsDriverHasNotSetUpAgainStaysSickThroughARestart) {
  Set(kRootPort, "aer_rootport_total_err_fatal", "1\n");
  for (const char* card : {kLeft, kRight}) Set(card, "enable", "1\n");
  SetRegisters(kLeft, {});
  SetRegisters(kRight, {{0x04, 0x0406}});
  EXPECT_THAT(Look(), ElementsAre("0000:03:00.0 PcieError"));
  EXPECT_THAT(Look(10 * kQuietTime), ElementsAre("0000:03:00.0 PcieError"));
  SetRegisters(kLeft, {{0x04, 0x0406}});
  EXPECT_THAT(Look(), IsEmpty());
}

TEST_F(CardsBehindASwitch, ACardThatDoesNotAnswerIsLostWithItsFunctionsUnlessItSleeps) {
  const std::string function = "0000:03:00.2";
  Plug({kRootPort, kSwitch, kLeftPort, function});
  machine_.Link("/sys/bus/pci/devices/" + function + "/physfn", std::string("../") + kLeft);
  Set(kLeft, "config", std::string(64, '\xff'));
  EXPECT_THAT(Look(), ElementsAre("0000:03:00.0 Lost", "0000:03:00.2 Lost"));
  Set(kLeft, "power/runtime_status", "suspended\n");
  EXPECT_THAT(Look(), IsEmpty());
}

TEST_F(CardsBehindASwitch, OnlyALinkThatIsNarrowerThanBothEndsAndSavesNoPowerIsAWarning) {
  Set(kLeft, "current_link_speed", "2.5 GT/s PCIe\n");
  Set(kLeftPort, "current_link_width", "1\n");
  EXPECT_THAT(Look(), IsEmpty()) << "a low speed, and the inside of a switch";
  Set(kLeft, "current_link_width", "8\n");
  EXPECT_THAT(Look(), ElementsAre("0000:03:00.0 NarrowLink"));
  Set(kLeft, "pp_dpm_pcie", "0: 2.5GT/s, x8 *\n1: 16.0GT/s, x16\n");
  EXPECT_THAT(Look(), IsEmpty()) << "amdgpu widens it under load";
  Set(kLeft, "pp_dpm_pcie", "");
  Set(kLeftPort, "max_link_width", "8\n");
  EXPECT_THAT(Look(), IsEmpty()) << "a narrow slot";
  Set(kSwitch, "current_link_width", "4\n");
  Set(kLeft, "power/runtime_status", "suspended\n");
  EXPECT_THAT(Look(), ElementsAre("0000:04:00.0 NarrowLink"));
}

TEST_F(CardsBehindASwitch, AnRdmaFunctionIsSickWhenEveryPortIsDown) {
  SetPort(kLeft, 1, "1: DOWN\n");
  SetPort(kLeft, 2, "4: ACTIVE\n");
  SetPort(kRight, 1, "2: INIT\n");
  EXPECT_THAT(Look(), ElementsAre("0000:04:00.0 PortInactive"));
  SetPort(kLeft, 2, "1: DOWN\n");
  SetPort(kRight, 1, "4: ACTIVE\n", "Ethernet");
  const std::string function = "0000:04:00.2";
  Plug({kRootPort, kSwitch, "0000:02:01.0", function});
  machine_.Link("/sys/bus/pci/devices/" + function + "/physfn", std::string("../") + kRight);
  SetPort(function, 1, "1: DOWN\n", "Ethernet");
  EXPECT_THAT(Look(), ElementsAre("0000:03:00.0 PortDown")) << "the function's interface is not in a pod yet";
  SetPort(kRight, 1, "1: DOWN\n", "Ethernet");
  EXPECT_THAT(Look(), ElementsAre("0000:03:00.0 PortDown", "0000:04:00.0 PortDown", "0000:04:00.2 PortDown"));
}

class WatchedGpus : public testing::Test {
 protected:
  static constexpr const char* kGpu = "0000:3b:00.0";
  static constexpr const char* kOther = "0000:af:00.0";
  static constexpr int kWholeGpu = -1;
  static constexpr int kOldDriver = -1;

  WatchedGpus() {
    machine_.AddNvidiaGpu(kGpu, 0);
    machine_.AddNvidiaGpu(kOther, 1);
    plan_.library =
        files_.Write("libnvidia-ml.so.1", Must(ReadFile(BuildPath("tests/libnvml_health_stand_in.so"), 16 * kMiB)));
    watch_.emplace(machine_.Host(), GpuErrors());
  }
  bool StepsUntil(const std::function<bool()>& condition) {
    const auto deadline = SteadyClock::now() + std::chrono::minutes(1);
    for (watch_->Step(plan_, settings_); !condition(); watch_->Step(plan_, settings_)) {
      if (SteadyClock::now() > deadline) return false;
      poll(nullptr, 0, 2);
    }
    return true;
  }
  bool HasErrors(size_t count) {
    return StepsUntil([&] { return watch_->errors().size() == count; });
  }
  void SetState(const std::string& gpu, int code, int action, int energy) const {
    files_.Write(gpu + ".state", fmt::format("{} {} {}", code, action, energy));
  }
  void Raise(const std::string& gpu, int xid, int instance = kWholeGpu) {
    const std::string path = files_.Write(gpu + ".xid", fmt::format("{} {}", xid, instance));
    ASSERT_TRUE(StepsUntil([&] { return !std::filesystem::exists(path); }));
  }
  // The process that has the GPU open, or 0.
  pid_t Watcher(const std::string& gpu) const {
    const pid_t pid = ParseInteger<pid_t>(files_.Host().Attribute("/" + gpu + ".pid").value_or("")).value_or(0);
    return pid != 0 && kill(pid, 0) == 0 ? pid : 0;
  }
  // Until a check that began after this call has ended.
  void AwaitCheck() {
    const auto starts = [this] { return files_.Host().Attribute("/starts").value_or("").size(); };
    // One may be the watcher's, and checks run one after another.
    const size_t enough = starts() + 3;
    ASSERT_TRUE(StepsUntil([&] { return starts() >= enough; }));
  }

  FakeMachine machine_;
  Tree files_;
  HealthSettings settings_{.interval = Milliseconds(20), .recovery_delay = Milliseconds(20)};
  GpuWatchPlan plan_{.timeout = std::chrono::minutes(1), .gpus = {{kGpu, GpuUse::kHeld}, {kOther, GpuUse::kOffered}}};
  std::optional<GpuWatch> watch_;
};

TEST(GpuErrors, AnApplicationsXidsAndIgnoredOnesAreNoneAndARepeatAddsNothing) {
  GpuErrors errors;
  for (const int xid : {13, 31, 43, 45, 68, 109, 94}) {
    EXPECT_FALSE(AddGpuError({.address = "0000:3b:00.0", .xid = xid}, 1, {.ignored_xids = {94}}, errors)) << xid;
  }
  for (const int xid : {48, 79, 119}) EXPECT_TRUE(AddGpuError({.address = "0000:3b:00.0", .xid = xid}, 1, {}, errors));
  ASSERT_EQ(errors.size(), 1);
  EXPECT_THAT(errors[0].fault.message, HasSubstr("Xid 48"));
}

TEST_F(WatchedGpus, AnXidStandsThroughARestartUntilNvmlAsksForNoAction) {
  SetState(kGpu, 0, 0, 500);
  settings_.recovery_delay = std::chrono::hours(1);
  Raise(kGpu, 31);
  Raise(kGpu, 95, 7);
  ASSERT_TRUE(HasErrors(1));
  const GpuErrors standing = watch_->errors();
  EXPECT_EQ(standing[0].xid, 95);
  EXPECT_EQ(standing[0].gpu_instance, 7);

  SetState(kGpu, 0, 1, 600);
  settings_.recovery_delay = Milliseconds(20);
  watch_.emplace(machine_.Host(), standing);
  ASSERT_TRUE(HasErrors(2));
  AwaitCheck();
  EXPECT_EQ(watch_->errors().at(0), standing[0]);
  EXPECT_EQ(watch_->errors().at(1).fault.reason, FaultReason::kResetRequired);
  SetState(kGpu, 0, 0, 700);
  EXPECT_TRUE(HasErrors(0));
}

TEST_F(WatchedGpus, WithAnOldDriverOnlyAResetOrANewBindingEndsAnXid) {
  SetState(kGpu, 0, kOldDriver, 500);
  Raise(kGpu, 48);
  ASSERT_TRUE(HasErrors(1));
  AwaitCheck();
  EXPECT_EQ(watch_->errors().size(), 1);
  SetState(kGpu, 0, kOldDriver, 3);
  EXPECT_TRUE(HasErrors(0));

  Raise(kGpu, 74);
  ASSERT_TRUE(HasErrors(1));
  // While the old link exists, the new one cannot get its inode.
  const std::string link = machine_.Path(fmt::format("/sys/bus/pci/devices/{}/driver", kGpu));
  std::filesystem::rename(link, link + ".old");
  machine_.Bind(kGpu, "nvidia");
  EXPECT_TRUE(HasErrors(0));
}

TEST_F(WatchedGpus, AnIdleGpuIsLetGoWhileItIsSickOrOutOfService) {
  ASSERT_TRUE(StepsUntil([&] { return Watcher(kOther) != 0; }));
  SetState(kOther, 15, 0, 0);
  ASSERT_TRUE(HasErrors(1));
  EXPECT_EQ(watch_->errors()[0].fault.reason, FaultReason::kLost);
  EXPECT_TRUE(StepsUntil([&] { return Watcher(kOther) == 0 && Watcher(kGpu) != 0; }));
  SetState(kOther, 0, 0, 0);
  EXPECT_TRUE(HasErrors(0));
  ASSERT_TRUE(StepsUntil([&] { return Watcher(kOther) != 0; }));
  plan_.gpus[kOther] = GpuUse::kOutOfService;
  EXPECT_TRUE(StepsUntil([&] { return Watcher(kOther) == 0 && Watcher(kGpu) != 0; }));
}

TEST_F(WatchedGpus, AWatcherThatDiesIsReplaced) {
  ASSERT_TRUE(StepsUntil([&] { return Watcher(kGpu) != 0; }));
  const pid_t first = Watcher(kGpu);
  ASSERT_NE(first, 0);
  kill(first, SIGKILL);
  ASSERT_TRUE(StepsUntil([&] { return Watcher(kGpu) == 0; }));
  SetState(kGpu, 0, kOldDriver, 0);
  Raise(kGpu, 79);
  EXPECT_TRUE(HasErrors(1));
}

}  // namespace
}  // namespace assay::test
