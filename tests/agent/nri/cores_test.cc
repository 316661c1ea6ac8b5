#include <gmock/gmock.h>

#include <filesystem>

#include "agent/dra/container_edits.h"
#include "agent/nri/cpuset_enforcer.h"
#include "agent/nri/cpuset_reconciler.h"
#include "allocator/cores/latch.h"
#include "tests/agent/nri/fake_runtime.h"

namespace assay::test {
namespace {

using agent::CoreOffer;
using agent::CpusetEnforcer;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::Pair;

constexpr const char* kResource = "assay.node/reserved-cores";
constexpr const char* kLedgerPath = "var/lib/assay/ledger.json";

StringMap Variables(const nri::CreateContainerResponse& response) {
  StringMap variables;
  for (const nri::KeyValue& variable : response.adjust().env()) variables[variable.key()] = variable.value();
  return variables;
}

// Two NUMA nodes of four cores. Core k has the CPUs k and k + 8.
class CoresOverNri : public testing::Test {
 protected:
  CoresOverNri() {
    Topology& topology = inventory.topology.value.emplace();
    for (int core = 0; core < 8; ++core) topology.cores.push_back({{core, core + 8}, 0, core / 4, core / 4});
    node.labels = {{"topology.kubernetes.io/zone", "east-1"}, {"secret", "x"}};
  }

  void Launch() {
    enforcer.emplace(root.Host(), registry,
                     CpusetEnforcer::Hooks{.need_pods = [this] { SyncPods(); },
                                           .on_unknown_pod = [this] { SyncPods(); },
                                           .on_change = [] {},
                                           .record =
                                               [this](const kube::Event& event) {
                                                 const MutexLock lock(mutex);
                                                 events.push_back(event.reason + ": " + event.note);
                                               }},
                     agent::ReconcileIntervals{.drift_check = Milliseconds(50), .summary = Milliseconds(1)}, isolation);
    Offer();
  }
  void Start() {
    runtime.HangUp();
    enforcer.reset();
    Launch();
    runtime.Accept();
  }
  void TearDown() override { enforcer.reset(); }

  CoreOffer Offer() {
    return enforcer->Update({.cores = settings,
                             .provisional = provisional,
                             .cri_socket = FakeRuntime::kCriSocket,
                             .inventory = inventory,
                             .node = provisional ? nullptr : &node});
  }
  void SyncPods() {
    enforcer->store().Update([this](CpusetManager& cpusets) {
      const MutexLock lock(mutex);
      cpusets.SetPods(pods);
    });
  }
  void AddPod(const std::string& uid, int required, const StringMap& annotations = {}) {
    {
      const MutexLock lock(mutex);
      pods[uid].request = ReadPodRequest(annotations, {{"app", ContainerRole::kApp, 8000, required}});
    }
    if (enforcer) SyncPods();
  }
  Result<nri::CreateContainerResponse> Run(const std::string& uid, int required, const StringMap& annotations = {}) {
    AddPod(uid, required, annotations);
    return runtime.Create(FakeRuntime::Pod(uid, annotations));
  }
  bool Reaches(const std::string& uid, std::string_view cpus) {
    return Eventually([&] { return runtime.Cpus(uid) == cpus; });
  }
  std::vector<std::string> Events() {
    const MutexLock lock(mutex);
    return events;
  }

  Tree root;
  FakeRuntime runtime{root};
  Inventory inventory;
  kube::Node node;
  CoreSettings settings;
  agent::CoreIsolator::Options isolation{.check_interval = Milliseconds(20)};
  bool provisional = false;
  metrics::Registry registry;
  Mutex mutex;
  ApiPods pods;
  std::vector<std::string> events;
  std::optional<CpusetEnforcer> enforcer;
};

TEST_F(CoresOverNri, PinsAndShrinksInOneReplyAndWidensUnasked) {
  Start();
  EXPECT_FALSE(Must(Run("web", 0)).adjust().has_os());
  const auto response = Must(Run("db", 2));
  EXPECT_THAT(Variables(response), ElementsAre(Pair("ASSAY_RESERVED_CPUS", "1-2,9-10")));
  EXPECT_EQ(runtime.Cpus("db"), "1-2,9-10");
  EXPECT_EQ(runtime.Cpus("web"), "0,3-8,11-15");
  EXPECT_THAT(root.Read(kLedgerPath), HasSubstr(R"("cpus":"1-2,9-10")"));
  EXPECT_THAT(Must(Run("next", 0)).update(), IsEmpty());
  EXPECT_EQ(runtime.cri_calls(), 0);
  EXPECT_THAT(Events(), ElementsAre(HasSubstr("CoresReserved: container app has CPUs 1-2,9-10")));

  ASSERT_TRUE(Eventually([&] { return Offer().report.value_or(CoreReport()).free == CoreCounts{1, 4}; }));
  EXPECT_THAT(registry.Scrape(), HasSubstr(R"(assay_free_reserved_cores{cache="0",numa_node="0"} 1)"));
  EXPECT_THAT(registry.Scrape(), HasSubstr(R"(assay_core_grants_total{alignment="cache",class="required"} 1)"));
  runtime.StopPod("db");
  EXPECT_TRUE(Reaches("web", "0-15"));
  EXPECT_TRUE(Reaches("next", "0-15"));
}

nri::Container WithEnvironment(const std::vector<std::string>& variables) {
  nri::Container container;
  for (const std::string& variable : variables) container.add_env(variable);
  return container;
}

TEST_F(CoresOverNri, ReleasesALatchInTheReplyThatPinsAndOnlyOnceThePodIsKnown) {
  Start();
  const nri::Container latched =
      WithEnvironment({"ASSAY_LATCH=text", "ASSAY_LATCH_BLOCK=texttext",
                       "ASSAY_RESERVED_CPUS=" + std::string(LatchBytes(kMaxPageBytes), 'x')});
  EXPECT_THAT(ErrorOf(runtime.Create(FakeRuntime::Pod("db"), latched)), HasSubstr("yet to tell assay of its pod"));
  AddPod("db", 1);
  EXPECT_THAT(Variables(Must(runtime.Create(FakeRuntime::Pod("db"), latched))),
              ElementsAre(Pair("ASSAY_LATCH", ""), Pair("ASSAY_LATCH_BLOCK", ""), Pair("ASSAY_RESERVED_CPUS", "1,9")));
  EXPECT_EQ(runtime.Cpus("db"), "1,9");
  AddPod("forger", 0);
  EXPECT_THAT(Variables(Must(runtime.Create(FakeRuntime::Pod("forger"), latched))),
              Contains(Pair("ASSAY_RESERVED_CPUS", "")));
  EXPECT_EQ(runtime.Cpus("forger"), "0,2-8,10-15");
}

TEST_F(CoresOverNri, ReleasesTheLatchOfAClaimUnlessThePodSetsThatVariableToo) {
  Start();
  const ClaimGrant claim{"default", "cores", {{.request = "r", .device = "cores-numa-1", .cpus = {4, 12}}}};
  const std::vector<std::string> edits =
      Must(agent::EditsFor(root.Host(), {}, "uid", claim, claim.devices[0])).variables;
  AddPod("a", 0);
  EXPECT_THAT(Variables(Must(runtime.Create(FakeRuntime::Pod("a"), WithEnvironment(edits)))),
              ElementsAre(Pair("ASSAY_CLAIM_LATCH", "")));
  nri::Container twice = WithEnvironment({"ASSAY_CLAIM_LATCH=mine"});
  for (const std::string& variable : edits) twice.add_env(variable);
  EXPECT_THAT(ErrorOf(runtime.Create(FakeRuntime::Pod("a"), twice)), HasSubstr("sets ASSAY_CLAIM_LATCH"));
}

TEST_F(CoresOverNri, SaysWhyAContainerFailedAtTheLatchAndNothingOfOtherFailures) {
  root.Remove("var/run/nri");
  Launch();
  kube::Pod pod;
  pod.in_namespace = "default";
  pod.name = pod.uid = "db";
  pod.spec.containers = {{.name = "app", .env = LatchVariables(kMinPageBytes)}, {.name = "plain"}};
  pod.status.container_statuses = {{.name = "app", .failed = true}, {.name = "plain", .failed = true}};
  const std::string logs = "var/log/pods/default_db_db";
  constexpr std::string_view kRefusal = "2025-01-02T03:04:05Z stderr F exec /bin/sh: argument list too long\n";
  root.Write(logs + "/plain/0.log", kRefusal);
  root.Write(logs + "/app/0.log", "2025-01-02T03:04:05Z stderr F out of cheese\n");
  enforcer->latch_events().Review(pod);
  EXPECT_THAT(Events(), IsEmpty());

  pod.status.container_statuses[0].restart_count = 1;
  const std::string log = root.Write(logs + "/app/1.log", kRefusal);
  enforcer->latch_events().Review(pod);
  std::filesystem::last_write_time(log, std::filesystem::last_write_time(log) - std::chrono::hours(1));
  enforcer->latch_events().Review(pod);
  EXPECT_THAT(Events(), ElementsAre(testing::AllOf(HasSubstr("CoresLatched: container app did not start"),
                                                   HasSubstr("turn NRI on in it; the kubelet tries again"))));
}

TEST_F(CoresOverNri, KnowsASandboxByItsShimOrBinaryWhateverItsName) {
  Runtime& found = inventory.runtimes.value.emplace();
  found.default_handler = "plain";
  found.handlers = {{.name = "crio-vm", .spec = {.type = "vm", .shim = "/opt/containerd-shim-other-v2"}},
                    {.name = "kata-in-name", .spec = {.type = "io.containerd.runc.v2", .binary = "crun"}},
                    {.name = "plain", .spec = {.type = "io.containerd.runc.v2"}},
                    {.name = "safe", .spec = {.type = "oci", .binary = "/usr/bin/runsc"}},
                    {.name = "vm", .spec = {.type = "io.containerd.kata-qemu.v2"}}};
  Start();
  nri::PodSandbox pod = FakeRuntime::Pod("db");
  pod.set_runtime_handler("safe");
  AddPod("db", 1);
  EXPECT_THAT(ErrorOf(runtime.Create(pod)), HasSubstr("a sandbox that ignores cpusets"));
  Must(Run("holder", 1));
  pod = FakeRuntime::Pod("vm");
  pod.set_runtime_handler("vm");
  AddPod("vm", 0);
  EXPECT_FALSE(Must(runtime.Create(pod)).adjust().has_os());
  nri::Container limited;
  limited.mutable_os()->mutable_resources()->mutable_cpu()->mutable_quota()->set_value(100'000);
  EXPECT_TRUE(Must(runtime.Create(pod, limited)).adjust().has_os());
  ASSERT_TRUE(Eventually([&] { return Offer().report.has_value(); }));
  EXPECT_THAT(Offer().report.value_or(CoreReport()).sandboxed_handlers, ElementsAre("crio-vm", "safe", "vm"));
}

TEST_F(CoresOverNri, WidensInALaterReplyWhileCriFails) {
  Start();
  runtime.SetCriFailing(true);
  Must(Run("web", 0));
  Must(Run("db", 2));
  runtime.StopPod("db");
  ASSERT_TRUE(Eventually([&] { return runtime.cri_calls() >= 2; }));
  EXPECT_EQ(runtime.Cpus("web"), "0,3-8,11-15");
  Must(Run("next", 0));
  EXPECT_EQ(runtime.Cpus("web"), "0-15");
}

TEST_F(CoresOverNri, ARefusalFailsOneCreationAndKeepsTheConnection) {
  Start();
  EXPECT_THAT(ErrorOf(Run("huge", 8)), HasSubstr("can never give more than 7"));
  EXPECT_THAT(ErrorOf(runtime.CallBytes("UpdatePodSandbox", "")), testing::StartsWith("12: "));
  Must(Run("typo", 0, {{"reserved-cores.assay.node/app", "two"}}));
  Must(runtime.Create(FakeRuntime::Pod("typo"), "NOT_TEXT=\xff\xfe"));
  EXPECT_THAT(Events(), ElementsAre(HasSubstr("CoresRefused"), HasSubstr("AnnotationIgnored")));
}

TEST_F(CoresOverNri, RedialsAndAnswersASplitListInItsLastPart) {
  Start();
  Must(Run("db", 1));
  runtime.HangUp();
  for (int i = 0; i < 499; ++i) Must(runtime.Create(FakeRuntime::Pod(fmt::format("web{}", i))));
  const auto replies = runtime.Accept(3);
  for (const nri::Updates& reply : std::span(replies).first(2)) {
    EXPECT_TRUE(reply.more());
    EXPECT_THAT(reply.update(), IsEmpty());
  }
  EXPECT_FALSE(replies[2].more());
  EXPECT_EQ(replies[2].update_size(), 499);
  EXPECT_EQ(runtime.Cpus("web498"), "0,2-8,10-15");
  EXPECT_EQ(runtime.Cpus("db"), "1,9");
}

TEST_F(CoresOverNri, HangsUpOnNonsenseSoThatTheContainerStarts) {
  Start();
  EXPECT_THAT(ErrorOf(runtime.CallBytes("CreateContainer", "\xff\xff")), HasSubstr("closed the connection"));
  runtime.Accept();
  Must(Run("db", 1));
}

TEST_F(CoresOverNri, RedialsWhenTheRuntimeMayHaveGivenUpOnItsSynchronize) {
  Start();
  EXPECT_TRUE(runtime.CallBytes("Synchronize", "", INT64_MAX));
  for (const int64_t time_left : {1, -1}) {
    EXPECT_FALSE(runtime.CallBytes("Synchronize", "", time_left));
    runtime.Accept();
  }
  EXPECT_TRUE(Run("a", 1));
}

TEST_F(CoresOverNri, AnswersWithoutTheApiServerAndPinsWhenItIsBack) {
  Start();
  Must(runtime.Create(FakeRuntime::Pod("db")));
  EXPECT_EQ(runtime.Cpus("db"), "");
  AddPod("db", 1);
  EXPECT_TRUE(Reaches("db", "1,9"));
  EXPECT_THAT(Events(), ElementsAre(HasSubstr("CoresReservedLate")));
}

TEST_F(CoresOverNri, ABestEffortContainerGetsItsCoresLateOnceTheNodeHasChosenTheSettings) {
  provisional = true;
  Start();
  Must(Run("db", 0, {{"reserved-cores.assay.node/app", "1"}}));
  EXPECT_EQ(runtime.Cpus("db"), "");
  provisional = false;
  Offer();
  EXPECT_TRUE(Reaches("db", "1,9"));
}

TEST_F(CoresOverNri, ARestartMovesNoContainerBeforeTheNodeHasChosenTheSettings) {
  inventory.topology.value->isolated = {7, 15};
  settings.share_isolated = true;
  Start();
  Must(Run("web", 0));
  Must(Run("db", 1));
  const std::string shared = runtime.Cpus("web");
  ASSERT_THAT(shared, testing::EndsWith("15"));
  settings.share_isolated = false;
  provisional = true;
  Start();
  Must(Run("next", 0));
  EXPECT_THAT(runtime.Cpus("next"), testing::EndsWith("14"));
  EXPECT_EQ(runtime.Cpus("web"), shared);
}

TEST_F(CoresOverNri, ReportsThePublishedDevicesUntilTheirProbeAnswers) {
  node.annotations["assay.node/cores"] = R"({"v":1,"groups":[],"devices":{"gpu":"1"}})";
  Start();
  ASSERT_TRUE(Eventually([&] { return Offer().report.has_value(); }));
  EXPECT_THAT(Offer().report.value().devices, ElementsAre(Pair("gpu", CpuSet{1})));
  inventory.accelerators.Update(Accelerators());
  EXPECT_THAT(Offer().report.value().devices, IsEmpty());
}

TEST_F(CoresOverNri, AsksAfreshForAPodThatTheWatchHasMissed) {
  Start();
  ASSERT_TRUE(Eventually([&] { return Offer().report.has_value(); }));
  {
    const MutexLock lock(mutex);
    pods["db"].request = ReadPodRequest({}, {{"app", ContainerRole::kApp, 8000, 1}});
  }
  EXPECT_THAT(Variables(Must(runtime.Create(FakeRuntime::Pod("db")))), ElementsAre(Pair("ASSAY_RESERVED_CPUS", "1,9")));
}

TEST_F(CoresOverNri, KeepsGrantsThroughARestartWithAnyLedger) {
  Start();
  Must(Run("first", 1));
  Must(Run("db", 2));
  runtime.StopPod("first");
  for (const std::string& ledger : {root.Read(kLedgerPath), std::string("{\"vers"), std::string(R"({"version":9})")}) {
    enforcer.reset();
    root.Write(kLedgerPath, ledger);
    Start();
    EXPECT_EQ(runtime.Cpus("db"), "2-3,10-11");
    EXPECT_EQ(Must(ReadLedger(root.Host())).cores.size(), 1);
  }
  EXPECT_EQ(root.Read(std::string(kLedgerPath) + ".unusable"), R"({"version":9})");
}

TEST_F(CoresOverNri, ADiskThatTakesNoWriteGrantsNothing) {
  root.MakeDirectory(std::string(kLedgerPath) + ".tmp/in-the-way");
  Start();
  EXPECT_THAT(ErrorOf(Run("db", 1)), HasSubstr("cannot be recorded"));
  Must(Run("web", 0));
  std::filesystem::remove_all(root.Path(kLedgerPath) + ".tmp");
  Must(Run("db", 1));
  EXPECT_THAT(registry.Scrape(), Not(HasSubstr(R"(assay_ledger_failures_total{operation="write"} 0)")));
}

TEST_F(CoresOverNri, ASecondDaemonGetsNoLedger) {
  Start();
  agent::AllocationStore second(root.Host(), registry, [](const CoreEvent&) {});
  EXPECT_THAT(ErrorOf(second.Open()), HasSubstr("another assayd holds /var/lib/assay"));
}

TEST_F(CoresOverNri, RepairsDriftAndTellsOfAParentThatWithholdsCpus) {
  Start();
  Must(Run("db", 1));
  const std::string cgroup = "sys/fs/cgroup/kubepods.slice/kubepods-burstable.slice/cri-containerd-db.scope/";
  root.Write(cgroup + "cpuset.cpus", "0-15\n");
  root.Write(cgroup + "cpuset.cpus.effective", "0-15\n");
  ASSERT_TRUE(Eventually([&] { return runtime.cri_calls() > 0; }));
  EXPECT_THAT(Events(), Contains(HasSubstr("CpusetDrifted: container app runs on CPUs 0-15 and not on 1,9")));
  root.Write(cgroup + "cpuset.cpus", "1,9\n");
  root.Write(cgroup + "cpuset.cpus.effective", "1\n");
  EXPECT_TRUE(Eventually([&] { return Events().back().find("a parent cgroup withholds") != std::string::npos; }));
}

TEST_F(CoresOverNri, OffersNothingUnderTheKubeletsStaticPolicy) {
  root.Write("var/lib/kubelet/cpu_manager_state", R"({"policyName":"static","defaultCpuSet":"0-15","checksum":1})");
  Start();
  EXPECT_THAT(Offer().desired.resources, IsEmpty());
  EXPECT_THAT(Offer().desired.annotations["assay.node/cores"].value, HasSubstr("CPU manager policy is static"));
  EXPECT_FALSE(Must(Run("extra", 0, {{"reserved-cores.assay.node/app", "1"}})).adjust().has_os());
  EXPECT_TRUE(runtime.Create(FakeRuntime::Pod("unknown", {{"assay.node/cores-alignment", "numa"}})));
}

TEST_F(CoresOverNri, GivesAllowedNodeLabelsToPodsThatAsk) {
  Start();
  const auto variables = [&](const std::string& uid, const std::string& annotation) {
    AddPod(uid, 0);
    return Variables(Must(runtime.Create(FakeRuntime::Pod(uid, {{"assay.node/node-labels", annotation}}), "OWN=1")));
  };
  EXPECT_THAT(variables("all", "true"), ElementsAre(Pair("ASSAY_NODE_LABEL_TOPOLOGY_KUBERNETES_IO_ZONE", "east-1")));
  EXPECT_THAT(variables("named", "ZONE = topology.kubernetes.io/zone, OWN=topology.kubernetes.io/zone,"),
              ElementsAre(Pair("ZONE", "east-1")));
  EXPECT_THAT(variables("prying", "secret"), IsEmpty());
  EXPECT_THAT(variables("removing", "-PATH=topology.kubernetes.io/zone"), IsEmpty());
  EXPECT_THAT(Events(), ElementsAre(HasSubstr("\"secret\" is not in"), HasSubstr("cannot name a variable")));
}

TEST_F(CoresOverNri, ChurnAgainstWideningAndRestartsLeavesEveryoneInPlace) {
  Start();
  for (int i = 0; i < 8; ++i) Must(Run(fmt::format("web{}", i), 0));
  for (int round = 0; round < 60; ++round) {
    const std::string uid = fmt::format("db{}", round);
    Must(Run(uid, 1 + round % 3));
    const CpuSet granted = Must(CpuSet::Parse(runtime.Cpus(uid)));
    for (int i = 0; i < 8; ++i)
      ASSERT_FALSE(Must(CpuSet::Parse(runtime.Cpus(fmt::format("web{}", i)))).Intersects(granted));
    if (round % 20 == 10) Start();
    Offer();
    runtime.StopPod(uid);
  }
  for (int i = 0; i < 8; ++i) EXPECT_TRUE(Reaches(fmt::format("web{}", i), "0-15"));
}

TEST(CoreOffer, NeverFallsBelowWhatPodsRequestAndSitsOutAShortGap) {
  const auto now = SteadyClock::now();
  const auto amount = [&](const agent::CoreOfferInputs& facts, const char* published, Milliseconds later = {}) {
    kube::Node node;
    if (published != nullptr) node.status.capacity[kResource] = published;
    return MakeOffer(facts, node, now + later).desired.resources[kResource].value;
  };
  using enum agent::NriStatus::State;
  agent::CoreOfferInputs facts{.reservable = 7, .nri = {.since = now}};
  EXPECT_EQ(amount(facts, nullptr), "");
  EXPECT_EQ(amount(facts, "9"), "9");
  facts.nri.state = kConnected;
  facts.summary = {.report = CoreReport(), .requested = 2};
  EXPECT_EQ(amount(facts, nullptr), "7");
  EXPECT_EQ(amount(facts, "0"), "7");
  facts.reservable = 1;
  EXPECT_EQ(amount(facts, "7"), "2");

  facts = {.reservable = 7, .nri = {kDisconnected, "no NRI", now}, .summary = {.requested = 2}};
  EXPECT_EQ(amount(facts, "7", std::chrono::seconds(100)), "7");
  EXPECT_EQ(amount(facts, "2"), "2");
  EXPECT_EQ(amount(facts, "0"), "7");
  EXPECT_EQ(amount(facts, "7", std::chrono::minutes(3)), "2");
  EXPECT_EQ(amount(facts, nullptr), "");
  facts.summary.requested = 0;
  EXPECT_EQ(amount(facts, "2", std::chrono::minutes(3)), "");
}

TEST(Cgroups, AreFoundUnderEitherDriverAndVersion) {
  EXPECT_EQ(agent::CgroupDirectory("kubepods-burstable-pod1_2.slice:crio:ab"),
            "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod1_2.slice/crio-ab.scope");
  const Tree root;
  root.Write("sys/fs/cgroup/cpuset/kubepods/pod1/ab/cpuset.effective_cpus", "2-3\n");
  EXPECT_EQ(agent::ReadCgroupCpus(root.Host(), "/kubepods/pod1/ab").value().effective, (CpuSet{2, 3}));
  EXPECT_FALSE(agent::ReadCgroupCpus(root.Host(), "/kubepods/pod1/cd"));
}

// The kernel's files are plain ones here, so this shows when they are written, and not what the kernel makes of it.
class IsolationOverNri : public CoresOverNri {
 protected:
  static constexpr const char* kPodsCgroup = "sys/fs/cgroup/kubepods.slice/";
  const StringMap isolated = {{"assay.node/cores-isolation", "isolated"}};

  IsolationOverNri() {
    isolation.may_change_host = true;
    root.Write("sys/fs/cgroup/cpuset.cpus.effective", "0-15\n");
    root.Write("sys/fs/cgroup/cpuset.cpus.isolated", "\n");
    root.Write("sys/devices/system/cpu/online", "0-15\n");
    root.Write("proc/sys/kernel/osrelease", "6.12.3-amd64\n");
    root.Write("proc/irq/default_smp_affinity", "ffff\n");
    root.Write("proc/irq/9/smp_affinity_list", "0-15\n");
    for (const char* below : {"", "kubepods-burstable.slice/"}) {
      root.Write(fmt::format("{}{}cpuset.cpus.exclusive", kPodsCgroup, below), "\n");
    }
  }
  static std::string FileOf(std::string_view uid, std::string_view name) {
    return fmt::format("{}kubepods-burstable.slice/cri-containerd-{}.scope/{}", kPodsCgroup, uid, name);
  }
  void AddCgroup(std::string_view uid, std::string_view effective) const {
    root.Write(FileOf(uid, "cpuset.cpus.effective"), effective);
    root.Write(FileOf(uid, "cpuset.cpus.exclusive"), "\n");
    root.Write(FileOf(uid, "cpuset.cpus.partition"), "member\n");
    root.Write(FileOf(uid, "cpu.max"), "800000 100000\n");
  }
  // The label, and the reason for a fallback.
  std::pair<std::string, std::string> Published() {
    CoreOffer offer;
    EXPECT_TRUE(Eventually([&] { return (offer = Offer()).report.has_value(); }));
    return {offer.desired.labels["assay.node/cores.isolation"].value,
            offer.desired.annotations["assay.node/cores-isolation-fallback"].value};
  }
  bool HasEvent(const std::string& part) {
    return Eventually([&] { return testing::Value(Events(), Contains(HasSubstr(part))); });
  }
};

TEST_F(IsolationOverNri, IsInPlaceWhenTheStartIsAnsweredAndOutlastsTheDaemon) {
  Start();
  EXPECT_THAT(Published(), Pair("exclusive", ""));
  AddCgroup("db", "1,9");
  Must(Run("db", 1));
  EXPECT_EQ(root.Read(FileOf("db", "cpuset.cpus.partition")), "root\n");
  EXPECT_EQ(root.Read(FileOf("db", "cpu.max")), "max 100000\n");
  EXPECT_EQ(root.Read("proc/irq/9/smp_affinity_list"), "0-15\n");

  root.Write(FileOf("db", "cpuset.cpus.partition"), "root invalid (Cpu list in cpuset.cpus not exclusive)\n");
  EXPECT_TRUE(HasEvent("CpusetDrifted: container app was disturbed: its cpuset partition"));
  EXPECT_EQ(root.Read(FileOf("db", "cpuset.cpus.partition")), "root\n");
  root.Remove("var/lib/assay/isolation.json");
  EXPECT_TRUE(Eventually([&] { return root.Host().Exists("/var/lib/assay/isolation.json"); }));

  // The holder ends while the daemon is away, and the runtime does not come back.
  enforcer.reset();
  root.Remove(FileOf("db", ""));
  Launch();
  Must(enforcer->store().Open());
  EXPECT_TRUE(Eventually([&] { return !root.Host().Exists("/var/lib/assay/isolation.json"); }));
  EXPECT_EQ(root.Read(std::string(kPodsCgroup) + "cpuset.cpus.exclusive"), "\n");
}

TEST_F(IsolationOverNri, IsARequirementWhenAskedForAndNeedsTheAdminsLeave) {
  Start();
  AddCgroup("db", "1,9");
  EXPECT_THAT(ErrorOf(Run("db", 1, isolated)), HasSubstr("1 isolated core, but the node isolates none"));
  settings.isolated_namespaces = {"def*"};
  EXPECT_THAT(Published(), Pair("isolated", ""));
  Must(Run("db", 1, isolated));
  EXPECT_EQ(root.Read(FileOf("db", "cpuset.cpus.partition")), "isolated\n");
  EXPECT_EQ(root.Read("proc/irq/default_smp_affinity"), "fdfd\n");
  EXPECT_EQ(root.Read("proc/irq/9/smp_affinity_list"), "0,2-8,10-15\n");

  AddCgroup("cut", "2");
  EXPECT_THAT(ErrorOf(Run("cut", 1, isolated)), HasSubstr("its cpuset partition has CPUs 2 and not 2,10"));
  EXPECT_THAT(ErrorOf(Run("sandboxed", 1, isolated)), HasSubstr("it has no cgroup on the host"));
  runtime.StopPod("db");
  EXPECT_EQ(root.Read("proc/irq/default_smp_affinity"), "ffff\n");
  EXPECT_EQ(root.Read("proc/irq/9/smp_affinity_list"), "0-15\n");
}

TEST_F(IsolationOverNri, IsMadeAtTheStartOfAContainerThatWasListedBeforeItHadACgroup) {
  isolation.check_interval = std::chrono::hours(1);
  Start();
  Must(Run("db", 1));
  Start();
  AddCgroup("db", "1,9");
  nri::Subject subject;
  subject.mutable_container()->set_id("db");
  Must(runtime.CallBytes("StartContainer", subject.SerializeAsString()));
  EXPECT_EQ(root.Read(FileOf("db", "cpuset.cpus.partition")), "root\n");
}

TEST_F(IsolationOverNri, ThatFailsAsTheDefaultStopsNothingAndIsReported) {
  Start();
  AddCgroup("db", "1");
  Must(Run("db", 1));
  EXPECT_TRUE(HasEvent("CoresNotIsolated: container app does not have its level of isolation: its cpuset partition"));
  EXPECT_THAT(registry.Scrape(), HasSubstr("assay_unisolated_containers 1"));
}

TEST_F(IsolationOverNri, WritesNothingWithoutLeaveAndSaysWhy) {
  isolation.may_change_host = false;
  Start();
  EXPECT_THAT(Published(), Pair("containers", HasSubstr("privileged: true")));
  AddCgroup("db", "1,9");
  Must(Run("db", 1));
  EXPECT_TRUE(HasEvent("CoresThrottled: container app has reserved cores, and its CPU limit can still throttle it"));
  EXPECT_EQ(root.Read(FileOf("db", "cpuset.cpus.partition")), "member\n");
  EXPECT_EQ(root.Read(FileOf("db", "cpu.max")), "800000 100000\n");
  EXPECT_FALSE(root.Host().Exists("/var/lib/assay/isolation.json"));
}

TEST_F(IsolationOverNri, FallsBackOnHostsThatCannot) {
  const auto support = [this] {
    const agent::IsolationSupport found = agent::FindIsolationSupport(root.Host());
    return fmt::format("{}: {}", NameOf(found.level), found.reason);
  };
  for (const char* release : {"6.11.0", "7.0.1", "5.14.0-570.el9.x86_64"}) {
    root.Write("proc/sys/kernel/osrelease", release);
    EXPECT_EQ(support(), "isolated: ") << release;
  }
  root.Remove("proc/irq");
  EXPECT_THAT(support(), HasSubstr("exclusive: the host's /proc/irq"));
  root.Write("proc/sys/kernel/osrelease", "6.8.0-51-generic");
  EXPECT_THAT(support(), HasSubstr("containers: cpuset partitions for containers need Linux 6.11"));
  root.Write("sys/fs/cgroup/cpuset.cpus.partition", "member");
  EXPECT_THAT(support(), HasSubstr("containers: the node is itself a container"));
  root.Remove("sys/fs/cgroup");
  Start();
  EXPECT_THAT(Published(), Pair("containers", HasSubstr("need cgroup v2")));
  Must(Run("db", 1, {{"assay.node/cores-isolation", "exclusive"}}));
  EXPECT_EQ(runtime.Cpus("db"), "1,9");
  EXPECT_TRUE(HasEvent("CoresNotIsolated: container app does not have its level of isolation: cpuset partitions need"));
}

TEST_F(IsolationOverNri, GoesOnBesideAnIrqbalanceThatHasEndedOrHangs) {
  root.MakeDirectory("run/irqbalance");
  Must(rpc::ListenUnix(root.Path("run/irqbalance/irqbalance1.sock")));
  const Descriptor silent = Must(rpc::ListenUnix(root.Path("run/irqbalance/irqbalance2.sock")));
  settings.isolation = IsolationLevel::kIsolated;
  Start();
  AddCgroup("db", "1,9");
  Must(Run("db", 1));
  EXPECT_EQ(root.Read("proc/irq/9/smp_affinity_list"), "0,2-8,10-15\n");
  EXPECT_THAT(
      Offer().desired.problems,
      ElementsAre(testing::Field(&Problem::message, HasSubstr("irqbalance2.sock: irqbalance does not answer"))));
}

}  // namespace
}  // namespace assay::test
