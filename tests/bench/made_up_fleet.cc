#include "tests/bench/made_up_fleet.h"

#include "lib/base/hash.h"
#include "publisher/node_plan.h"
#include "tests/bench/made_up_cluster.h"
#include "tests/support/recorded_machine.h"

namespace assay::bench {
namespace {

// They compress worse than real names do.
std::string MadeUpWord(int seed, size_t size) { return StableHash(std::to_string(seed * 7919)).substr(16 - size); }

std::string MadeUpAddress(int first_bus, int index) {
  return fmt::format("0000:{:02x}:{:02x}.{}", first_bus + index / 256, index / 8 % 32, index % 8);
}

void AddMadeUpAdapters(const test::FakeMachine& machine, int virtual_functions) {
  constexpr int kAdapters = 4;
  for (int i = 0; i < kAdapters; ++i) {
    const int bus = 0x40 + 4 * i;
    const std::string address = MadeUpAddress(bus, 0);
    machine.AddInterface(fmt::format("ens{}f0", i),
                         machine.AddFunction({address, 0x0200, 0x8086, 0x1592, "ice", i / 2}));
    for (int n = 1; n <= virtual_functions / kAdapters; ++n) {
      const std::string function =
          machine.AddVirtualFunction({MadeUpAddress(bus, n), 0x0200, 0x8086, 0x1889, "iavf", i / 2}, address);
      machine.AddInterface(fmt::format("ens{}f0v{}", i, n), function);
    }
  }
}

// A kubelet lists up to 50.
Value MadeUpImages() {
  Value images = Value::List();
  for (int i = 0; i < 25; ++i) {
    const std::string name = fmt::format("registry.example.com/team/{}", MadeUpWord(i, 10));
    images.Append(Value::Map({{"names", Value::List({name + "@sha256:" + std::string(64, 'a'), name + ":v1.2.3"})},
                              {"sizeBytes", 100'000'000}}));
  }
  return images;
}

}  // namespace

std::unique_ptr<test::FakeMachine> MadeUpServer(int gpus, int virtual_functions) {
  auto machine = std::make_unique<test::FakeMachine>(2, 32);
  for (int i = 0; i < 200; ++i) {
    const auto id = static_cast<unsigned>(0x3400 + i * 37 % 100);
    machine->AddFunction(
        {MadeUpAddress(0x7e + i / 100, i % 100), 0x0880, 0x8086, id, i % 5 == 0 ? "icx_uncore" : "", i / 100});
  }
  AddMadeUpAdapters(*machine, virtual_functions);
  for (int i = 0; i < gpus; ++i) machine->AddNvidiaGpu(MadeUpAddress(0x10 + i, 0), i);
  for (int i = 0; i < 8; ++i) machine->Write(fmt::format("/sys/block/nvme{}n1/queue/rotational", i), "0\n");
  std::string loaded;
  std::string built_in;
  for (int i = 0; i < 150; ++i) loaded += fmt::format("m_{} 16384 0 - Live 0x0\n", MadeUpWord(i, 6));
  for (int i = 150; i < 450; ++i) built_in += fmt::format("kernel/m_{}.ko\n", MadeUpWord(i, 6));
  machine->Write("/proc/modules", loaded);
  machine->Write("/lib/modules/6.1.0-1-amd64/modules.builtin", built_in);
  machine->Write("/etc/os-release", "PRETTY_NAME=\"Debian GNU/Linux 12 (bookworm)\"\nID=debian\nVERSION_ID=\"12\"\n");
  return machine;
}

MadeUpFleet::MadeUpFleet(const test::ControlPlane& cluster)
    : client_(test::Must(kube::LoadKubeconfig({cluster.kubeconfig()}))) {
  cluster.InstallCrds();
  cluster.CreateNamespace("fleet");
  for (const int gpus : {0, 8}) {
    const auto machine = MadeUpServer(gpus);
    RecordInputs inputs = test::RecordInputsOf(machine->Host(), "node");
    inputs.plan.devices = DiscoverDevices(machine->Host(), inputs.plan);
    models_.push_back(
        {PlanDesiredState(inputs.plan), RecordMachine(machine->Host(), inputs, {}, WallClock::now()).inventory});
  }
}

void MadeUpFleet::GrowTo(int nodes) {
  while (size_ < nodes) AddNode(size_++);
}

void MadeUpFleet::AddNode(int index) {
  static const Value kImages = MadeUpImages();
  const Model& model = models_.at(static_cast<size_t>(index) % models_.size());
  const std::string name = MadeUpNodeName(index);
  kube::Node planned = PlanNode({{.name = name}}, model.state.node, {}, WallClock::now()).target;
  planned.annotations[std::string(kCoresAnnotation)] = FormatCoreReport(*MadeUpNode(0, 1 + index % 4).report);
  Value node = Value::Map();
  node.At("metadata") = Value::Map({{"name", name}, {"labels", planned.labels}, {"annotations", planned.annotations}});
  node.At("status").At("images") = kImages;
  const std::string uid = kube::UidOf(test::Must(client_.Create(kube::Nodes(), node)));

  NodeInventory inventory = model.inventory;
  if (index % 100 == 1) inventory.facts["kernel"] = "5.10.0-1-amd64";
  test::Must(
      client_.Create(NodeInventories(), ToValue({.name = name, .owner_references = {{"Node", uid}}}, inventory)));
  Value pod = test::Yaml(R"({metadata: {generateName: assay-, labels: {app.kubernetes.io/name: assay,
      app.kubernetes.io/component: daemon}}, spec: {containers: [{name: assayd, image: none}]}})");
  pod.At("spec").At("nodeName") = name;
  test::Must(client_.Create(kube::Pods().InNamespace("fleet"), pod));

  const std::vector<kube::Device>& devices = *model.state.devices;
  if (devices.empty()) return;
  for (const kube::ResourceSlice& slice : MakeSlices(name, uid, devices)) {
    test::Must(client_.Create(kube::ResourceSlices(), ToValue(slice)));
  }
  const kube::Collection claims = kube::ResourceClaims().InNamespace("fleet");
  Value claim =
      test::Yaml("spec: {devices: {requests: [{name: gpus, exactly: {deviceClassName: gpu.assay.node, count: 2}}]}}");
  claim.At("metadata").At("name") = name;
  test::Must(client_.Create(claims, claim));
  Value status;
  for (const size_t i : {0U, 1U}) {
    status.At("status")
        .At("allocation")
        .At("devices")
        .At("results")
        .Append(Value::Map({{"request", "gpus"}, {"driver", kDomain}, {"pool", name}, {"device", devices.at(i).name}}));
  }
  test::Must(client_.Call(
      {.verb = kube::Verb::kPatch, .collection = claims, .name = name, .subresource = "status", .body = status}));
}

}  // namespace assay::bench
