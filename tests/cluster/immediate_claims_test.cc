#include "names/immediate_claims.h"

#include "extender/claims/claim_pods.h"
#include "tests/cluster/claim_lifecycle.h"
#include "tests/support/paths.h"
#include "tests/support/running_claim_controller.h"

namespace assay::test {
namespace {

using testing::HasSubstr;

constexpr std::string_view kImmediate = "annotations: {assay.node/allocate: immediate}";

// Gives the manifests.
std::string GrantImmediateAllocation(ControlPlane& cluster) {
  cluster.CreateNamespace("assay");
  std::string manifests =
      cluster.Helm({"template", "assay", SourcePath("daemonset/chart"), "--namespace=assay",
                    "--show-only=templates/immediate-allocation.yaml", "--set=immediateAllocation.enabled=true"});
  cluster.Kubectl({"apply", "--filename=-"}, manifests);
  return manifests;
}

// Of another driver: any driver's devices will do.
void OfferOneDevice(const ControlPlane& cluster, const std::string& node) {
  cluster.Create(kSlicesPath, Yaml(fmt::format(R"(
metadata: {{name: {0}}}
spec: {{driver: gpu.example.com, nodeName: {0}, pool: {{name: {0}, resourceSliceCount: 1}}, devices: [{{name: a}}]}})",
                                               node)));
}

// The pool of a claim that only its holder has reserved; otherwise empty.
std::string HeldPool(const Value& claim) {
  const std::vector<Value>& consumers = claim["status"]["reservedFor"].items();
  if (consumers.size() != 1 || consumers[0]["name"].text() != HolderName(claim["metadata"]["uid"].text())) return "";
  return claim["status"]["allocation"]["devices"]["results"].items().at(0)["pool"].text();
}

TEST_F(ClaimLifecycleTest, AnImmediateClaimIsHeldWithOrWithoutPodsUntilItIsDeleted) {
  const auto is_held = [&](std::string_view claim, const std::string& node) {
    return Eventually([&] { return HeldPool(cluster_->Get(ClaimPath(claim))) == node; });
  };
  const auto pods_become = [&](size_t count) {
    return Eventually([&] { return cluster_->Get(PodPath(""))["items"].items().size() == count; });
  };
  OfferOneDevice(*cluster_, node_);
  CreateClaim("team", kImmediate);
  EXPECT_THAT(Doctor(), HasSubstr("are not held: " + node_ + "/team"));
  const std::string manifests = GrantImmediateAllocation(*cluster_);
  std::optional<RunningClaimController> controller;
  controller.emplace(*cluster_, std::vector<std::string>{"--node-check-interval=200ms"});
  ASSERT_TRUE(is_held("team", node_));
  EXPECT_THAT(AwaitEvents("team", "Allocated"), HasSubstr(node_));
  ASSERT_TRUE(pods_become(1));

  CreateClaim("rival", kImmediate);
  EXPECT_THAT(AwaitEvents("rival", "AllocationPending"), HasSubstr("cannot allocate"));
  EXPECT_THAT(controller->Metrics(), testing::AllOf(HasSubstr("assay_immediate_claims{state=\"held\"} 1\n"),
                                                    HasSubstr("assay_immediate_claims{state=\"pending\"} 1\n")));
  controller.reset();
  const Value allocation = cluster_->Get(ClaimPath("team"))["status"]["allocation"];
  for (const char* pod : {"first", "second"}) {
    CreatePod(pod, "team");
    ASSERT_TRUE(IsBoundSoon(pod));
    cluster_->Delete(PodPath(pod));
    ASSERT_TRUE(is_held("team", node_));
  }
  EXPECT_EQ(cluster_->Get(ClaimPath("team"))["status"]["allocation"], allocation);
  EXPECT_FALSE(cluster_->Get(ClaimPath("rival"))["status"].Has("allocation"));

  cluster_->Delete(ClaimPath("team"));
  controller.emplace(*cluster_, std::vector<std::string>{"--node-check-interval=200ms"});
  ASSERT_TRUE(is_held("rival", node_));
  EXPECT_TRUE(Eventually([&] { return !cluster_->Find(ClaimPath("team")); }));
  EXPECT_TRUE(pods_become(1));

  const std::string spare = node_ + "-spare";
  cluster_->CreateNode(spare);
  cluster_->MergePatch("/api/v1/nodes/" + spare, Yaml("spec: {taints: [{key: nvidia.com/gpu, effect: NoSchedule}]}"));
  OfferOneDevice(*cluster_, spare);
  cluster_->Delete(NodePath());
  EXPECT_THAT(AwaitEvents("rival", "AllocationLost"), HasSubstr(node_));
  ASSERT_TRUE(is_held("rival", spare));

  controller.reset();
  cluster_->Kubectl({"delete", "--filename=-"}, manifests);
  cluster_->Delete(ClaimPath("rival"));
  EXPECT_TRUE(Eventually([&] { return !cluster_->Find(ClaimPath("rival")); })) << "after an uninstall";
  cluster_->Delete("/api/v1/nodes/" + spare);
}

TEST_F(ClaimLifecycleTest, TheControllersPodsMeetANamespacesRulesAndItCanDoNothingElse) {
  const std::string space = "/api/v1/namespaces/" + node_;
  OfferOneDevice(*cluster_, node_);
  GrantImmediateAllocation(*cluster_);
  cluster_->MergePatch(space, Yaml("metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}"));
  cluster_->Create(space + "/limitranges",
                   Yaml("{metadata: {name: a}, spec: {limits: [{type: Container, min: {cpu: 10m}, max: {cpu: 1}}]}}"));
  cluster_->Create(space + "/resourcequotas",
                   Yaml("{metadata: {name: a}, spec: {hard: {pods: 1, requests.cpu: 1100m}}}"));
  // In the quota controller's place.
  const auto allow_pods = [&](int count) {
    cluster_->MergePatch(
        space + "/resourcequotas/a/status",
        Yaml(fmt::format("status: {{hard: {{pods: {}, requests.cpu: 1100m}}, used: {{pods: 0, requests.cpu: 0}}}}",
                         count)));
  };
  allow_pods(0);
  const RunningClaimController controller(*cluster_);
  const kube::ResourceClaim claim = kube::ParseResourceClaim(CreateClaim("team", kImmediate));
  EXPECT_THAT(AwaitEvents("team", "AllocationRefused"), HasSubstr("exceeded quota"));
  allow_pods(100);
  ASSERT_TRUE(Eventually([&] { return HeldPool(cluster_->Get(ClaimPath("team"))) == node_; }));
  CreateClaim("typo", "annotations: {assay.node/allocate: now}");
  EXPECT_THAT(AwaitEvents("typo", "AllocationIgnored"), HasSubstr("write immediate"));

  cluster_->MergePatch(space, Yaml("metadata: {labels: {pod-security.kubernetes.io/enforce: privileged}}"));
  const auto answer = [&](const char* method, const std::string& path, const Value& body) {
    const ApiReply reply = cluster_->Call({method, path + "?dryRun=All", body, "", controller.token()});
    return reply.ok() ? "allowed" : reply.body["message"].text();
  };
  kube::ResourceClaim other = claim;
  other.uid = "other";
  const std::string image =
      cluster_->Get(PodPath(HolderName(claim.uid)))["spec"]["containers"].items().at(0)["image"].text();
  const Value good = claims::MakeClaimPod(other, claims::ClaimPodRole::kPlaceholder, {{"cpu", "10m"}},
                                          {.owner = "assay-claims", .image = image}, "uid");
  EXPECT_EQ(answer("POST", PodPath(""), good), "allowed");
  const auto changed = [](Value object, std::string_view keys) {
    const Value changes = Yaml(keys);
    for (const auto& [key, value] : changes.members()) object.At(key) = value;
    return object;
  };
  // Pod security answers before the policy, and reads the namespace's label from a cache.
  Value unrestricted = good;
  unrestricted.At("spec").At("hostPID") = true;
  ASSERT_TRUE(
      Eventually([&] { return answer("POST", PodPath(""), unrestricted).find("PodSecurity") == std::string::npos; }));
  for (const char* keys : {"hostPID: true", "nodeName: a", "volumes: [{name: a, hostPath: {path: /}}]",
                           "automountServiceAccountToken: true"}) {
    Value pod = good;
    pod.At("spec") = changed(good["spec"], keys);
    EXPECT_THAT(answer("POST", PodPath(""), pod), HasSubstr("no node, token, volume")) << keys;
  }
  for (const char* keys :
       {"image: other", "command: [sh]", "envFrom: [{secretRef: {name: a}}]", "securityContext: {privileged: true}"}) {
    Value pod = good;
    pod.At("spec").At("containers") = Value::List({changed(good["spec"]["containers"].items().at(0), keys)});
    EXPECT_THAT(answer("POST", PodPath(""), pod), HasSubstr("runs nothing but")) << keys;
  }
  Value urgent = good;
  urgent.At("spec").At("priorityClassName") = "system-cluster-critical";
  const Value large =
      claims::MakeClaimPod(other, claims::ClaimPodRole::kPlaceholder, {{"cpu", "10m"}, {"memory", "3Gi"}},
                           {.owner = "assay-claims", .image = image}, "uid");
  for (const Value& pod : {urgent, large}) EXPECT_THAT(answer("POST", PodPath(""), pod), HasSubstr("preempts no pod"));
  CreatePod("user", "typo");
  EXPECT_THAT(answer("DELETE", PodPath("user"), {}), HasSubstr("only the holders"));
  for (const char* status : {"status: {allocation: null, reservedFor: null}", "status: {reservedFor: null}"}) {
    EXPECT_THAT(answer("PATCH", ClaimPath("team/status"), Yaml(status)), HasSubstr("may only add its holder"))
        << status;
  }
}

}  // namespace
}  // namespace assay::test
