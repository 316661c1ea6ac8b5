#include <gmock/gmock.h>

#include <typeinfo>

#include "agent/inventory/facts.h"
#include "agent/inventory/replay.h"
#include "agent/inventory/section_codec.h"
#include "labels/rules/evaluate.h"
#include "labels/rules/rule_file.h"
#include "lib/base/gzip.h"
#include "tests/support/fake_machine.h"
#include "tests/support/recorded_machine.h"

namespace assay::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

struct AnyField {
  template <class T>
  operator T() const {  // NOLINT(google-explicit-constructor)
    return T();
  }
};

// The most initializers that an aggregate takes. A base counts as one.
template <class T, class... Fields>
constexpr size_t CountFields() {
  if constexpr (requires { T{Fields()..., AnyField()}; }) {
    return CountFields<T, Fields..., AnyField>();
  } else {
    return sizeof...(Fields);
  }
}

template <class T>
void ExpectEveryFieldStored() {
  if constexpr (requires { typename T::mapped_type; }) {
    ExpectEveryFieldStored<typename T::mapped_type>();
  } else if constexpr (requires { typename T::value_type; }) {
    ExpectEveryFieldStored<typename T::value_type>();
  } else if constexpr (std::is_aggregate_v<T>) {
    StringSet names;
    std::set<const void*> members;
    const T object{};
    stored::VisitFields(stored::Tag<T>(), [&](std::string_view name, auto member) {
      names.emplace(name);
      members.insert(&(object.*member));
      ExpectEveryFieldStored<std::remove_cvref_t<decltype(object.*member)>>();
    });
    const size_t times_of_expiry = std::same_as<T, LocalValue> || std::same_as<T, LocalFile> ? 1 : 0;
    EXPECT_EQ(members.size() + times_of_expiry, CountFields<T>())
        << "add the new field to stored_fields.h: " << typeid(T).name();
    EXPECT_EQ(names.size(), members.size()) << typeid(T).name();
  }
}

TEST(StoredFields, AreAllTheFieldsOfAnInventory) {
  size_t probes = 0;
  ForEachTypedProbe([&probes](ProbeId /*id*/, auto member, const auto& /*spec*/) {
    ++probes;
    ExpectEveryFieldStored<decltype((Inventory().*member).value)>();
  });
  EXPECT_EQ(CountFields<Inventory>(), probes + 1) << "each member but that of NFD's sources must be a typed probe";
  EXPECT_EQ(CountFields<Probed<Features>>(), 2U);
  ExpectEveryFieldStored<ProbeStatus>();
  ExpectEveryFieldStored<Features>();
  ExpectEveryFieldStored<GroupFacts>();
  ExpectEveryFieldStored<NetworkAdapters>();
  ExpectEveryFieldStored<LocalFiles>();
  ExpectEveryFieldStored<RuleFileText>();
  ExpectEveryFieldStored<ConfigTexts>();
  ExpectEveryFieldStored<OfferEvidence>();
}

class InventoryRecord : public testing::Test {
 protected:
  static constexpr std::string_view kModules = "nvidia 1 0\nib_uverbs 1 0\ndummy 1 0\nloop 1 0\n";

  InventoryRecord() {
    machine_.AddNvidiaGpu("0000:01:00.0", 0);
    machine_.AddInterface("eth0", machine_.AddFunction({"0000:02:00.0", 0x0200, 0x8086, 0x1592, "ice", 0}));
    machine_.AddInterface(
        "eth0v0", machine_.AddVirtualFunction({"0000:02:01.0", 0x0200, 0x8086, 0x1889, "iavf", 0}, "0000:02:00.0"));
    machine_.Write("/sys/block/sda/queue/rotational", "1");
    machine_.Write("/proc/modules", kModules);
    machine_.Write("/lib/modules/6.1.0-1-amd64/modules.builtin", "kernel/fs/ext4/ext4.ko\n");
    machine_.Write("/proc/cmdline", "root=UUID=hush iommu=pt intel-iommu=on");
    machine_.Write("/boot/config-6.1.0-1-amd64", "CONFIG_NO_HZ=y\nCONFIG_CMDLINE=\"hush\"\nCONFIG_BPF=y\n");
  }

  RecordInputs Inputs() const { return RecordInputsOf(machine_.Host(), "n", paths_); }

  // Through the object's text, as a restart has it. Gives the new changes.
  std::vector<std::string> Record(const RecordInputs& inputs) {
    const Recording recording = RecordMachine(machine_.Host(), inputs, stored_, WallClock::now());
    const StoredInventory read =
        ParseNodeInventory(Must(ParseJson(ToJson(ToValue({.name = "n"}, recording.inventory)), "")));
    EXPECT_EQ(read.state, InventoryState::kPresent) << read.problem;
    EXPECT_TRUE(read.content == recording.inventory);
    stored_ = read.content;
    std::vector<std::string> changes;
    changes.reserve(recording.changes.size());
    for (const FactChange& change : recording.changes) changes.push_back(change.kind + " " + Describe(change));
    return changes;
  }
  std::vector<std::string> Record() { return Record(Inputs()); }

  std::vector<std::string> RecordWith(const std::function<void(Inventory&)>& edit) {
    RecordInputs inputs = Inputs();
    Inventory inventory = *inputs.plan.inventory;
    edit(inventory);
    inputs.plan.inventory = std::make_shared<const Inventory>(inventory);
    return Record(inputs);
  }

  MachineRecord Unpacked() const { return Must(RecordUnpacker().Unpack(stored_.sections, RecordDetail::kEverything)); }

  std::string AllStoredText() const {
    std::string text = ToJson(stored_.facts);
    for (const auto& [name, packed] : stored_.sections) text += ToJson(Must(stored::UnpackJson(packed)));
    return text;
  }

  static RuleTrace::Outcome OutcomeOn(const MachineRecord& record, std::string_view term) {
    const RuleFile rules =
        Must(ParseRuleFile(fmt::format("[{{name: r, labels: {{a: b}}, matchFeatures: [{}]}}]", term), "r"));
    return EvaluateRules(rules.sets, FeaturesOf(record.inventory, {}, {})).trace.at(0).outcome;
  }

  FakeMachine machine_{2, 2};
  Tree files_;
  ConfigPaths paths_;
  NodeInventory stored_;
};

TEST_F(InventoryRecord, GivesBackWhatTheProbesFound) {
  Inventory probed;
  RecordWith([&probed](Inventory& inventory) {
    inventory.runtimes.Update(
        Runtime{.name = "containerd", .cdi = false, .handlers = {{"runc", RuntimeHandler::State::kReady}}});
    inventory.accelerators.value->at(0).fault = DeviceFault{FaultReason::kXid, "79"};
    inventory.memory.Update(Unavailable("out of order"), {"a \"file\""});
    probed = inventory;
  });
  const MachineRecord record = Unpacked();
  EXPECT_THAT(record.unknown_probes, IsEmpty());
  ForEachTypedProbe([&](ProbeId id, auto member, const auto& spec) {
    EXPECT_TRUE(id == ProbeId::kCmdline || record.inventory.*member == probed.*member) << spec.name;
  });
  const NetworkAdapter adapter{"0000:02:00.0", "8086:1592", 0, "ice", "", {"eth0"}, {{"0000:02:01.0", "iavf"}}};
  EXPECT_TRUE(record.network.value == NetworkAdapters{adapter});
}

TEST_F(InventoryRecord, StaysTheSameWhenPodsStartAndHooksRenewTheirFiles) {
  const std::string hook = fmt::format("{}/hook", kFeaturesDirectory);
  machine_.Write(hook, "# +expiry-time=2200-01-01T00:00:00Z\na=b\n");
  paths_.config = files_.Write("assay.yaml", "cores: {keepShared: 2}");
  Record();
  const NodeInventory first = stored_;
  machine_.Write("/sys/class/net/veth1234/operstate", "up");
  machine_.Write("/proc/modules", fmt::format("veth 1 0\nxt_comment 1 0\nnfs 1 0\n{}", kModules));
  machine_.Write("/sys/block/loop0/queue/rotational", "0");
  machine_.Write("/sys/block/sdc/queue/rotational", "1");
  machine_.Write("/sys/devices/platform/host3/session1/target3/block/sdb/queue/rotational", "0");
  machine_.Link("/sys/block/sdb", "../devices/platform/host3/session1/target3/block/sdb");
  for (const char* lent : {"eth0", "eth0v0"}) machine_.Remove(fmt::format("/sys/class/net/{}", lent));
  machine_.Write(hook, "# +expiry-time=2200-01-02T00:00:00Z\na=b\n");
  files_.Write("assay.yaml", "# Why.\ncores: {keepShared: 2}\npools: [{name: other, nodeSelector: {a: b}}]");
  Record();
  for (const auto& [name, packed] : first.sections) EXPECT_EQ(stored_.sections.at(name), packed) << name;
  EXPECT_TRUE(stored_ == first);
}

TEST_F(InventoryRecord, AnAdapterThatACloudAttachesForPodsIsNoChange) {
  machine_.AddFunction({"0000:00:05.0", 0x0200, 0x1D0F, 0xEC20, "ena"});
  Record();
  const StringMap facts = stored_.facts;
  EXPECT_EQ(facts.at("driver/nic.1d0f"), "ena");
  machine_.AddFunction({"0000:00:06.0", 0x0200, 0x1D0F, 0xEC20, "ena"});
  machine_.AddFunction({"0000:00:07.0", 0x0200, 0x1D0F, 0xEC20});
  EXPECT_THAT(Record(), IsEmpty());
  EXPECT_EQ(stored_.facts, facts);
}

TEST_F(InventoryRecord, APendingOrFailedProbeErasesNothingAndIsNoChange) {
  Record();
  const NodeInventory first = stored_;
  const MachineRecord whole = Unpacked();
  for (const ProbeId probe : AllProbes()) {
    EXPECT_THAT(RecordWith([probe](Inventory& it) { CopyProbeResult(probe, Inventory(), it); }), IsEmpty());
    EXPECT_TRUE(stored_ == first) << ToString(probe);
  }
  ForEachTypedProbe([&](ProbeId /*id*/, auto member, const auto& spec) {
    const auto fail = [member](Inventory& inventory) {
      inventory.*member = {};
      (inventory.*member).Update(Unavailable("out of order"));
    };
    EXPECT_THAT(RecordWith(fail), IsEmpty()) << spec.name;
    EXPECT_EQ(stored_.facts, first.facts) << spec.name;
    const MachineRecord record = Unpacked();
    EXPECT_TRUE((record.inventory.*member).failed());
    EXPECT_TRUE((record.inventory.*member).value == (whole.inventory.*member).value) << spec.name;
  });
  EXPECT_THAT(Record(), IsEmpty());
  EXPECT_TRUE(stored_ == first);
}

TEST_F(InventoryRecord, AProbeThatAnswersLateOrInPartIsNoChange) {
  RecordWith([](Inventory& inventory) { inventory.accelerators = {}; });
  EXPECT_THAT(Unpacked().unknown_probes, ElementsAre(ProbeId::kAccelerators));
  EXPECT_THAT(Record(), IsEmpty());
  EXPECT_THAT(RecordWith([](Inventory& it) { it.accelerators.Update(Accelerators(), {"unreadable"}); }), IsEmpty());
  const auto without_details = [](Inventory& inventory) {
    Accelerator& gpu = inventory.accelerators.value->at(0);
    gpu.product = "GA100";
    gpu.driver_version = gpu.access.uuid = "";
  };
  EXPECT_THAT(RecordWith(without_details), IsEmpty());
  EXPECT_THAT(Record(), IsEmpty());
}

TEST_F(InventoryRecord, TellsChangesWithBeforeAndAfterAndKeepsTheLastOnes) {
  const auto with_handler = [](RuntimeHandler::State state) {
    return [state](Inventory& it) { it.runtimes.Update(Runtime{.name = "containerd", .handlers = {{"kata", state}}}); };
  };
  RecordWith(with_handler(RuntimeHandler::State::kReady));
  machine_.AddNvidiaGpu("0000:01:00.0", 1);
  machine_.Write("/sys/module/nvidia/version", "560.1\n");
  machine_.Write("/proc/sys/kernel/osrelease", "6.8.0\n");
  machine_.RemoveFunction("0000:02:01.0");
  machine_.Remove("/sys/class/net/eth0v0");
  EXPECT_THAT(RecordWith(with_handler(RuntimeHandler::State::kBroken)),
              ElementsAre("driver driver/gpu.nvidia: nvidia 550.107.02 -> nvidia 560.1",
                          "handler handler/kata: ready -> broken", "kernel kernel: 6.1.0-1-amd64 -> 6.8.0",
                          "hardware partitions/nic/0000:02:00.0: 1 x sriov -> none",
                          testing::MatchesRegex("hardware uuid/gpu/0000:01:00.0: GPU-.*0 -> GPU-.*1")));
  for (size_t i = 0; i < kMaxChanges; ++i) {
    ObservedFacts observed{stored_.facts};
    observed.facts["bios"] = stored_.facts.try_emplace("bios", "old").first->second + "r";
    ASSERT_EQ(UpdateFacts(observed, WallClock::now(), stored_).size(), 1U);
  }
  ASSERT_EQ(stored_.changes.size(), kMaxChanges);
  EXPECT_EQ(stored_.changes.front().before, "old");
}

TEST_F(InventoryRecord, ARebootWhoseDriverAndPartitionsComeLateLeavesNoHistory) {
  const auto with_gpu = [](const std::string& driver, size_t partitions) {
    return [=](Inventory& inventory) {
      Accelerator& gpu = inventory.accelerators.value->at(0);
      gpu.driver = driver;
      gpu.partitions.assign(partitions, {.profile = "1g.5gb"});
    };
  };
  RecordWith(with_gpu("nvidia", 7));
  EXPECT_THAT(RecordWith(with_gpu("", 0)), ElementsAre("driver driver/gpu.nvidia: nvidia 550.107.02 -> none"));
  EXPECT_THAT(RecordWith(with_gpu("nvidia", 0)), testing::Contains(HasSubstr("7 x 1g.5gb -> none")));
  RecordWith(with_gpu("nvidia", 3));
  RecordWith(with_gpu("nvidia", 7));
  EXPECT_THAT(stored_.changes, IsEmpty());

  RecordWith(with_gpu("nvidia", 0));
  stored_.changes.at(0).time = FormatTimestamp(WallClock::now() - std::chrono::hours(1));
  RecordWith(with_gpu("nvidia", 7));
  EXPECT_EQ(stored_.changes.size(), 2U) << "a longer absence is history";
}

TEST_F(InventoryRecord, ARebootOfAMachineWithManyPartitionsPushesOutNoHistory) {
  ObservedFacts bare{{{"bios", "1"}}};
  UpdateFacts(bare, WallClock::now(), stored_);
  bare.facts["bios"] = "2";
  ObservedFacts partitioned = bare;
  for (size_t card = 0; card < kMaxChanges; ++card) partitioned.facts[fmt::format("partitions/gpu/{}", card)] = "7 x a";
  stored_.facts.insert(partitioned.facts.begin(), partitioned.facts.end());

  ASSERT_EQ(UpdateFacts(bare, WallClock::now(), stored_).size(), kMaxChanges + 1);
  NodeInventory later = stored_;
  UpdateFacts(bare, WallClock::now() + std::chrono::hours(1), later);
  EXPECT_TRUE(later == stored_) << "time alone changes nothing";
  EXPECT_EQ(ParseNodeInventory(ToValue({.name = "n"}, stored_)).state, InventoryState::kPresent);
  UpdateFacts(partitioned, WallClock::now(), stored_);
  EXPECT_THAT(stored_.changes, ElementsAre(testing::Field(&FactChange::fact, "bios")));
}

TEST_F(InventoryRecord, AVendorsDriverThatReplacesTheKernelsOwnIsAChangeAndSoIsTheWayBack) {
  Record();
  machine_.Write("/sys/module/ice/version", "1.14.9\n");
  EXPECT_THAT(Record(), ElementsAre("driver driver/nic.8086: ice -> ice 1.14.9"));
  machine_.Remove("/sys/module/ice/version");
  EXPECT_THAT(Record(), ElementsAre("driver driver/nic.8086: ice 1.14.9 -> ice"));
  EXPECT_EQ(stored_.facts.at("driver/nic.8086"), "ice");
}

TEST_F(InventoryRecord, HasNoSectionThatRepeatsAnUnpublishedFeature) {
  machine_.AddFunction({"0000:77:00.0", 0x0108, 0x144D, 0xA808, "nvme"});
  paths_.rules = {files_.Write("rules.yaml", R"([{name: r, labels: {a: "@assay.cmdline.root"}}])")};
  Record();
  const auto has_all = testing::AllOf(HasSubstr("0000:77:00.0"), HasSubstr("eth0"), HasSubstr("hush"));
  ASSERT_THAT(AllStoredText(), has_all);
  paths_.nfd_worker =
      files_.Write("worker.conf", "core: {noPublishFeatures: [pci.device, network.device, assay.cmdline]}");
  EXPECT_THAT(Record(), IsEmpty());
  EXPECT_THAT(AllStoredText(), Not(testing::AnyOf(HasSubstr("0000:77:00.0"), HasSubstr("eth0"), HasSubstr("hush"))));
  EXPECT_EQ(OutcomeOn(Unpacked(), "{feature: assay.cmdline, matchExpressions: {root: {op: DoesNotExist}}}"),
            RuleTrace::Outcome::kUndecided);
}

TEST_F(InventoryRecord, HasOfTheKernelOnlyWhatIsInUseAndARuleOnTheRestIsUndecided) {
  paths_.rules = {files_.Write("rules.yaml", R"([{name: r, labels: {a: b}, matchFeatures: [{feature: assay.cmdline,
      matchExpressions: {intel_iommu: {op: Exists}, quiet: {op: DoesNotExist}}}]},
      {name: n, labels: {a: b}, matchFeatures: [{feature: kernel.loadedmodule, matchName: {op: In, value: [zfs, nvidia]}}]},
      {name: t, labelsTemplate: a=b, matchFeatures: [{feature: kernel.loadedmodule, matchExpressions: {dummy: {op: Exists}}}]}])")};
  paths_.nfd_worker = files_.Write("worker.conf", "core: {noPublishFeatures: [system.osrelease, system.dmiid]}");
  machine_.Write("/sys/devices/virtual/dmi/id/product_name", "hush\n");
  machine_.Write("/etc/os-release", "VARIANT=hush\n");
  Record();
  EXPECT_THAT(AllStoredText(), Not(HasSubstr("hush")));
  using enum RuleTrace::Outcome;
  const std::vector<std::pair<std::string_view, RuleTrace::Outcome>> cases = {
      {"kernel.config, matchExpressions: {NO_HZ: {op: Exists}}", kMatched},
      {"kernel.config, matchExpressions: {PREEMPT: {op: Exists}}", kNotMatched},
      {"kernel.config, matchExpressions: {PREEMPT: {op: DoesNotExist}}", kMatched},
      {"kernel.config, matchExpressions: {BPF: {op: Exists}}", kUndecided},
      {"kernel.config, matchExpressions: {BPF: {op: DoesNotExist}}", kUndecided},
      {"kernel.config, matchName: {op: In, value: [BPF]}", kUndecided},
      {"kernel.loadedmodule, matchExpressions: {nvidia: {op: Exists}}", kMatched},
      {"kernel.loadedmodule, matchExpressions: {dummy: {op: Exists}}", kMatched},
      {"kernel.loadedmodule, matchExpressions: {rdma_ucm: {op: Exists}}", kNotMatched},
      {"kernel.loadedmodule, matchExpressions: {loop: {op: Exists}}", kUndecided},
      {"kernel.loadedmodule, matchExpressions: {loop: {op: DoesNotExist}}", kUndecided},
      {"kernel.loadedmodule, matchName: {op: In, value: [zfs]}", kNotMatched},
      {"kernel.loadedmodule, matchName: {op: In, value: [zfs, nvidia]}", kMatched},
      {"kernel.loadedmodule, matchName: {op: In, value: [zfs, loop]}", kUndecided},
      {"kernel.loadedmodule, matchName: {op: InRegexp, value: [zfs]}", kUndecided},
      {"kernel.enabledmodule, matchExpressions: {ib_uverbs: {op: Exists}}", kMatched},
      {"kernel.enabledmodule, matchExpressions: {ext4: {op: DoesNotExist}}", kUndecided},
      {"assay.cmdline, matchExpressions: {intel_iommu: {op: In, value: ['on']}}", kMatched},
      {"assay.cmdline, matchExpressions: {quiet: {op: Exists}}", kNotMatched},
      {"assay.cmdline, matchExpressions: {iommu: {op: Exists}}", kUndecided},
      {"assay.bootparameter, matchExpressions: {name: {op: In, value: [iommu]}}", kUndecided},
      {"network.virtual, matchExpressions: {name: {op: In, value: [lo]}}", kUndecided},
      {"network.device, matchExpressions: {name: {op: In, value: [eth0v0]}}", kUndecided},
      {"system.osrelease, matchExpressions: {VARIANT: {op: Exists}}", kUndecided},
      {"storage.block, matchExpressions: {name: {op: In, value: [sda]}}", kMatched},
      {"pci.device, matchExpressions: {driver: {op: In, value: [iavf]}}", kMatched},
      {"pci.device, matchExpressions: {driver: {op: In, value: [none]}}", kNotMatched}};
  const MachineRecord record = Unpacked();
  for (const auto& [term, outcome] : cases)
    EXPECT_EQ(OutcomeOn(record, fmt::format("{{feature: {}}}", term)), outcome) << term;

  const RuleFile copying = Must(ParseRuleFile("[{name: r, labels: {a: '@kernel.config.BPF'}}]", "r"));
  const Desired desired = EvaluateRules(copying.sets, FeaturesOf(record.inventory, {}, {})).desired;
  EXPECT_TRUE(desired.labels.empty() && desired.problems.empty() && !desired.incomplete_sources.empty());
}

TEST_F(InventoryRecord, ReplaysTheNodesOwnFilesAndConfiguration) {
  machine_.Write(fmt::format("{}/site", kFeaturesDirectory), "x.io/site=a\n");
  machine_.Write(Config().nfd.rules_directory + "/r", "[{name: r, labels: {x.io/host-rule: '1'}}]");
  paths_ = {files_.Write("assay.yaml", "labels: {exclude: [assay.node/numa.*]}"),
            files_.Write("worker.conf", "sources: {pci: {deviceClassWhitelist: [0200]}, kernel: {configOpts: [BPF]}}"),
            {files_.Write("own.yaml", "[{name: r, labels: {x.io/own-rule: '1'}}]")}};
  Record();
  const MachineRecord record = Unpacked();
  const Config config = Must(RestoreConfig(*record.config)).common;
  const StringMap labels = ValuesOf(PlanDesiredState(ReplayMachine(record, config, nullptr, {})).node.desired.labels);
  EXPECT_EQ(labels, ValuesOf(PlanDesiredState(Inputs().plan).node.desired.labels));
  for (const char* key :
       {"x.io/site", "x.io/host-rule", "x.io/own-rule", "feature.node.kubernetes.io/kernel-config.BPF",
        "feature.node.kubernetes.io/pci-0200_8086.present"}) {
    EXPECT_TRUE(labels.contains(key)) << key;
  }
}

TEST_F(InventoryRecord, ReplaysNoMoreRulesThanTheDaemonWouldHold) {
  const std::string swelling = fmt::format("[&r {{name: r, labels: {{a: {}}}}}, {}]", std::string(4 * kKiB, 'a'),
                                           Join(std::vector<std::string>(200, "*r"), ", "));
  for (int i = 0; i < 10; ++i) machine_.Write(fmt::format("{}/{}", Config().nfd.rules_directory, i), swelling);
  Record();
  const PlanInputs replayed = ReplayMachine(Unpacked(), Config(), nullptr, {});
  EXPECT_THAT(replayed.local->rule_faults.problems,
              testing::Contains(testing::Field(&Problem::message, HasSubstr("all rule files together"))));
  EXPECT_EQ(replayed.local->rules.size(), Inputs().plan.local->rules.size());
}

TEST_F(InventoryRecord, WhatOtherSettingsWouldProbeDifferentlyIsUnknown) {
  paths_.nfd_worker = files_.Write("worker.conf", "core: {featureSources: [all, -pci]}");
  Record();
  MachineRecord record = Unpacked();
  const Config in_use = Must(RestoreConfig(*record.config)).common;
  const std::string_view gpu = "{feature: pci.device, matchExpressions: {vendor: {op: In, value: [10de]}}}";
  EXPECT_EQ(OutcomeOn(record, gpu), RuleTrace::Outcome::kNotMatched);
  ASSERT_NE(ReplayDevices(record, in_use), nullptr);

  const Config other =
      Must(RestoreConfig({"devices: {declared: [{name: a, path: /dev/a}]}", "sources: {kernel: {configOpts: [BPF]}}"}))
          .common;
  ForgetWhatSettingsChange(in_use, other, record);
  EXPECT_THAT(record.unknown_probes, ElementsAre(ProbeId::kAttached));
  EXPECT_EQ(ReplayDevices(record, other), nullptr);
  EXPECT_EQ(OutcomeOn(record, gpu), RuleTrace::Outcome::kUndecided);
  EXPECT_TRUE(PlanDesiredState(ReplayMachine(record, other, nullptr, {})).node.desired.IsUndecided("nfd/kernel"));
}

TEST_F(InventoryRecord, WhatIsTooLargeIsLeftOutAndCostsNothingElse) {
  RecordWith([](Inventory& inventory) { inventory.pci.value->functions.resize(stored::kMaxListLength + 1); });
  const MachineRecord record = Unpacked();
  EXPECT_THAT(record.unknown_probes, ElementsAre(ProbeId::kPci));
  EXPECT_TRUE(record.inventory.topology.value);
}

TEST_F(InventoryRecord, ASectionThatWouldCrashOrSwellAReaderIsRefused) {
  Record();
  const auto found = [](std::string_view value) { return fmt::format(R"({{"outcome":"found","value":{}}})", value); };
  const std::string long_text(4 * kKiB, 'a');
  const std::vector<std::array<std::string, 3>> cases = {
      {"layout", R"({"cores":[{"cpus":"0","package":7}]})", "a part that is not there"},
      {"layout", R"({"cores":[{"cpus":"0"},{"cpus":"0-1"}]})", "overlap"},
      {"layout", R"({"cores":[{}]})", "empty"},
      {"layout", R"({"cores":[{"cpus":"65535"}]})", "cpus has the wrong type or is over a limit"},
      {"topology", found(R"({"numaNodes":[{"distances":[1,2]}]})"), "distances"},
      {"cpu", R"({"outcome":"failed"})", "disagree"},
      {"cpu", found(R"({"level":"high"})"), "level"},
      {"accelerators", found(R"([{"kind":"toaster"}])"), "kind"},
      {"attached", found(R"([{"declaration":"a","usbPort":"1-1","count":2000000000}])"), "over a limit"},
      {"attached", found(R"([{"declaration":"a","path":"/dev/a"}])"), "incomplete"},
      {"rules", fmt::format(R"([{{"text":"{}"}}])", std::string(kMiB, 'a')), "more than the limit"},
      {"rules", fmt::format(R"([{{"path":"{}"}}])", long_text), "over the limit"},
      {"features.d", fmt::format(R"({{"files":{{"{}":{{}}}}}})", long_text), "over the limit"},
      {"runtimes", found(fmt::format(R"({{"handlers":[{{"name":"{}"}}]}})", long_text)), "over a limit"},
      {"runtimes", found(fmt::format(R"({{"handlers":[{}]}})", Join(std::vector<std::string>(2000, "{}"), ","))),
       "1024 handlers"},
      {"accelerators", found(fmt::format(R"([{{"product":"{}"}}])", long_text)), "over a limit"},
      {"nfd/usb", "[", "not valid JSON"}};
  const auto error_with = [this](const std::string& name, const std::string& packed) {
    StringMap sections = stored_.sections;
    sections[name] = packed;
    return ErrorOf(RecordUnpacker().Unpack(sections, RecordDetail::kEverything));
  };
  for (const auto& [name, json, error] : cases)
    EXPECT_THAT(error_with(name, *stored::PackJson(json)), HasSubstr(error)) << json;
  EXPECT_THAT(error_with("pci", EncodeBase64(Must(Gzip(std::string(3 * kMiB, ' '))))),
              HasSubstr("more than the limit"));
  EXPECT_THAT(error_with("pci", stored_.sections.at("pci").substr(0, 40)), HasSubstr("not whole"));
  EXPECT_EQ(error_with("cpu", *stored::PackJson(found(R"({"arch":"amd64","ofLaterRelease":[1]})"))), "(no error)");
}

}  // namespace
}  // namespace assay::test
