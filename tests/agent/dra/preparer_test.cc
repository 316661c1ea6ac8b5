#include <gmock/gmock.h>

#include <future>

#include "agent/dra/cdi_files.h"
#include "agent/dra/claim_preparer.h"
#include "agent/dra/device_health.h"
#include "agent/dra/held_devices.h"
#include "agent/health/vanished_devices.h"
#include "lib/base/json.h"
#include "tests/support/fake_machine.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using agent::PreparedDevice;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Key;

constexpr const char* kFirst = "gpu-0000-03-00-0";
constexpr const char* kSecond = "gpu-0000-04-00-0";

// `results` and `config` are the entries of those lists.
Value ClaimObject(const std::string& uid, std::string_view results, std::string_view config = "") {
  return Yaml(fmt::format(R"(
metadata: {{namespace: team, name: {0}, uid: {0}}}
spec: {{devices: {{requests: [{{name: gpu, exactly: {{deviceClassName: gpu}}}},
                              {{name: more, firstAvailable: [{{name: any, deviceClassName: other}}]}}]}}}}
status:
  allocation: {{devices: {{results: [{1}], config: [{2}]}}}}
  reservedFor: [{{resource: pods, name: user, uid: user-uid}}])",
                          uid, results, config));
}

std::string Allocated(std::string_view device, std::string_view request = "gpu", std::string_view more = "") {
  return fmt::format("{{request: {}, driver: assay.node, pool: here, device: {}, {}}}", request, device, more);
}

std::string Opaque(std::string_view source, std::string_view parameters, std::string_view requests = "") {
  return fmt::format("{{source: {}, requests: [{}], opaque: {{driver: assay.node, parameters: {{{}}}}}}}", source,
                     requests, parameters);
}

// Two Intel GPUs, with card0 and renderD128, and card1 and renderD129.
class Claims : public testing::Test {
 protected:
  Claims() {
    PlugGpu("0000:03:00.0", 0);
    PlugGpu("0000:04:00.0", 1);
    Boot("one");
  }

  void PlugGpu(const std::string& address, int number) const {
    machine.RemoveFunction(address);
    const std::string directory = machine.AddFunction({address, 0x0300, 0x8086, 0x56C0, "i915", number});
    for (const std::string& node : {fmt::format("card{}", number), fmt::format("renderD{}", 128 + number)}) {
      machine.MakeDirectory(fmt::format("{}/drm/{}", directory, node));
      machine.Write("dev/dri/" + node, "");
    }
  }
  void Boot(std::string_view id) {
    machine.Write("proc/sys/kernel/random/boot_id", id);
    Restart();
  }
  void Restart() {
    preparer.reset();
    store.emplace(machine.Host(), registry, [](const CoreEvent&) {});
    Must(store->Open());
    preparer.emplace(machine.Host(), *store);
    Rescan();
  }
  StringMap Rescan() {
    Inventory inventory;
    ProbeMachine(machine.Host(), config.ForProbes("here", {}), inventory, {ProbeId::kPci});
    inventory.runtimes.Update(Fail(Error::Kind::kNotFound, "no runtime"));
    PluginFamilies plugin_families = Must(ReadPluginFamilies(machine.Host()));
    OfferInputs inputs = OfferInputsOf(config);
    inputs.consumable_capacity = consumable_capacity;
    catalog = *BuildDeviceCatalog(machine.Host(), inputs, inventory, plugin_families);
    StringSet undescribed;
    for (const auto& [uid, claim] : Held()) {
      for (const DeviceGrant& grant : claim.devices) {
        if (agent::IsOfInvalidDeclaration(config, grant.device)) undescribed.insert(grant.device);
      }
    }
    return preparer->Sync(std::make_shared<std::vector<Device>>(catalog), {}, undescribed);
  }
  ClaimGrants Held() const {
    return store->Read([](const CpusetManager& manager) { return manager.allocator().ledger().claims; });
  }
  // Puts a claim into the ledger alone, as an earlier daemon leaves it.
  void Inherit(const std::string& uid, const std::string& device) {
    const ClaimGrant claim{"team", uid, {{.request = "gpu", .device = device, .variable_prefix = "ASSAY"}}};
    Must(store->Update([&](CpusetManager& manager) { return manager.PrepareClaim(uid, claim); }));
  }

  Result<std::vector<PreparedDevice>> Prepare(const Value& claim) {
    const std::string& uid = claim["metadata"]["uid"].text();
    ASSAY_ASSIGN(agent::ClaimAllocation allocation,
                 agent::ReadClaimAllocation(kube::ParseResourceClaim(claim), {"team", uid, uid}, "here"));
    return preparer->Prepare(uid, std::move(allocation));
  }
  Result<std::vector<PreparedDevice>> Prepare(const std::string& uid, std::string_view device) {
    return Prepare(ClaimObject(uid, Allocated(device)));
  }
  // The error of a claim that must leave nothing behind.
  std::string Refusal(const Value& claim) {
    const std::string error = ErrorOf(Prepare(claim));
    EXPECT_THAT(Files(), IsEmpty());
    EXPECT_THAT(Must(ReadLedger(machine.Host())).claims, IsEmpty());
    return error;
  }

  std::vector<std::string> Files() const { return agent::ClaimsWithCdiFiles(machine.Host()); }
  static std::string FileOf(std::string_view uid) { return fmt::format("var/run/cdi/assay.node-{}.json", uid); }
  Value Edits(std::string_view uid, size_t index = 0) const {
    return Yaml(machine.Read(FileOf(uid)))["devices"].items().at(index)["containerEdits"];
  }
  // Without the second names that DRM nodes have.
  std::vector<std::string> Nodes(std::string_view uid, size_t index = 0) const {
    std::vector<std::string> paths;
    const Value edits = Edits(uid, index);
    for (const Value& node : edits["deviceNodes"].items()) paths.push_back(node["path"].text());
    std::erase_if(paths, [](const std::string& path) { return path.starts_with("/dev/dri/by-path/"); });
    return paths;
  }

  FakeMachine machine;
  Config config;
  metrics::Registry registry;
  std::vector<Device> catalog;
  bool consumable_capacity = false;
  std::optional<agent::AllocationStore> store;
  std::optional<agent::ClaimPreparer> preparer;
};

TEST_F(Claims, GiveOnlyTheAllocatedDevicesAndARepetitionChangesNothing) {
  const Value claim = ClaimObject("a", Allocated(kSecond, "more/any") +
                                           ", {request: gpu, driver: example.com, pool: here, device: " + kFirst + "}");
  const auto prepared = Must(Prepare(claim));
  ASSERT_EQ(prepared.size(), 1);
  EXPECT_EQ(prepared[0].request, "more");
  EXPECT_THAT(prepared[0].cdi_ids, ElementsAre("assay.node/claim=a_more_gpu-0000-04-00-0"));
  EXPECT_THAT(Nodes("a"), ElementsAre("/dev/dri/renderD129"));
  EXPECT_THAT(Edits("a")["env"].ToStrings(),
              ElementsAre("ASSAY_MORE_DEVICES=gpu-0000-04-00-0", "ASSAY_MORE_NODES=/dev/dri/renderD129",
                          "ASSAY_MORE_PCI_ADDRESSES=0000:04:00.0"));
  const std::string before = machine.Read(FileOf("a")) + machine.Read("var/lib/assay/ledger.json");
  EXPECT_EQ(Must(Prepare(claim)).at(0).cdi_ids, prepared[0].cdi_ids);
  EXPECT_EQ(machine.Read(FileOf("a")) + machine.Read("var/lib/assay/ledger.json"), before);
}

TEST_F(Claims, AHeldDeviceIsRefusedAcrossRestartsAndALostLedgerUntilItIsUnprepared) {
  Must(Prepare("a", kFirst));
  for (const char* ledger : {"", "torn"}) {
    if (*ledger != '\0') machine.Write("var/lib/assay/ledger.json", ledger);
    Restart();
    EXPECT_THAT(ErrorOf(Prepare("b", kFirst)), HasSubstr("still held by the claim team/a"));
    EXPECT_THAT(Files(), ElementsAre("a"));
  }
  Must(Prepare(ClaimObject("watcher", Allocated(kFirst, "gpu", "adminAccess: true"))));
  Must(preparer->Unprepare("a"));
  Must(Prepare("b", kFirst));
  for (const char* unknown : {"a", "never-seen", "../../x"}) Must(preparer->Unprepare(unknown));
  EXPECT_THAT(Files(), ElementsAre("b", "watcher"));
}

TEST_F(Claims, AreReleasedForGoodWhileTheLedgerTakesNoWrite) {
  Must(Prepare("a", kFirst));
  Must(Prepare("kept", kSecond));
  machine.MakeDirectory("var/lib/assay/ledger.json.tmp/in-the-way");
  Must(preparer->Unprepare("a"));
  Restart();
  EXPECT_THAT(Files(), ElementsAre("kept"));
  EXPECT_THAT(ErrorOf(Prepare("b", kFirst)), HasSubstr("cannot be recorded"));

  machine.Remove("var/lib/assay/ledger.json.tmp");
  Must(Prepare("a", kFirst));
  EXPECT_THAT(agent::ClaimsMarkedReleased(machine.Host()), IsEmpty());
  Restart();
  EXPECT_THAT(Must(ReadLedger(machine.Host())).claims, ElementsAre(Key("a"), Key("kept")));
}

TEST_F(Claims, AReleaseFromBeforeARestartReachesTheLedgerWhenThereIsRoom) {
  Must(Prepare("a", kFirst));
  machine.MakeDirectory("var/lib/assay/ledger.json.tmp/in-the-way");
  Must(preparer->Unprepare("a"));
  Restart();
  machine.Remove("var/lib/assay/ledger.json.tmp");
  Must(store->Flush());
  EXPECT_THAT(Must(ReadLedger(machine.Host())).claims, IsEmpty());
  EXPECT_THAT(agent::ClaimsMarkedReleased(machine.Host()), IsEmpty());
}

TEST_F(Claims, AReleaseThatCanBeWrittenNowhereIsAnError) {
  Must(Prepare("a", kFirst));
  machine.MakeDirectory("var/lib/assay/ledger.json.tmp/in-the-way");
  machine.Remove("var/run/cdi");
  machine.Write("var/run/cdi", "in the way");
  EXPECT_THAT(ErrorOf(preparer->Unprepare("a")), HasSubstr("ledger.json"));
}

TEST_F(Claims, AfterARebootAreForgottenAndPreparedAfresh) {
  Must(Prepare("a", kFirst));
  PlugGpu("0000:03:00.0", 2);
  Boot("two");
  EXPECT_THAT(Files(), IsEmpty());
  Must(Prepare("a", kFirst));
  EXPECT_THAT(Nodes("a"), ElementsAre("/dev/dri/renderD130"));
}

TEST_F(Claims, ADeletedFileIsBackAfterARestartOrAPrepare) {
  Must(Prepare("a", kFirst));
  const std::string file = machine.Read(FileOf("a"));
  machine.Remove("var/run/cdi");
  Restart();
  EXPECT_EQ(machine.Read(FileOf("a")), file);
  machine.Remove(FileOf("a"));
  Must(Prepare("a", kFirst));
  EXPECT_EQ(machine.Read(FileOf("a")), file);
}

TEST_F(Claims, FollowTheirPciAddressAndNeverKeepANodeThatIsAnothers) {
  Must(Prepare("a", kFirst));
  PlugGpu("0000:03:00.0", 1);
  PlugGpu("0000:04:00.0", 0);
  EXPECT_THAT(Rescan(), IsEmpty());
  EXPECT_THAT(Nodes("a"), ElementsAre("/dev/dri/renderD129"));
  machine.RemoveFunction("0000:03:00.0");
  PlugGpu("0000:04:00.0", 1);
  EXPECT_THAT(Rescan(), ElementsAre(Key(kFirst)));
  EXPECT_THAT(Files(), IsEmpty());
  PlugGpu("0000:03:00.0", 0);
  EXPECT_THAT(Rescan(), IsEmpty());
  EXPECT_THAT(Nodes("a"), ElementsAre("/dev/dri/renderD128"));
}

TEST_F(Claims, AMissingNodeFailsTheWholeClaimUntilItReturns) {
  const Value claim = ClaimObject("a", Allocated(kFirst) + "," + Allocated(kSecond));
  machine.Remove("dev/dri/renderD129");
  EXPECT_THAT(Refusal(claim), HasSubstr("lacks its node /dev/dri/renderD129"));
  machine.Write("etc/shadow", "");
  machine.Link("dev/dri/renderD129", "/etc/shadow");
  EXPECT_THAT(Refusal(claim), HasSubstr("lacks its node"));
  machine.Remove("dev/dri/renderD129");
  machine.Write("dev/dri/renderD129", "");
  Must(Prepare(claim));
  EXPECT_THAT(Edits("a", 1)["env"].ToStrings(), Contains("ASSAY_GPU_NODES=/dev/dri/renderD128,/dev/dri/renderD129"));
}

TEST_F(Claims, AFileThatCannotBeWrittenLeavesNoGrant) {
  machine.Write("var/run/cdi", "in the way");
  EXPECT_THAT(Refusal(ClaimObject("a", Allocated(kFirst))), HasSubstr("cdi"));
}

TEST_F(Claims, ThatAreNotThisNodesToServeAreRefused) {
  EXPECT_THAT(Refusal(ClaimObject("a", Allocated("gpu-9"))), HasSubstr("no device gpu-9"));
  EXPECT_THAT(Refusal(ClaimObject("a", Allocated("../../dev/mem"))), HasSubstr("malformed"));
  EXPECT_THAT(Refusal(ClaimObject("../a", Allocated(kFirst))), HasSubstr("malformed"));
  EXPECT_THAT(Refusal(ClaimObject("a", "{request: gpu, driver: assay.node, pool: there, device: x}")),
              HasSubstr(R"(on the node "there")"));
  EXPECT_THAT(Refusal(ClaimObject("a", Allocated("cores-numa-0"))), HasSubstr("request a whole number"));
  EXPECT_THAT(Refusal(Yaml("metadata: {uid: a}")), HasSubstr("not allocated"));
  EXPECT_THAT(ErrorOf(agent::ReadClaimAllocation(kube::ParseResourceClaim(ClaimObject("new", "")), {"team", "a", "old"},
                                                 "here")),
              HasSubstr("replaced"));
}

TEST_F(Claims, ParametersOfClassAndClaimEachHaveTheirEffect) {
  const std::string config_list =
      Opaque("FromClass", "apiVersion: assay.node/v1, kind: ClassParameters, controlNodes: true", "more/any") + "," +
      Opaque("FromClaim", "apiVersion: assay.node/v1, kind: ClaimParameters, envPrefix: ALL") + "," +
      Opaque("FromClaim", "apiVersion: assay.node/v1, kind: ClaimParameters, envPrefix: ONE", "more") +
      ", {source: FromClaim, opaque: {driver: example.com, parameters: {anything: 1}}}";
  Must(Prepare(ClaimObject("a", Allocated(kFirst) + "," + Allocated(kSecond, "more/any"), config_list)));
  EXPECT_THAT(Nodes("a", 0), ElementsAre("/dev/dri/renderD128"));
  EXPECT_THAT(Nodes("a", 1), ElementsAre("/dev/dri/card1", "/dev/dri/renderD129"));
  EXPECT_THAT(Edits("a", 0)["env"].ToStrings(), Contains("ALL_GPU_DEVICES=gpu-0000-03-00-0"));
  EXPECT_THAT(Edits("a", 1)["env"].ToStrings(), Contains("ONE_MORE_DEVICES=gpu-0000-04-00-0"));
}

TEST_F(Claims, InvalidParametersAreNamed) {
  const std::string own = "apiVersion: assay.node/v1, kind: ClaimParameters, ";
  const std::string admins = "apiVersion: assay.node/v1, kind: ClassParameters, controlNodes: ";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {Opaque("FromClaim", admins + "true"), "the only kind that a claim can set"},
      {Opaque("FromClaim", own + "controlNodes: true"), "controlNodes"},
      {Opaque("FromClaim", own + "hostPath: /dev/mem"), "hostPath"},
      {Opaque("FromClaim", own + "envPrefix: 'LD_PRELOAD=/x '"), "envPrefix"},
      {Opaque("FromClaim", own + "envPrefix: [A]"), "envPrefix"},
      {Opaque("FromClaim", "apiVersion: assay.node/v2, kind: ClaimParameters"), "must be assay.node/v1"},
      {Opaque("FromClass", admins + "maybe"), "controlNodes"},
      {Opaque("FromClass", admins + "true"), "which of the classes gpu, other"}};
  for (const auto& [entry, message] : cases) {
    EXPECT_THAT(Refusal(ClaimObject("a", Allocated(kFirst) + "," + Allocated(kSecond, "more/any"), entry)),
                AllOf(HasSubstr("config[0]"), HasSubstr(message)));
  }
}

TEST_F(Claims, HardwareThatIsHeldIsNotGivenAgainUnderANewName) {
  Must(Prepare("a", kFirst));
  config.declared = {{.name = "shared", .match = PathMatch{"/dev/dri/renderD128"}, .count = 2}};
  Rescan();
  EXPECT_THAT(ErrorOf(Prepare("b", "shared-0")), HasSubstr("still held, as gpu-0000-03-00-0, by the claim team/a"));
  Must(preparer->Unprepare("a"));
  Must(Prepare("b", "shared-0"));
  Must(Prepare("c", "shared-1"));
}

TEST_F(Claims, AFamilyThatIsLeftToAPluginServesOnlyThoseThatHoldIt) {
  Must(Prepare("a", kFirst));
  machine.Write("var/lib/kubelet/device-plugins/gpu.intel.com-i915.sock", "");
  EXPECT_THAT(Rescan(), IsEmpty());
  Must(Prepare("a", kFirst));
  EXPECT_THAT(ErrorOf(Prepare("b", kSecond)), HasSubstr("another plugin offers them"));
}

TEST_F(Claims, AnIntelGpuIsAlsoUnderItsNameByPath) {
  Must(Prepare("a", kSecond));
  EXPECT_EQ(Edits("a")["deviceNodes"], Yaml(R"(
- {path: /dev/dri/renderD129, permissions: rw}
- {path: "/dev/dri/by-path/pci-0000:04:00.0-render", hostPath: /dev/dri/renderD129, permissions: rw})"));
}

TEST_F(Claims, NvidiaGpusHaveTheirDriversFilesOnceAndFollowThem) {
  machine.AddNvidiaGpu("0000:3b:00.0", 0);
  machine.AddNvidiaGpu("0000:3c:00.0", 1);
  Rescan();
  const auto prepared =
      Must(Prepare(ClaimObject("a", Allocated("gpu-0000-3b-00-0") + "," + Allocated("gpu-0000-3c-00-0"))));
  for (const PreparedDevice& device : prepared) {
    EXPECT_THAT(device.cdi_ids, ElementsAre("assay.node/claim=a_gpu_" + device.device));
  }
  EXPECT_EQ(Yaml(machine.Read(FileOf("a")))["devices"].items().size(), 2);
  EXPECT_FALSE(Edits("a", 1).Has("mounts"));
  EXPECT_THAT(Nodes("a"), ElementsAre("/dev/nvidia0", "/dev/nvidiactl", "/dev/nvidia-uvm"));
  EXPECT_THAT(Edits("a")["env"].ToStrings(), Contains("NVIDIA_VISIBLE_DEVICES=GPU-5c89852c-d268-c3f3-1b07-005d5ae1dc30,"
                                                      "GPU-5c89852c-d268-c3f3-1b07-005d5ae1dc31"));
  EXPECT_THAT(ToJson(Edits("a")["mounts"]), HasSubstr("/usr/lib64/libcuda.so.550.107.02"));

  machine.Remove("usr");
  EXPECT_THAT(Rescan(), testing::Each(testing::Pair(testing::_, HasSubstr("libcuda.so.1 is not found"))));
  EXPECT_THAT(Files(), IsEmpty()) << "no container may start without them";
  Must(Prepare("b", kFirst));
  machine.AddLibrary("/usr/local/lib", "libcuda");
  EXPECT_THAT(Rescan(), IsEmpty());
  EXPECT_THAT(ToJson(Edits("a")["mounts"]), HasSubstr("/usr/local/lib/libcuda.so.550.107.02"));
}

TEST_F(Claims, TheOneIdOfAnInheritedGpuHidesTheOthersAndBringsTheLibraries) {
  machine.AddNvidiaGpu("0000:3b:00.0", 0);
  machine.Write("var/run/cdi/management.yaml", R"(
cdiVersion: 0.5.0
kind: management.nvidia.com/gpu
devices: [{name: all, containerEdits: {deviceNodes: [{path: /dev/nvidia0}]}}]
containerEdits:
  env: [NVIDIA_VISIBLE_DEVICES=void]
  mounts: [{hostPath: /usr/lib64/libcuda.so.550.107.02, containerPath: /usr/lib64/libcuda.so.550.107.02}])");
  Inherit("a", "gpu-0000-3b-00-0");
  Restart();
  EXPECT_EQ(Yaml(machine.Read(FileOf("a")))["devices"].items().at(0)["name"].text(), "a_gpu_gpu-0000-3b-00-0");
  EXPECT_THAT(Edits("a")["env"].ToStrings(), Contains("NVIDIA_VISIBLE_DEVICES=void"));
  EXPECT_THAT(ToJson(Edits("a")["mounts"]), HasSubstr("libcuda.so.550.107.02"));
}

TEST_F(Claims, AnInheritedGpuWithoutUvmOrLibrariesGoesOnAsItWas) {
  machine.AddNvidiaGpu("0000:3b:00.0", 0);
  machine.AddNvidiaGpu("0000:3c:00.0", 1);
  for (const char* path : {"usr", "dev/nvidia-uvm"}) machine.Remove(path);
  Inherit("a", "gpu-0000-3b-00-0");
  Restart();
  EXPECT_THAT(Rescan(), IsEmpty());
  Must(Prepare("a", "gpu-0000-3b-00-0"));
  EXPECT_THAT(Nodes("a"), ElementsAre("/dev/nvidia0", "/dev/nvidiactl"));
  EXPECT_THAT(Edits("a")["env"].ToStrings(),
              Contains("NVIDIA_VISIBLE_DEVICES=GPU-5c89852c-d268-c3f3-1b07-005d5ae1dc30"));
  EXPECT_THAT(ErrorOf(Prepare("new", "gpu-0000-3c-00-0")), HasSubstr("/dev/nvidia-uvm"));
}

TEST_F(Claims, KeepADeviceWhoseDeclarationHasBecomeInvalid) {
  const auto declare = [this](std::string_view entry) {
    const Value document = Yaml(fmt::format("devices: {{declared: [{}]}}", entry));
    Must(ReadConfig(Field(document, "assay.yaml"), config));
    Restart();
  };
  declare("{name: card, path: /dev/dri/renderD128}");
  Must(Prepare("a", "card-0"));
  const std::string file = machine.Read(FileOf("a"));
  for (const char* entry : {"{name: card, path: /dev/dri/renderD128, count: 0}", "{nmae: card, path: /dev/kvm}"}) {
    declare(entry);
    EXPECT_THAT(Rescan(), IsEmpty());
    Must(Prepare("a", "card-0"));
    EXPECT_EQ(machine.Read(FileOf("a")), file);
    EXPECT_THAT(agent::FindHeldUnderOtherNames(catalog, Held()), ElementsAre(Key(kFirst)));
    EXPECT_FALSE(agent::IsOfInvalidDeclaration(config, kSecond));
  }
  declare("");
  EXPECT_THAT(Rescan(), ElementsAre(Key("card-0")));
}

TEST_F(Claims, ParametersThatNameTheirClassReachOnlyItsRequests) {
  const std::string entry = Opaque(
      "FromClass", "apiVersion: assay.node/v1, kind: ClassParameters, controlNodes: true, deviceClassName: other");
  Must(Prepare(ClaimObject("a", Allocated(kFirst) + "," + Allocated(kSecond, "more/any"), entry)));
  EXPECT_THAT(Nodes("a", 0), ElementsAre("/dev/dri/renderD128"));
  EXPECT_THAT(Nodes("a", 1), ElementsAre("/dev/dri/card1", "/dev/dri/renderD129"));
}

TEST_F(Claims, KeepTheirDeviceWhileItsSharesAreRaisedAndLowered) {
  const std::string second_share = fmt::format("{}-share-1", kFirst);
  Must(Prepare("before", kFirst));
  config.share = {{"gpu", 3}};
  EXPECT_THAT(Rescan(), IsEmpty());
  Must(Prepare("b", second_share));
  EXPECT_THAT(ErrorOf(Prepare("c", second_share)), HasSubstr("still held"));

  config.share.clear();
  EXPECT_THAT(Rescan(), IsEmpty());
  Must(Prepare("b", second_share));
  EXPECT_THAT(Nodes("b"), ElementsAre("/dev/dri/renderD128"));
  EXPECT_THAT(ErrorOf(Prepare("late", fmt::format("{}-share-2", kFirst))), HasSubstr("no longer offered"));
  Must(preparer->Unprepare("before"));
  EXPECT_THAT(ErrorOf(Prepare("whole", kFirst)), HasSubstr("still held, as " + second_share));
  EXPECT_THAT(agent::FindHeldUnderOtherNames(catalog, Held()), ElementsAre(testing::Pair(kFirst, HasSubstr("team/b"))));
  config.share = {{"gpu", 2}};
  Rescan();
  EXPECT_THAT(agent::FindHeldUnderOtherNames(catalog, Held()), IsEmpty());
}

TEST_F(Claims, WithPartsOfADevicesCapacityHoldItTogetherAcrossRestarts) {
  config.share = {{"gpu.intel", 2}};
  consumable_capacity = true;
  Rescan();
  for (const char* uid : {"a", "b"}) Must(Prepare(ClaimObject(uid, Allocated(kFirst, "gpu", "shareID: s"))));
  for (const char* ledger : {"", "torn"}) {
    if (*ledger != '\0') machine.Write("var/lib/assay/ledger.json", ledger);
    Restart();
    EXPECT_THAT(Files(), ElementsAre("a", "b"));
    EXPECT_THAT(ErrorOf(Prepare("whole", kFirst)), HasSubstr("still held"));
  }
}

TEST_F(Claims, ANeuronChipIsNamedToItsHook) {
  machine.AddFunction({"0000:19:00.0", 0x0880, 0x1D0F, 0x7164, "neuron-driver"});
  machine.MakeDirectory("sys/class/neuron_device/neuron2");
  machine.Write("dev/neuron2", "");
  Rescan();
  Must(Prepare("a", "npu-0000-19-00-0"));
  EXPECT_THAT(Edits("a")["env"].ToStrings(), Contains("AWS_NEURON_VISIBLE_DEVICES=2"));
}

TEST_F(Claims, AGaudiComesWithItsVariables) {
  const std::string directory = machine.AddFunction({"0000:19:00.0", 0x1200, 0x1DA3, 0x1020, "habanalabs"});
  for (const std::string node : {"accel3", "accel_controlD3"}) {
    machine.MakeDirectory(fmt::format("{}/accel/{}", directory, node));
    machine.Write("dev/accel/" + node, "");
  }
  machine.Write("sys/class/accel/accel3/device/module_id", "5\n");
  Rescan();
  Must(Prepare("a", "npu-0000-19-00-0"));
  EXPECT_THAT(Nodes("a"), ElementsAre("/dev/accel/accel3", "/dev/accel/accel_controlD3"));
  EXPECT_THAT(Edits("a")["env"].ToStrings(), IsSupersetOf({"HABANA_VISIBLE_DEVICES=3", "HABANA_VISIBLE_MODULES=5",
                                                           "HL_VISIBLE_DEVICES=/dev/accel/accel3"}));
}

TEST_F(Claims, ASerialStickKeepsItsPathInTheContainerWhateverItsNumber) {
  config.declared = {{.name = "zigbee", .match = PathMatch{"/dev/serial/by-id/usb-Stick", "/dev/zigbee"}}};
  machine.Write("dev/ttyUSB3", "");
  machine.Link("dev/serial/by-id/usb-Stick", "../../ttyUSB3");
  Rescan();
  Must(Prepare("a", "zigbee-0"));
  EXPECT_EQ(Edits("a")["deviceNodes"], Yaml("[{path: /dev/zigbee, hostPath: /dev/ttyUSB3, permissions: rw}]"));

  // Its number goes to another stick, which is then free; its own stays held however it is declared.
  machine.Write("dev/ttyUSB4", "");
  machine.Remove("dev/serial/by-id/usb-Stick");
  machine.Link("dev/serial/by-id/usb-Stick", "../../ttyUSB4");
  Must(Prepare("a", "zigbee-0"));
  EXPECT_EQ(Edits("a")["deviceNodes"].items().at(0)["hostPath"].text(), "/dev/ttyUSB4") << "even before a rescan";
  Rescan();
  config.declared = {{.name = "three", .match = PathMatch{"/dev/ttyUSB3"}},
                     {.name = "four", .match = PathMatch{"/dev/ttyUSB4"}}};
  Rescan();
  Must(Prepare("b", "three-0"));
  EXPECT_THAT(ErrorOf(Prepare("c", "four-0")), HasSubstr("still held, as zigbee-0"));
}

TEST_F(Claims, OneThatIsPreparedAgainJustAsItIsFoundForgottenStaysHeld) {
  Must(Prepare("a", kFirst));
  std::future<bool> again;
  const auto find = [&] {
    again = std::async(std::launch::async, [&] { return Prepare("a", kFirst).has_value(); });
    // Its chance to slip in.
    again.wait_for(Milliseconds(100));
    return std::vector<std::string>{"a"};
  };
  EXPECT_THAT(preparer->UnprepareFound(find), ElementsAre("a"));
  ASSERT_TRUE(again.get());
  EXPECT_THAT(Files(), ElementsAre("a"));
  EXPECT_FALSE(Prepare("b", kFirst));
}

TEST_F(Claims, TheLedgerCountsAsUnwritableAfterTwoMinutesOfFailedWritesAndUntilOneWorks) {
  machine.MakeDirectory("var/lib/assay/ledger.json.tmp/in-the-way");
  const SteadyClock::time_point before = SteadyClock::now();
  ASSERT_FALSE(Prepare("a", kFirst));
  const SteadyClock::time_point later = SteadyClock::now() + std::chrono::minutes(2);
  ASSERT_FALSE(store->Flush());
  EXPECT_TRUE(store->CheckWritable(before + std::chrono::seconds(119)));
  EXPECT_THAT(ErrorOf(store->CheckWritable(later)), HasSubstr("the ledger cannot be written"));
  EXPECT_TRUE(store->CheckDirectory()) << "a restart would not help";

  machine.Remove("var/lib/assay/ledger.json.tmp");
  Must(store->Flush());
  EXPECT_TRUE(store->CheckWritable(later));
}

TEST_F(Claims, HealthCountsAVanishedDeviceAndTellsEachHolderOnce) {
  agent::DeviceHealth health;
  agent::VanishedDevices vanished;
  const agent::DeviceHolders holders = {{kFirst, {{"Pod", "team", "user", "user-uid"}}}};
  Must(Prepare("a", kFirst));
  std::vector<std::string> reasons;
  const auto review = [&] {
    DeviceFaults faults;
    for (const auto& [name, message] : Rescan()) faults[name] = {FaultReason::kMissing, message};
    const auto report = health.Review(catalog, holders, faults, vanished.Observe(catalog));
    for (const kube::Event& event : report.events) reasons.push_back(event.reason);
    return report.by_kind.at("gpu");
  };
  EXPECT_EQ(review(), (agent::DeviceCounts{2, 1, 0}));
  machine.RemoveFunction("0000:04:00.0");
  EXPECT_EQ(review(), (agent::DeviceCounts{2, 1, 1}));
  machine.Bind("0000:03:00.0", "pci-stub");
  EXPECT_EQ(review(), (agent::DeviceCounts{2, 1, 2}));
  review();
  machine.Bind("0000:03:00.0", "i915");
  PlugGpu("0000:04:00.0", 1);
  EXPECT_EQ(review(), (agent::DeviceCounts{2, 1, 0}));
  EXPECT_THAT(reasons, ElementsAre("DeviceUnhealthy", "DeviceRecovered"));
}

}  // namespace
}  // namespace assay::test
