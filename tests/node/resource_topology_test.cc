#include <gmock/gmock.h>

#include "lib/base/json.h"
#include "lib/kube/api/node_resource_topology.h"
#include "tests/lab/guest_daemon.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

class StaticPolicies : public testing::Test {
 protected:
  static constexpr const char* kHugePagesOfNode1 =
      "/sys/devices/system/node/node1/hugepages/hugepages-2048kB/nr_hugepages";

  void TearDown() override {
    if (HasFailure()) std::cerr << node_.Diagnosis() << ToJson(Object()) << '\n';
    node_.cluster().Kubectl({"delete", "pods,noderesourcetopologies", "--all", "--wait=false"});
    node_.TryRun(fmt::format("echo 0 >{}", kHugePagesOfNode1));
    node_.ConfigureKubelet("");
  }

  Value Object() const {
    return node_.cluster()
        .Find("/apis/topology.node.k8s.io/v1alpha2/noderesourcetopologies/localhost")
        .value_or(Value());
  }
  // The first that has this fingerprint and this many free CPUs on NUMA node 1.
  kube::ResourceTopology Await(const std::string& fingerprint, int64_t free_cpus) const {
    kube::ResourceTopology topology;
    const auto has_come = [&] {
      topology = kube::ParseNodeResourceTopology(Object()).topology;
      return !topology.zones.empty() && topology.attributes["nodeTopologyPodsFingerprint"] == fingerprint &&
             OnNode1(topology, "cpu").available == free_cpus;
    };
    if (!Eventually(has_come, kNodeTimeout)) throw std::runtime_error("the topology does not get to " + fingerprint);
    return topology;
  }
  static kube::ZoneResource OnNode1(const kube::ResourceTopology& topology, std::string_view name) {
    for (const kube::ZoneResource& resource : topology.zones.at(1).resources) {
      if (resource.name == name) return resource;
    }
    return {};
  }
  void StartPod(const std::string& space, const std::string& name, const std::string& resources) {
    node_.cluster().CreateNamespace(space);
    node_.cluster().Create(
        fmt::format("/api/v1/namespaces/{}/pods", space),
        Yaml(fmt::format("{{metadata: {{name: {}}}, spec: {{nodeName: localhost, terminationGracePeriodSeconds: 0, "
                         "containers: [{{name: app, image: '{}', resources: {{{}}}}}]}}}}",
                         name, NodeMachine::kBusyboxImage, resources)));
    node_.AwaitPodReady(name, space);
  }

  NodeMachine& node_ = NodeMachine::Shared();
};

// The fingerprints are the test values of the podfingerprint library.
TEST_F(StaticPolicies, NodeResourceTopologyFollowsAPodsStartAndEnd) {
  node_.InstallChartWithoutDaemon("config: {nfd: {resourceTopology: true}}");
  node_.Run(fmt::format("echo 8 >{}", kHugePagesOfNode1));
  node_.ConfigureKubelet(R"(cpuManagerPolicy: static
reservedSystemCPUs: 0-1
memoryManagerPolicy: Static
evictionHard: {memory.available: 100Mi}
reservedMemory: [{numaNode: 0, limits: {memory: 100Mi}}]
topologyManagerPolicy: single-numa-node
topologyManagerScope: pod
)");
  GuestDaemon daemon(node_);
  daemon.Start("nfd: {resourceTopology: true}");
  const kube::ResourceTopology idle = Await("pfp0v001ef46db3751d8e999", 4);
  EXPECT_EQ(idle.zones.at(0).resources.at(0), (kube::ZoneResource{"cpu", 4, 2, 2}));
  EXPECT_EQ(idle.zones.at(1).costs, (std::vector<kube::ZoneCost>{{"node-0", 20}, {"node-1", 10}}));
  EXPECT_EQ(idle.attributes.at("topologyManagerScope"), "pod");
  EXPECT_THAT(idle.topology_policies, testing::ElementsAre("SingleNUMANodePodLevel"));
  const std::string total = node_.Run("awk '/MemTotal/ { print $4 }' /sys/devices/system/node/node1/meminfo");
  EXPECT_EQ(OnNode1(idle, "memory").capacity, 1024 * ParseInteger<int64_t>(Trim(total)).value());
  EXPECT_EQ(Object()["metadata"]["ownerReferences"].items().at(0)["uid"], node_.Node()["metadata"]["uid"]);

  // Only NUMA node 1 has three CPUs to give.
  StartPod("default", "a", "limits: {cpu: 3, memory: 64Mi, hugepages-2Mi: 4Mi}");
  const kube::ResourceTopology busy = Await("pfp0v00173ac1f6debaedf3d", 1);
  EXPECT_EQ(OnNode1(busy, "memory").available, OnNode1(idle, "memory").available - int64_t{64 * kMiB});
  EXPECT_EQ(OnNode1(busy, "hugepages-2Mi"), (kube::ZoneResource{"hugepages-2Mi", 16 * kMiB, 16 * kMiB, 12 * kMiB}));
  EXPECT_EQ(busy.zones.at(0), idle.zones.at(0));
  StartPod("kube-system", "coredns-1", "");
  EXPECT_EQ(Await("pfp0v001866bdeb60165e206", 1).zones, busy.zones);

  node_.cluster().Delete("/api/v1/namespaces/kube-system/pods/coredns-1");
  node_.cluster().Delete("/api/v1/namespaces/default/pods/a");
  EXPECT_EQ(Await("pfp0v001ef46db3751d8e999", 4), idle);
}

}  // namespace
}  // namespace assay::test
