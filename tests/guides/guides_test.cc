// Follows each guide as its reader would, and checks what the guide promises beyond the output that it shows.
#include <gmock/gmock.h>

#include "lib/base/json.h"
#include "probes/accelerators/nvml.h"
#include "tests/guides/guide_cluster.h"
#include "tests/guides/stand_in_nfd.h"
#include "tests/lab/guide.h"
#include "tests/support/paths.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using demo::ArmServer;
using demo::GpuServer;
using demo::kNewDriver;
using demo::kOldDriver;
using demo::Machine;
using demo::NetworkServer;
using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::HasSubstr;
using testing::Key;
using testing::Not;
using testing::Pair;
using testing::StartsWith;

// `./dev` at the reader's desk. Its commands have tests of their own, so this checks that they exist. For a release it
// pushes the chart, and packs links to the built tool, under the names that tests/images/release_test.cc checks.
constexpr std::string_view kDevStandIn = R"sh(#!/bin/sh -e
"$CHECKOUT/dev" help | grep -q "^  $1 "
[ "$1 $2" = "release --push" ] || exit 0
version=$(assay --version | cut -d' ' -f2)
tool=assay-$version-linux-$(dpkg --print-architecture)
mkdir -p build/release "packed/$tool"
for name in assay kubectl-assay; do ln -sf "$BUILT/bin/assay" "packed/$tool/$name"; done
tar -czf "build/release/$tool.tar.gz" -C packed "$tool"
helm package "$CHECKOUT/daemonset/chart" --destination packed
helm push "packed/assay-$version.tgz" "oci://$3/charts"
)sh";

// With what NVIDIA's library would say of its GPUs.
Machine GpuServerWithNvml() {
  Machine machine = GpuServer(1, kNewDriver);
  std::string answers;
  for (int index = 0; index < 8; ++index) {
    answers += ToJsonLine(NvmlGpu{.pci_address = fmt::format("0000:{:02x}:00.0", 0x80 * (index / 4) + 0x10 + index % 4),
                                  .name = "NVIDIA A100-SXM4-40GB",
                                  .driver_version = std::string(kNewDriver),
                                  .minor = index,
                                  .memory_bytes = uint64_t{40} << 30U,
                                  .compute_capability = {{8, 0}}});
  }
  machine.files->Write(kNvmlAnswersPath, answers);
  return machine;
}

class Guides : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_CLUSTER();
    REQUIRE_REGISTRY();
    cluster_.emplace();
    desk_.emplace(cluster_->ForDesk());
    static const Tree kDiscoveryCache;
    desk_->Export("KUBECACHEDIR", kDiscoveryCache.root());
  }

  void TearDown() override {
    if (!cluster_) return;
    if (HasFailure()) std::cerr << cluster_->Diagnose();
    cluster_->Clear();
  }

  ControlPlane& control() const { return cluster_->control(); }

  void AddNodes(const std::vector<Machine>& machines) {
    for (const Machine& machine : machines) cluster_->AddNode(machine);
  }
  // What Getting started leaves.
  void InstallOn(const std::vector<Machine>& machines) {
    AddNodes(machines);
    desk_->Run("helm install assay \"$CHART\" --namespace assay --create-namespace --wait");
  }
  void RemoveNamespace() { desk_->Run("kubectl delete namespace assay --ignore-not-found"); }

  // For the objects of a program that does not run here. It accepts any fields.
  void DefineKind(const std::string& group, const std::string& version, const std::string& kind,
                  const std::string& plural, const std::string& scope) const {
    constexpr std::string_view kDefinition = R"(
metadata: {{name: {3}.{0}}}
spec:
  group: {0}
  scope: {4}
  names: {{kind: {2}, plural: {3}}}
  versions:
  - {{name: {1}, served: true, storage: true, schema: {{openAPIV3Schema: {{type: object, x-kubernetes-preserve-unknown-fields: true}}}}}}
)";
    control().Create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
                     Yaml(fmt::format(kDefinition, group, version, kind, plural, scope)));
  }

  StringMap LabelsOf(const std::string& node) const {
    return control().GetNode(node)["metadata"]["labels"].ToStringMap();
  }
  bool Gains(const std::string& node, const std::string& label) const {
    return desk_->Await([&] { return LabelsOf(node).contains(label); });
  }
  Value PodNamed(const std::string& name) const { return control().Get("/api/v1/namespaces/default/pods/" + name); }
  // Waits until it is bound.
  std::string NodeOf(const std::string& pod) const {
    std::string node;
    desk_->Await([&] { return !(node = PodNamed(pod)["spec"]["nodeName"].text()).empty(); });
    return node;
  }

  std::optional<GuideCluster> cluster_;
  std::optional<Desk> desk_;
};

TEST_F(Guides, GettingStartedAndTheReadmeGoFromACloneToLabelledNodes) {
  const RealRegistry registry(RealRegistry::Access::kPassword);
  const Tree logins;
  logins.Write("config.json", registry.docker_config());
  desk_->Export("DOCKER_CONFIG", logins.root());
  desk_->Export("SSL_CERT_FILE", registry.ca_path());
  desk_->Export("REGISTRY", registry.address() + "/platform");
  desk_->Export("CHECKOUT", SourcePath(""));
  desk_->Export("BUILT", BuildPath(""));
  desk_->directory().Write("dev", kDevStandIn, 0755);
  RemoveNamespace();
  AddNodes({GpuServerWithNvml(), ArmServer(1)});
  const std::string flag = "feature.node.kubernetes.io/cpu-cpuid.ASIMD";

  Guide guide("docs/getting-started.md", *desk_);
  guide.FollowThrough("See what assay found");
  EXPECT_THAT(desk_->Run("command -v assay kubectl-assay"), StartsWith(desk_->directory().Path("build/release")));
  EXPECT_THAT(LabelsOf("arm-1"), Contains(Key(flag)));
  guide.FollowToEnd();
  EXPECT_TRUE(desk_->Await([&] { return !LabelsOf("arm-1").contains(flag); }));

  desk_->Run("helm uninstall assay --namespace assay");
  Guide("README.md", *desk_).FollowToEnd();
  EXPECT_TRUE(Gains("arm-1", flag));
}

TEST_F(Guides, ReplacingNfdAndGoingBackKeepsEachOfItsLabelsThroughout) {
  const Machine server = GpuServerWithNvml();
  RemoveNamespace();
  AddNodes({server});
  desk_->Export("NFD_CHART", SourcePath("tests/guides/nfd"));
  desk_->Run("helm install nfd \"$NFD_CHART\" --namespace node-feature-discovery --create-namespace");
  control().InstallCrds();
  PublishAsNfd(control(), server);
  const Value before = control().GetNode("gpu-1")["metadata"];
  ASSERT_TRUE(before["labels"].Has("feature.node.kubernetes.io/pci-10de.present"));

  Guide guide("docs/guides/replace-nfd.md", *desk_);
  guide.FollowThrough("Uninstall NFD");
  EXPECT_THAT(LabelsOf("gpu-1"), Contains(Pair("assay.node/gpu.count", "8")));
  EXPECT_THAT(desk_->Run("kubectl get configmaps --namespace node-feature-discovery"), Not(HasSubstr("hook-ran")));
  // As for a user of the topology updater, whose CRD has gone with NFD and will outlast assay.
  desk_->Run("helm upgrade assay \"$CHART\" --namespace assay --reuse-values --set config.nfd.resourceTopology=true");
  EXPECT_THAT(desk_->Run("kubectl get crd noderesourcetopologies.topology.node.k8s.io --output yaml"),
              HasSubstr("meta.helm.sh/release-name: assay"));
  guide.FollowThrough("Go back to NFD");
  PublishAsNfd(control(), server);
  guide.FollowToEnd();
  EXPECT_EQ(control().GetNode("gpu-1")["metadata"]["labels"], before["labels"]);

  const std::string events = control().Kubectl(
      {"get", "--raw",
       "/api/v1/nodes?watch=true&timeoutSeconds=1&resourceVersion=" + before["resourceVersion"].text()});
  ASSERT_GT(Lines(events).size(), 1);
  for (const std::string_view event : Lines(events)) {
    EXPECT_THAT(Yaml(event)["object"]["metadata"]["labels"].ToStringMap(),
                testing::IsSupersetOf(before["labels"].ToStringMap()));
  }
  desk_->Run("helm uninstall nfd --namespace node-feature-discovery --no-hooks");
}

TEST_F(Guides, SelectorsPlaceEachPodOnTheNodeThatFits) {
  InstallOn({GpuServer(1, kNewDriver), GpuServer(3, kOldDriver), NetworkServer()});
  Guide("docs/guides/selectors.md", *desk_).FollowToEnd();
  EXPECT_EQ(NodeOf("on-amd"), "net-1");
  EXPECT_EQ(NodeOf("recent-driver"), "gpu-1");
  EXPECT_EQ(NodeOf("no-gpu"), "net-1");
}

TEST_F(Guides, InspectingNodesShowsTheOddOneAndAChangeToAColleagueToo) {
  const Machine upgraded = GpuServer(2, kOldDriver);
  InstallOn({GpuServer(1, kNewDriver), upgraded, GpuServer(3, kOldDriver), ArmServer(1)});
  ASSERT_TRUE(desk_->Await([this] { return desk_->TryRun("assay topology --node gpu-2").exit_code == 0; }));
  demo::UpgradeNvidiaDriver(upgraded);
  cluster_->RescanNodes();

  Guide("docs/guides/inspect-nodes.md", *desk_).FollowToEnd();
  EXPECT_THAT(desk_->directory().Read("map.html"), AllOf(HasSubstr("<html"), HasSubstr("gpu-3")));
  EXPECT_THAT(LabelsOf("arm-1"), Contains(Key("feature.node.kubernetes.io/storage-nonrotationaldisk")));
  const std::string as_colleague = "assay nodes --kubeconfig " + control().CertificateKubeconfig("colleague", "ops");
  EXPECT_TRUE(desk_->Await([&] { return desk_->TryRun(as_colleague).output == desk_->Run("assay nodes"); }));
}

TEST_F(Guides, GpusAreLeftToTheOperatorOrHandedOutByAssay) {
  InstallOn({GpuServerWithNvml(), ArmServer(1)});
  Guide guide("docs/guides/gpus.md", *desk_);
  guide.FollowThrough("With the GPU operator");
  EXPECT_FALSE(control().Find("/apis/resource.k8s.io/v1/deviceclasses/gpu.assay.node"));
  // As gpu-feature-discovery writes it.
  control().Create("/apis/nfd.k8s-sigs.io/v1alpha1/namespaces/default/nodefeatures", Yaml(R"(
apiVersion: nfd.k8s-sigs.io/v1alpha1
kind: NodeFeature
metadata: {name: nvidia-features-for-gpu-1, labels: {nfd.node.kubernetes.io/node-name: gpu-1}}
spec: {labels: {nvidia.com/gfd.timestamp: "1700000000"}})"));
  EXPECT_TRUE(Gains("gpu-1", "nvidia.com/gfd.timestamp"));
  control().Delete("/apis/nfd.k8s-sigs.io/v1alpha1/namespaces/default/nodefeatures");

  guide.FollowToEnd();
  StringSet devices;
  const Value claims = control().Get("/apis/resource.k8s.io/v1/resourceclaims");
  for (const Value& claim : claims["items"].items()) {
    devices.insert(claim["status"]["allocation"]["devices"]["results"].items().at(0)["device"].text());
  }
  EXPECT_THAT(devices, testing::ElementsAre(StartsWith("gpu-"), StartsWith("gpu-")));
}

TEST_F(Guides, ADpdkPodGetsItsCoresBesideItsDevice) {
  // On the second NUMA node, where the cores would not go by themselves.
  const std::string address = "0000:b2:01.0";
  const Machine server = NetworkServer();
  const Tree& files = *server.files;
  files.MakeDirectory("/sys/bus/pci/drivers/vfio-pci");
  files.Link(fmt::format("/sys/bus/pci/devices/{}/driver", address), "../../../bus/pci/drivers/vfio-pci");
  files.Link(fmt::format("/sys/bus/pci/devices/{}/iommu_group", address), "../../../kernel/iommu_groups/7");
  files.MakeDirectory("/sys/kernel/iommu_groups/7/devices/" + address);
  for (const char* node : {"/dev/vfio/vfio", "/dev/vfio/7"}) files.Write(node, "");
  for (const char* count : {"nr_hugepages", "free_hugepages"}) {
    files.Write(fmt::format("/sys/devices/system/node/node1/hugepages/hugepages-2048kB/{}", count), "1024\n");
  }
  InstallOn({server});
  control().MergePatch("/api/v1/nodes/net-1/status",
                       Yaml("status: {capacity: {hugepages-2Mi: 2Gi}, allocatable: {hugepages-2Mi: 2Gi}}"));

  Guide("docs/guides/low-latency.md", *desk_).FollowToEnd();
  const Value placement = Yaml(PodNamed("router")["metadata"]["annotations"]["assay.node/cores-placement"].text());
  EXPECT_EQ(placement["containers"]["app"], Yaml("[{numa: 1, cache: 1, threads: 2, cores: 4}]"));
}

TEST_F(Guides, ImageChecksKeepAPodToItsArchitectureOutsideExemptNamespaces) {
  RealRegistry registry(RealRegistry::Access::kTokens);
  cluster_->AllowRegistry(registry);
  desk_->Export("SSL_CERT_FILE", registry.ca_path());
  desk_->Export("IMAGE", registry.Push("legacy:1", SingleImage("linux/amd64")));
  desk_->Export("BOTH", registry.Push("both:1", IndexedImage({"linux/amd64", "linux/arm64"})));
  InstallOn({ArmServer(1), NetworkServer()});

  Guide("docs/guides/mixed-architectures.md", *desk_).FollowToEnd();
  EXPECT_EQ(NodeOf("legacy"), "net-1");
  desk_->Run("kubectl run both --image \"$BOTH\"");
  EXPECT_EQ(NodeOf("both"), "arm-1");
  EXPECT_THAT(desk_->Run("kubectl run legacy --image \"$IMAGE\" --namespace emulated --dry-run=server --output yaml"),
              AllOf(HasSubstr("name: legacy"), Not(HasSubstr("affinity"))));
}

TEST_F(Guides, GitOpsManifestsNameThisChartWithValuesThatInstall) {
  DefineKind("argoproj.io", "v1alpha1", "Application", "applications", "Namespaced");
  DefineKind("source.toolkit.fluxcd.io", "v1", "OCIRepository", "ocirepositories", "Namespaced");
  DefineKind("helm.toolkit.fluxcd.io", "v2", "HelmRelease", "helmreleases", "Namespaced");
  control().CreateNamespace("argocd");
  AddNodes({ArmServer(1)});
  const Value chart = Yaml(Must(ReadFile(SourcePath("daemonset/chart/Chart.yaml"), kMiB)));

  Guide guide("docs/guides/gitops.md", *desk_);
  guide.FollowThrough("Flux");
  const Value source =
      control().Get("/apis/argoproj.io/v1alpha1/namespaces/argocd/applications/assay")["spec"]["source"];
  EXPECT_EQ(source["chart"], chart["name"]);
  EXPECT_EQ(source["targetRevision"], chart["version"]);
  desk_->directory().Write("argo-values.yaml", ToJson(source["helm"]["valuesObject"]));
  desk_->Run("helm template assay \"$CHART\" -n assay -f argo-values.yaml | kubectl apply --dry-run=server -f -");

  EXPECT_EQ(
      control().Get("/apis/source.toolkit.fluxcd.io/v1/namespaces/assay/ocirepositories/assay")["spec"]["ref"]["tag"],
      chart["version"]);
  const Value release = control().Get("/apis/helm.toolkit.fluxcd.io/v2/namespaces/assay/helmreleases/assay");
  desk_->directory().Write("flux-values.yaml", ToJson(release["spec"]["values"]));
  desk_->Run("helm install assay \"$CHART\" -n assay -f flux-values.yaml --dry-run=server");

  guide.FollowToEnd();
  EXPECT_THAT(LabelsOf("arm-1"), Contains(Pair("assay.node/cpu.cores", "16")));
  desk_->Run("kubectl delete -f assay.yaml");
}

TEST_F(Guides, ANodeFromKarpenterIsCorrectedAndHasWhatItsPoolDeclares) {
  DefineKind("karpenter.sh", "v1", "NodePool", "nodepools", "Cluster");
  DefineKind("karpenter.sh", "v1alpha1", "NodeOverlay", "nodeoverlays", "Cluster");
  InstallOn({ArmServer(1), GpuServer(1, kNewDriver), GpuServer(3, kOldDriver)});
  Guide("docs/guides/autoscaling.md", *desk_).FollowToEnd();

  // As Karpenter registers a node of that pool, with three false labels besides.
  const Value pool = control().Get("/apis/karpenter.sh/v1/nodepools/graviton2")["spec"]["template"];
  const std::string nfd_label = "feature.node.kubernetes.io/kernel-version.major";
  const std::string x86_label = "feature.node.kubernetes.io/cpu-cpuid.AVX512F";
  Value registration = Value::Map({{"metadata", pool["metadata"]}});
  registration.At("metadata").At("labels").At("assay.node/cpu.cores") = "7310582946";
  registration.At("metadata").At("labels").At(nfd_label) = "99";
  registration.At("metadata").At("labels").At(x86_label) = "true";
  registration.At("metadata").At("labels").At("karpenter.sh/nodepool") = "graviton2";
  registration.At("spec").At("taints") = pool["spec"]["startupTaints"];
  cluster_->AddNode(ArmServer(2));
  ASSERT_TRUE(control().MergePatch("/api/v1/nodes/arm-2", registration)["spec"].Has("taints"));

  Value node;
  ASSERT_TRUE(desk_->Await([&] { return !(node = control().GetNode("arm-2"))["spec"].Has("taints"); }));
  const StringMap labels = node["metadata"]["labels"].ToStringMap();
  EXPECT_THAT(labels, testing::IsSupersetOf(pool["metadata"]["labels"].ToStringMap()));
  EXPECT_THAT(labels, testing::IsSupersetOf(StringMap{{"assay.node/cpu.cores", "16"}, {nfd_label, "6"}}));
  EXPECT_FALSE(labels.contains(x86_label));
  const Value declared = control().Get("/apis/karpenter.sh/v1alpha1/nodeoverlays/reserved-cores")["spec"]["capacity"];
  EXPECT_TRUE(desk_->Await([&] {
    const Value offered = control().GetNode("arm-2")["status"]["allocatable"];
    return testing::Value(offered.ToStringMap(), testing::IsSupersetOf(declared.ToStringMap()));
  }));
}

TEST_F(Guides, UninstallingKeepsTheLabelsAndPruningLeavesTheNodeAsItWas) {
  AddNodes({GpuServer(1, kNewDriver)});
  const Value before = control().GetNode("gpu-1");
  InstallOn({});
  desk_->directory().Write("trader.yaml", R"(
apiVersion: v1
kind: Pod
metadata: {name: trader}
spec: {containers: [{name: app, image: none, resources: {limits: {cpu: 2, assay.node/reserved-cores: 1}}}]})");
  desk_->Run("kubectl apply -f trader.yaml && kubectl wait pod/trader --for condition=Ready --timeout 2m");
  const StringMap published = LabelsOf("gpu-1");

  Guide guide("docs/guides/uninstall.md", *desk_);
  guide.FollowThrough("Uninstall the chart");
  EXPECT_EQ(LabelsOf("gpu-1"), published);
  guide.FollowToEnd();
  const Value after = control().GetNode("gpu-1");
  for (const char* key : {"labels", "annotations"}) EXPECT_EQ(after["metadata"][key], before["metadata"][key]);
  EXPECT_EQ(after["status"], before["status"]);
  const std::string left = desk_->Run(
      "kubectl get --output name namespaces,clusterroles,resourceslices,deviceclasses,crds,"
      "mutatingwebhookconfigurations,validatingadmissionpolicies,validatingadmissionpolicybindings");
  EXPECT_THAT(Lines(left), Each(Not(HasSubstr("assay"))));
}

}  // namespace
}  // namespace assay::test
