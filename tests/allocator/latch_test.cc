#include "allocator/cores/latch.h"

#include <gmock/gmock.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "tests/allocator/simulated_node.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// As the kubelet does: a reference is to an earlier entry.
StringMap ExpandedEnvironment(const std::vector<kube::EnvVar>& env) {
  StringMap expanded;
  for (const auto& [name, value] : env) {
    std::string text;
    std::string_view left = value;
    for (size_t start = left.find("$("); start != std::string_view::npos; start = left.find("$(")) {
      const size_t end = left.find(')', start);
      text.append(left.substr(0, start)).append(expanded.at(std::string(left.substr(start + 2, end - start - 2))));
      left.remove_prefix(end + 1);
    }
    expanded[name] = text.append(left);
  }
  return expanded;
}

// The errno with which the kernel refuses to execute a program under this variable, or 0.
int ExecErrorWith(std::string variable) {
  std::string program = "/bin/true";
  const std::array<char*, 2> arguments = {program.data(), nullptr};
  const std::array<char*, 2> environment = {variable.data(), nullptr};
  pid_t child = 0;
  const int error = posix_spawn(&child, program.c_str(), nullptr, nullptr, arguments.data(), environment.data());
  if (error == 0) waitpid(child, nullptr, 0);
  return error;
}

TEST(Latch, IsSmallInASpecAndExpandsToTheLimitOfEachPageSize) {
  for (const size_t page : {4096U, 16384U, 65536U}) {
    const kube::Container container{.env = LatchVariables(page)};
    const StringMap expanded = ExpandedEnvironment(container.env);
    const std::string& latch = expanded.at(std::string(kReservedCpusVariable));
    EXPECT_EQ(latch.size(), 32 * page);
    EXPECT_EQ(LatchBytesIn(container), latch.size());
    EXPECT_TRUE(IsLatch(kReservedCpusVariable, latch));
    EXPECT_FALSE(IsLatch("OTHER", latch));
    size_t in_spec = 0;
    for (const kube::EnvVar& variable : container.env) in_spec += variable.value.size();
    EXPECT_LT(in_spec, page == 4096 ? 1300 : 4600);
    EXPECT_EQ(ExecErrorWith("BLOCK=" + expanded.at(std::string(kLatchBlockVariable))), 0);
  }
}

TEST(Latch, IsJustWhatThisKernelRefusesToExecute) {
  const StringMap expanded = ExpandedEnvironment(LatchVariables(static_cast<size_t>(sysconf(_SC_PAGESIZE))));
  for (const std::string& latch : {expanded.at(std::string(kReservedCpusVariable)), ClaimLatch()}) {
    EXPECT_EQ(ExecErrorWith("A=" + latch), E2BIG);
    EXPECT_EQ(ExecErrorWith("A=" + latch.substr(3)), 0);
  }
}

TEST(Latch, IsNotInASpecThatOverridesOrReordersIt) {
  kube::Container overridden{.env = LatchVariables(4096)};
  overridden.env.push_back({std::string(kReservedCpusVariable), "2-3"});
  EXPECT_EQ(LatchBytesIn(overridden), 0);
  kube::Container reordered{.env = LatchVariables(4096)};
  std::swap(reordered.env[0], reordered.env[1]);
  EXPECT_EQ(LatchBytesIn(reordered), 0);
}

class HeldBackContainers : public testing::Test {
 protected:
  HeldBackContainers() {
    node.policy = {CoreLayout(MakeMachine(), {}), {}};
    daemon.Start();
  }

  static RuntimeContainer App(const std::string& uid, LatchState latch) {
    return {.id = uid + "/app", .sandbox_id = uid, .name = "app", .cpu_millis = 8000, .latch = latch};
  }
  Result<CpusetManager::Creation> CreateLatched(const std::string& uid) {
    return daemon.manager().AddContainer(node.sandboxes.at(uid), App(uid, LatchState::kClosed));
  }
  void AddPodUnder(const std::string& handler, const std::string& uid, const ContainerSpec& app,
                   const StringMap& annotations = {}, const std::vector<ClaimUse>& claims = {}) {
    daemon.AddPod(uid, {app}, annotations, claims);
    node.sandboxes[uid].handler = handler;
  }
  const std::map<Owner, CoreGrant>& Grants() { return daemon.manager().allocator().ledger().cores; }

  const StringMap one_at_best_effort = {{"reserved-cores.assay.node/app", "1"}};
  SimulatedNode node;
  SimulatedDaemon daemon{node};
};

TEST_F(HeldBackContainers, WaitForTheirSpecUnlessTheLedgerHasTheirRequiredCores) {
  daemon.Run("holder", Required("app", 1));
  daemon.Run("modest", Plain("app"), one_at_best_effort);
  daemon.AddPod("new", {Required("app", 1)}, one_at_best_effort);
  daemon.Stop("holder/app");
  daemon.Stop("modest/app");
  daemon.Start(/*api_server_answers=*/false);
  EXPECT_EQ(Must(CreateLatched("holder")).cpuset.cpus, Cpus("1,9"));
  for (const char* uid : {"modest", "new"}) {
    EXPECT_TRUE(daemon.manager().NeedsSpec(node.sandboxes.at(uid), App(uid, LatchState::kClosed)));
    EXPECT_THAT(ErrorOf(CreateLatched(uid)), HasSubstr("has yet to tell assay of its pod"));
  }
  EXPECT_EQ(Grants().size(), 2);
  daemon.manager().SetPods(node.pods);
  EXPECT_EQ(Must(CreateLatched("new")).cpuset.cpus, Cpus("3,11"));
}

TEST_F(HeldBackContainers, DoNotFallBackToBestEffortWhenTheirCpusAreOfflineAndTheirSpecIsUnknown) {
  EXPECT_EQ(daemon.Run("both", Required("app", 1), one_at_best_effort), "1,9");
  daemon.Stop("both/app");
  CpuTopology machine = MakeMachine();
  machine.cores.erase(machine.cores.begin() + 1);
  node.policy = {CoreLayout(machine, {}), {}};
  daemon.Start(/*api_server_answers=*/false);
  EXPECT_THAT(ErrorOf(CreateLatched("both")), HasSubstr("CPUs 1,9 of container app cannot be used"));
  daemon.manager().SetPods(node.pods);
  EXPECT_EQ(Must(CreateLatched("both")).cpuset.cpus, Cpus("2,10"));
}

TEST_F(HeldBackContainers, GainNothingByALatchAndAreConfinedLikeAnyOther) {
  daemon.Run("holder", Required("app", 1));
  daemon.AddPod("forger", {Plain("app")});
  const CpusetManager::Creation creation = Must(CreateLatched("forger"));
  EXPECT_FALSE(creation.reserved);
  EXPECT_EQ(creation.cpuset.cpus, Cpus("0,2-8,10-15"));
  node.containers["forger/app"] = App("forger", LatchState::kClosed);
  daemon.Start();
  EXPECT_EQ(node.CpusOf("forger/app"), "0,2-8,10-15");
}

TEST_F(HeldBackContainers, LeaveNoGrantOrEventWhenTheyFailAtTheLatch) {
  daemon.AddPod("listed", {Required("app", 1)});
  daemon.AddPod("announced", {Required("app", 1)});
  node.containers["listed/app"] = App("listed", LatchState::kClosed);
  daemon.Start();
  daemon.manager().ContainerStarted(node.sandboxes.at("announced"), App("announced", LatchState::kClosed));
  daemon.manager().RetryUnpinned();
  EXPECT_THAT(Grants(), IsEmpty());
  EXPECT_THAT(daemon.manager().Unpinned(), IsEmpty());
  EXPECT_THAT(daemon.manager().TakeEvents(), IsEmpty());

  // The runtime never says that this attempt has ended.
  RuntimeContainer next = App("listed", LatchState::kClosed);
  next.id = "listed/again";
  EXPECT_TRUE(Must(daemon.manager().AddContainer(node.sandboxes.at("listed"), next)).reserved);
  EXPECT_THAT(daemon.Events(CoreEvent::Kind::kGranted), ElementsAre(HasSubstr("CPUs 1,9")));
  EXPECT_THAT(daemon.manager().Misplaced(), testing::Not(testing::Contains("listed/app")));
}

TEST_F(HeldBackContainers, AreNotTakenToRunOnTheKubeletsWordWhileNriIsAway) {
  daemon.AddPod("a", {Required("app", 1)});
  node.pods["a"].running_required = node.pods["a"].latched = {"app"};
  daemon.manager().SetPods(node.pods);
  daemon.manager().Disconnected();
  EXPECT_THAT(daemon.manager().Unpinned(), IsEmpty());
}

TEST_F(HeldBackContainers, ArePinnedLateIfTheyRunInSpiteOfTheLatch) {
  daemon.AddPod("short", {Required("app", 1)});
  daemon.AddPod("wasm", {Required("app", 1)});
  node.containers["short/app"] = App("short", LatchState::kIneffective);
  node.containers["wasm/app"] = App("wasm", LatchState::kClosed);
  node.pods["wasm"].running_required = {"app"};
  daemon.Start();
  EXPECT_EQ(node.CpusOf("short/app"), "1,9");
  daemon.manager().RetryUnpinned();
  daemon.MakeMoves();
  EXPECT_EQ(node.CpusOf("wasm/app"), "2,10");
}

TEST_F(HeldBackContainers, DoNotStartOnOtherCpusThanTheyClaim) {
  CoreSettings settings;
  settings.offer_as = CoresOfferedAs::kClaims;
  node.policy = {CoreLayout(MakeMachine(), settings), settings};
  daemon.Start();
  Must(daemon.Prepare("cores", {{.request = "r", .device = "cores-numa-1", .numa_node = 1, .cores = 1}}));
  AddPodUnder("gvisor", "sandboxed", Plain("app"), {}, {{"app", "cores"}});
  EXPECT_THAT(ErrorOf(CreateLatched("sandboxed")), HasSubstr("a sandbox that ignores cpusets"));
  AddPodUnder("", "plain", Plain("app"), {}, {{"app", "cores"}});
  EXPECT_EQ(Must(CreateLatched("plain")).cpuset.cpus, Cpus("4,12"));
  node.policy.kubelet_sets_cpus = true;
  daemon.Start();
  EXPECT_THAT(ErrorOf(CreateLatched("plain")), HasSubstr("static CPU policy"));
}

using SandboxedPods = HeldBackContainers;

TEST_F(SandboxedPods, GetNoCoresAndAreToldWhy) {
  daemon.manager().SetHandlers({true, {{"secure", SandboxKind::kUserSpaceKernel}, {"my-kata", SandboxKind::kNone}}});
  AddPodUnder("secure", "required", Required("app", 1));
  EXPECT_FALSE(daemon.Create("required", "app"));
  EXPECT_THAT(daemon.Events(CoreEvent::Kind::kRefused), ElementsAre(HasSubstr(R"(handler "secure", a sandbox)")));
  AddPodUnder("kata-qemu", "modest", Plain("app"), one_at_best_effort);
  Must(daemon.Create("modest", "app"));
  EXPECT_THAT(daemon.Events(CoreEvent::Kind::kFallback), ElementsAre(HasSubstr("a sandbox that ignores cpusets")));
  EXPECT_THAT(Grants(), IsEmpty());
  AddPodUnder("my-kata", "misnamed", Required("app", 1));
  Must(daemon.Create("misnamed", "app"));
  EXPECT_EQ(node.CpusOf("misnamed/app"), "1,9");
}

TEST_F(SandboxedPods, AreReportedIfAnEarlierDaemonGaveThemCores) {
  daemon.Run("a", Required("app", 1));
  node.sandboxes["a"].handler = "runsc";
  daemon.Start();
  daemon.manager().RetryUnpinned();
  EXPECT_THAT(daemon.Events(CoreEvent::Kind::kUnpinned), ElementsAre(HasSubstr("a sandbox that ignores cpusets")));
  daemon.Stop("a/app");
  EXPECT_FALSE(daemon.Create("a", "app"));
  EXPECT_THAT(Grants(), IsEmpty());
}

TEST_F(SandboxedPods, AnUnknownHandlerGetsItsAnswerOnceTheProbeHasOne) {
  AddPodUnder("custom", "required", Required("app", 1));
  AddPodUnder("custom", "modest", Plain("app"), one_at_best_effort);
  EXPECT_THAT(ErrorOf(daemon.Create("required", "app")), HasSubstr("has yet to find out"));
  Must(daemon.Create("modest", "app"));
  EXPECT_THAT(Grants(), IsEmpty());
  daemon.manager().SetHandlers({.probed = true});
  daemon.MakeMoves();
  EXPECT_EQ(node.CpusOf("modest/app"), "1,9");
  EXPECT_TRUE(daemon.Create("required", "app"));
}

TEST_F(SandboxedPods, ConfiningNeverGivesAVirtualMachineMoreCpus) {
  daemon.Run("holder", Required("app", 1));
  for (const char* uid : {"unlimited", "limited", "confined", "displaced"}) {
    AddPodUnder("kata", uid, Plain("app"));
    Must(daemon.Create(uid, "app"));
  }
  EXPECT_EQ(node.CpusOf("unlimited/app"), "");
  node.containers["limited/app"].has_cpu_limit = true;
  node.containers["confined/app"].cpuset.cpus = Cpus("0-3");
  node.containers["displaced/app"].cpuset.cpus = Cpus("1,9");
  daemon.Start();
  EXPECT_EQ(node.CpusOf("limited/app"), "0,2-8,10-15");
  EXPECT_EQ(node.CpusOf("displaced/app"), "0,2");
  daemon.DeletePod("holder");
  daemon.MakeMoves();
  EXPECT_EQ(node.CpusOf("unlimited/app"), "");
  EXPECT_EQ(node.CpusOf("limited/app"), "0-15");
  EXPECT_EQ(node.CpusOf("confined/app"), "0,2-3");
}

}  // namespace
}  // namespace assay::test
