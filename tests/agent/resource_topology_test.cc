#include <gmock/gmock.h>

#include "agent/resource_topology/pod_fingerprint.h"
#include "agent/resource_topology/topology_plan.h"
#include "tests/support/run.h"
#include "tests/support/tree.h"

namespace assay::test {
namespace {

// Two sockets whose NUMA nodes are 0 and 8, as on POWER.
agent::ResourceTopologyInputs SparseMachineInputs() {
  return {.node_name = "node",
          .numa_nodes = {{0, {0, 1, 2, 3}, 1000, {10, 40}}, {8, {4, 5, 6, 7}, 2000, {40, 10}}},
          .huge_pages = {{8, 2 * kMiB, 8 * kMiB, 0}}};
}

// "NAME capacity/allocatable/available" for each.
std::vector<std::string> ResourcesInZone(const agent::ResourceTopologyInputs& inputs, size_t zone) {
  const kube::ResourceTopology topology = agent::PlanResourceTopology(inputs);
  std::vector<std::string> lines;
  for (const kube::ZoneResource& it : topology.zones.at(zone).resources) {
    lines.push_back(fmt::format("{} {}/{}/{}", it.name, it.capacity, it.allocatable, it.available));
  }
  return lines;
}

rpc::PodResources PodHolding(rpc::ManagedResources resources) { return {"default", "pod", {{std::move(resources)}}}; }

// The values are those of podfingerprint v0.2.3.
TEST(PodFingerprint, EqualsTheReferenceInAnyOrder) {
  const rpc::PodResources a{"default", "a"};
  const rpc::PodResources dns{"kube-system", "coredns-1"};
  EXPECT_EQ(agent::PodFingerprint({}), "pfp0v001ef46db3751d8e999");
  EXPECT_EQ(agent::PodFingerprint({a}), "pfp0v00173ac1f6debaedf3d");
  EXPECT_EQ(agent::PodFingerprint({a, dns}), "pfp0v001866bdeb60165e206");
  EXPECT_EQ(agent::PodFingerprint({dns, a}), "pfp0v001866bdeb60165e206");
}

TEST(ResourceTopologyPlan, NamesSparseNodesByTheirIdsAndCountsWhatPodsHold) {
  agent::ResourceTopologyInputs inputs = SparseMachineInputs();
  inputs.allocatable = {.devices = {{"a.io/gpu", {"g0", "g1"}, {8}},
                                    {"a.io/nic", {"n"}, {0}},
                                    {"a.io/nic", {"n"}, {8}},
                                    {"a.io/nowhere", {"x"}, {}}},
                        .cpus = {1, 2, 3, 4, 5, 6, 7},
                        .memory = {{"memory", 900, {0}}, {"memory", 1800, {8}}, {"hugepages-2Mi", 6 * kMiB, {8}}}};
  inputs.pods = {PodHolding({.devices = {{"a.io/gpu", {"g1"}, {8}}, {"a.io/nic", {"n"}, {0}}},
                             .cpus = {4, 5},
                             .memory = {{"memory", 1000, {0, 8}}, {"hugepages-2Mi", 2 * kMiB, {8}}}}),
                 PodHolding({.memory = {{"memory", 300, {0}}}})};
  const kube::ResourceTopology topology = agent::PlanResourceTopology(inputs);
  EXPECT_EQ(topology.zones.at(1).name, "node-8");
  EXPECT_EQ(topology.zones.at(1).costs, (std::vector<kube::ZoneCost>{{"node-0", 40}, {"node-8", 10}}));
  EXPECT_THAT(ResourcesInZone(inputs, 0), testing::ElementsAre("a.io/nic 1/1/0", "cpu 4/3/3", "memory 1000/900/0"));
  EXPECT_THAT(ResourcesInZone(inputs, 1),
              testing::ElementsAre("a.io/gpu 2/2/1", "a.io/nic 1/1/0", "cpu 4/4/2",
                                   "hugepages-2Mi 8388608/6291456/4194304", "memory 2000/1800/1400"));
  std::swap(inputs.pods[0], inputs.pods[1]);
  EXPECT_EQ(agent::PlanResourceTopology(inputs), topology);
  EXPECT_EQ(kube::ParseNodeResourceTopology(ToValue(kube::NodeResourceTopology{{}, topology})).topology, topology);

  inputs.settings = {{{"*", {"memory"}}, {"node", {"a.io/nic"}}, {"other", {"cpu"}}}, false};
  EXPECT_THAT(ResourcesInZone(inputs, 0), testing::ElementsAre("cpu 4/3/3"));
  EXPECT_THAT(agent::PlanResourceTopology(inputs).attributes, testing::IsEmpty());
}

TEST(ResourceTopologyPlan, SaysNothingOfCpusThatTheKubeletDoesNotHandOut) {
  EXPECT_THAT(ResourcesInZone(SparseMachineInputs(), 0), testing::IsEmpty());
}

TEST(TopologyManager, IsReadFromTheRunningKubeletsFilesAndFlagsAndNeverGuessed) {
  const Tree root;
  const auto read = [&root] { return Must(ReadTopologyManagerConfig(root.Host(), "")); };
  EXPECT_EQ(read(), std::nullopt);
  root.Write("/var/lib/kubelet/config.yaml", "topologyManagerPolicy: best-effort\r\n");
  EXPECT_EQ(read(), (TopologyManagerConfig{"best-effort", "container"}));

  root.Write("/proc/7/comm", "kubelet\n");
  root.Write("/proc/7/status", "Uid:\t0\t0\t0\t0\nNSpid:\t7\n");
  const auto run_with = [&root](const std::vector<std::string>& words) {
    root.Write("/proc/7/cmdline", Join(words, std::string(1, '\0')));
  };
  root.Write("/etc/k.json", R"({"topologyManagerPolicy": "restricted"})");
  root.Write("/etc/k.d/10.conf", "topologyManagerScope: pod");
  run_with({"kubelet", "--config=/etc/k.json", "--config-dir=/etc/k.d"});
  EXPECT_EQ(read(), (TopologyManagerConfig{"restricted", "pod"}));
  run_with({"kubelet", "--config=/etc/k.json", "--topology-manager-policy", "single-numa-node"});
  EXPECT_EQ(read(), (TopologyManagerConfig{"single-numa-node", "container"}));
  run_with({"kubelet"});
  EXPECT_EQ(read(), TopologyManagerConfig());
}

}  // namespace
}  // namespace assay::test
